//! Tells a secret value from a placeholder, a word, or a piece of code.

use super::{MASK, is_one_of};
use crate::names;

/// Words that stand where a value would, in code and in settings.
const KEYWORDS: &str = "true false yes no on off none null nil undefined empty unset string str text number int bool \
    boolean bytes any unknown object optional required enabled disabled default auto always never hidden masked \
    redacted removed omitted todo tbd fixme placeholder n/a read write inherit include omit same-origin \
    await new self this prompt ask env file md5 scram-sha-256";
const PLACEHOLDER_WORDS: &str = "your yours here placeholder redacted insert replace";
const COMMON_WORDS: &str = "a an the this that it its is are was were be been not no and or but if so as at by for from \
    in into of on to with without via when where which than then must should can cannot will does do has have \
    please enter you your we use uses used using pass add added support drop remove accept instead only also now \
    flag flags option options argument parameter value field required missing invalid wrong incorrect expired";
/// The defaults of tutorials and of local containers.
const WELL_KNOWN: &str = "password passwd pass pwd pw secret token key apikey test testing example sample dummy fake \
    changeme changeit change_me change-me postgres mysql root admin user guest foo bar baz dev local";

/// A reference to a secret, or a stand-in for one.
pub(super) fn is_placeholder(value: &str) -> bool {
    let is_wrapped = |open, close| value.starts_with(open) && value.ends_with(close);
    let is_template =
        ["${", "{{", "#{", "<%", "{%", "%(", "%s"].iter().any(|mark| value.contains(mark))
            && (value.contains('{') || !looks_generated(value));
    let is_variable = value.strip_prefix(['$', '%', '@']).is_some_and(is_variable_name);
    let is_location =
        ["./", "../", "~/", "ENC[", "ENC(", "arn:", "env:", "file:", "vault:", "id=", "$env:"]
            .iter()
            .any(|start| value.starts_with(start))
            || value.contains("://")
            || (value.starts_with('/')
                && value[1..].starts_with(char::is_lowercase)
                && !looks_generated(value));
    let has_placeholder_word = names::words(value).any(|word| is_one_of(word, PLACEHOLDER_WORDS));
    !value.contains(char::is_alphanumeric)
        || value.starts_with(&MASK[..MASK.len() - 1])
        || value.ends_with("...")
        || value.ends_with('…')
        || value.starts_with(['<', '{'])
        || is_wrapped("[", "]")
        || is_wrapped("__", "__")
        || (value.starts_with("$(") && (value.ends_with(')') || !looks_generated(value)))
        || (value.contains('{') && value.ends_with('}'))
        || is_one_of(value, KEYWORDS)
        || is_filler(value)
        || is_template
        || is_variable
        || is_location
        || (has_placeholder_word && !looks_generated(value))
}

/// What follows the `$` of `$DB_PASS`, `$1` or `$config.token`, but not of `$3cret`.
fn is_variable_name(name: &str) -> bool {
    let name = name.trim_end_matches(['%', '@']);
    let head = name.split(['/', '.', ':', '[', '-', '$', '%', '@', '\\']).next().unwrap_or(name);
    let is_capitals = head.starts_with(|c: char| c.is_ascii_uppercase())
        && head
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    (name.len() == 1 || is_capitals || is_identifier(head) && !head.is_empty())
        && !(name.len() > 30 && looks_generated(name))
}

/// `xxxx`, `0000` or `sk-****`.
pub(super) fn is_filler(value: &str) -> bool {
    let filler = value.bytes().filter(|byte| b"xX0*-_.".contains(byte)).count();
    filler == value.len()
        || value.ends_with("***")
        || (filler * 2 > value.len() && value.to_ascii_lowercase().ends_with("xxxx"))
}

pub(super) fn is_common_word(word: &str) -> bool {
    is_one_of(word, COMMON_WORDS)
}

pub(super) fn is_well_known(value: &str) -> bool {
    value.len() < 4 || is_one_of(value, WELL_KNOWN)
}

/// A sentence or a label, as opposed to a passphrase.
pub(super) fn is_sentence(value: &str) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_unspaced_script = value.chars().any(is_wide);
    let is_spaced = value.contains(char::is_whitespace);
    is_unspaced_script
        || is_spaced
            && (!value.starts_with(char::is_alphanumeric)
                || (!has_digit && !value.starts_with(|c: char| c.is_ascii_lowercase()))
                || value.split_whitespace().any(is_common_word))
}

/// Chinese, Japanese and Korean text and punctuation, and typographic quotes and dashes.
pub(super) fn is_wide(c: char) -> bool {
    c >= '\u{2000}' && c != '€'
}

/// Letters, then at most a version or a width: `token`, `oauth2`, `base64`.
pub(super) fn is_wordlike(word: &str) -> bool {
    let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = &word[letters.len()..];
    letters.chars().all(char::is_alphabetic)
        && (digits.len() <= 1 || is_one_of(digits, "16 32 64 128 256 384 512"))
}

/// Made of words, as programmers' names are: `useAuthToken2`, `self.api_key`, `my-tls-cert`.
pub(super) fn is_identifier(value: &str) -> bool {
    value.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        && names::words(value).all(is_wordlike)
        && !looks_generated(value)
}

/// Long, and changing between digits, cases and symbols more often than words do.
pub(super) fn looks_generated(value: &str) -> bool {
    let class =
        |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let is_change = |pair: &&[u8]| {
        let is_capitalised = pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase();
        let is_joint = pair.iter().any(|byte| b"_-./,".contains(byte));
        class(pair[0]) != class(pair[1]) && !is_capitalised && !is_joint
    };
    let changes = value.as_bytes().windows(2).filter(is_change).count();
    let is_hex = value.len() >= 24
        && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        && changes >= 2;
    value.len() >= 16
        && !value.contains(char::is_whitespace)
        && (is_hex || changes * 4 > value.len())
}

/// Unlike any word or name: `hunter22`, `s3cr3t`, `p@ssword`.
pub(super) fn is_unusual(value: &str) -> bool {
    let is_marked = |c: char| c.is_ascii_digit() || "!@#$%^&*+~".contains(c);
    let is_numbered_word =
        names::words(value).count() == 1 && value.ends_with(|c: char| c.is_ascii_digit());
    looks_generated(value)
        || value.len() >= 6
            && !value.contains(char::is_whitespace)
            && value.contains(char::is_alphabetic)
            && value.contains(is_marked)
            && (is_numbered_word || !is_identifier(value))
}

/// Too good to have been made up for a test or a manual.
pub(super) fn is_strong_password(value: &str) -> bool {
    const SAMPLE_WORDS: [&str; 10] =
        ["test", "pass", "secret", "token", "example", "dummy", "fake", "invalid", "abcd", "1234"];
    let is_mixed =
        value.contains(char::is_alphabetic) && value.contains(|c: char| c.is_ascii_digit());
    let lowercase = value.to_lowercase();
    let is_sample = SAMPLE_WORDS.iter().any(|word| lowercase.contains(word));
    (looks_generated(value) && (value.len() >= 32 || !is_sample))
        || (value.len() >= 10 && is_unusual(value) && is_mixed && !is_sample)
}
