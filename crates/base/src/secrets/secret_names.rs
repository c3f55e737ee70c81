//! Which names of variables, settings, flags and headers hold a secret.

use super::is_one_of;
use crate::names;

/// Cheap to look for, and part of every secret name.
const CUES: [&str; 10] =
    ["pass", "pw", "secret", "token", "key", "cred", "auth", "psk", "pat", "salt"];
const PASSWORD_ENDINGS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "dbpass",
    "sshpass",
    "storepass",
    "keypass",
    "requirepass",
    "masterauth",
    "apikey",
    "secretkey",
];
/// May follow the word that matters, as in `SECRET_KEY_BASE`.
const TRAILING_WORDS: &str =
    "base value raw plain b64 base64 hex prod production live dev staging test old new";
const SECRET_KEY_KINDS: &str = "api access secret private account signing encryption master license licence app \
    application client auth subscription shared admin service";
const SECRET_TOKEN_KINDS: &str =
    "api access auth refresh bearer bot secret private personal oauth admin service";
const PUBLIC_KEY_KINDS: &str = "public pub publishable primary foreign cache sort partition idempotency object row \
    storage site host gpg";
/// Turn a name into a label or a switch, as in `forgotPassword` and `--no-password`.
const LABEL_WORDS: &str = "no ask has is use show hide forgot reset change require invalid missing wrong existing \
    confirm enter label error msg message skip prompt";

/// How sure a name makes us that its value is secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Certainty {
    /// Any literal is secret: `DB_PASSWORD`, `apiKey`.
    Always,
    /// The name has other meanings, so the value must be unlike a word: `token`, `auth`.
    IfUnusual,
    /// The value must look random: `STRIPE_KEY`.
    IfGenerated,
}

pub(super) fn classify(name: &str) -> Option<Certainty> {
    if name.len() > 100 {
        return None;
    }
    let lowercase = name.to_ascii_lowercase();
    if !CUES.iter().any(|cue| lowercase.contains(cue)) {
        return None;
    }
    let mut words: Vec<String> = names::words(name)
        .map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase())
        .filter(|word| !word.is_empty())
        .collect();
    while words.len() > 1 && is_one_of(&words[words.len() - 1], TRAILING_WORDS) {
        words.pop();
    }
    let last = words.pop()?;
    let qualifier = words.last().map_or("", String::as_str);
    let certainty = match last.as_str() {
        _ if PASSWORD_ENDINGS.iter().any(|ending| last.ends_with(ending)) => Certainty::Always,
        _ if last.ends_with("secret") => Certainty::Always,
        "pass"
            if is_one_of(qualifier, "first second last next single multi render must should") =>
        {
            return None;
        }
        "pass" | "pwd" | "pw" | "psk" if !qualifier.is_empty() => Certainty::Always,
        "token" if is_one_of(qualifier, SECRET_TOKEN_KINDS) => Certainty::Always,
        "key" if is_one_of(qualifier, SECRET_KEY_KINDS) => Certainty::Always,
        "key" if qualifier.is_empty() || is_one_of(qualifier, PUBLIC_KEY_KINDS) => return None,
        "key" | "pat" | "salt" | "accesskey" => Certainty::IfGenerated,
        "pass" | "pwd" | "pw" | "psk" | "auth" | "credential" | "credentials" | "creds" => {
            Certainty::IfUnusual
        }
        _ if last.ends_with("token") => Certainty::IfUnusual,
        _ => return None,
    };
    let is_label = words.iter().any(|word| is_one_of(word, LABEL_WORDS));
    Some(if is_label && certainty == Certainty::Always { Certainty::IfUnusual } else { certainty })
}

/// Whether the value is itself a name, as in `"DB_PASSWORD"` or `API_KEY = "X-Api-Key"`.
pub(super) fn is_name_of_secret(value: &str, name: &str) -> bool {
    let is_capitals = value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_in_name = |word: &str| {
        word.len() == 1 || names::words(name).any(|own| own.eq_ignore_ascii_case(word))
    };
    let is_plain = value.chars().all(|c| c.is_alphabetic() || "_-.: ".contains(c));
    (is_capitals && classify(value).is_some()) || (is_plain && names::words(value).all(is_in_name))
}
