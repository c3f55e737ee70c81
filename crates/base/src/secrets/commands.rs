//! Passwords in the arguments of well-known programs. Flags that name a secret, such as `--password`, are found as assignments.

use super::{Span, headers, is_one_of, run_end, runs, values};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Argument {
    /// `-pSECRET`. After a space comes something else.
    Attached,
    /// `-p SECRET` or `-pSECRET`.
    Password,
    /// `-u user:SECRET`, or `user%SECRET` for Samba.
    UserAndPassword,
    Cookies,
}

/// Programs and their flags, each with spaces between. `login` stands for `docker login`, `az login` and the like.
const FLAGS: &[(&str, &str, Argument)] = &[
    (
        "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump 7z 7za rar unrar",
        "-p",
        Argument::Attached,
    ),
    (
        "sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell twine",
        "-p",
        Argument::Password,
    ),
    ("redis-cli valkey-cli redis-benchmark", "-a", Argument::Password),
    ("sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub ipmitool", "-P", Argument::Password),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", "-w", Argument::Password),
    ("openssl", "-k", Argument::Password),
    ("ssh-keygen", "-N -P", Argument::Password),
    ("secret", "-b --body", Argument::Password),
    ("curl", "-u -U -su -sSu --user --proxy-user", Argument::UserAndPassword),
    ("http https xh", "-a --auth", Argument::UserAndPassword),
    ("smbclient rpcclient", "-U --user", Argument::UserAndPassword),
    ("curl", "-b --cookie", Argument::Cookies),
];
/// These use the same flags for ports and the like, and may follow in a sentence or as an argument.
const OTHER_PROGRAMS: &str =
    "ssh scp sftp rsync mkdir cp git docker podman cargo psql tsc ps pytest nc find ls";

pub(super) fn find(text: &str) -> Vec<Span> {
    let mut found = Vec::new();
    // The words of the command so far. Most commands have no flag, so programs are looked up only at one.
    let mut words: Vec<Span> = Vec::new();
    let mut piped_text: Option<Span> = None;
    let mut program = "";
    let mut searched = 0;
    let mut looked_up = 0;
    for word in runs(text, |byte| byte.is_ascii_graphic() && byte != b'`') {
        let spelling = &text[word.clone()];
        let is_operator = matches!(spelling, "|" | "||" | "&&" | ";");
        if let Some(last) = words.last() {
            let previous = &text[last.clone()];
            let starts_line = text[last.end..word.start].contains('\n') && previous != "\\";
            if starts_line || is_operator {
                piped_text = if spelling == "|" { echoed_text(text, &words) } else { None };
                words.clear();
                program = "";
                looked_up = 0;
            }
        }
        words.push(word.clone());
        if word.start < searched {
            continue;
        }
        if let Some(password) = spelling.strip_prefix("pass:") {
            // OpenSSL's `-passin pass:SECRET`
            found.push(argument(text, word.end - password.len()));
        } else if spelling.starts_with('-') {
            let mut names =
                words[looked_up..].iter().rev().map(|word| program_name(&text[word.clone()]));
            program = names.find(|name| is_known_program(name)).unwrap_or(program);
            looked_up = words.len();
            if is_one_of(spelling, "--password-stdin --with-token") || spelling == "-S" {
                found.extend(piped_text.take());
            }
            searched = flag_value(text, word, program, &mut found);
        }
    }
    found.retain(|span| !values::is_placeholder(&text[span.clone()]));
    found
}

fn program_name(word: &str) -> &str {
    word.rsplit(['/', '(', '"', '\'', '=']).next().unwrap_or(word).trim_end_matches(".exe")
}

fn is_known_program(name: &str) -> bool {
    is_one_of(name, OTHER_PROGRAMS) || FLAGS.iter().any(|(programs, ..)| is_one_of(name, programs))
}

/// Adds the secret that this flag gives to this program, if any. Gives the position after what was read.
fn flag_value(text: &str, word: Span, program: &str, found: &mut Vec<Span>) -> usize {
    for &(_, flags, kind) in FLAGS.iter().filter(|(programs, ..)| is_one_of(program, programs)) {
        for flag in flags.split(' ') {
            let Some(attached) = text[word.clone()].strip_prefix(flag) else { continue };
            let start = match attached.as_bytes().first() {
                None if kind != Argument::Attached => super::skip_blanks(text, word.end),
                Some(b'=') => word.end - attached.len() + 1,
                Some(_) if flag.len() == 2 => word.end - attached.len(),
                _ => continue,
            };
            let value = argument(text, start);
            let spelling = &text[value.clone()];
            match kind {
                Argument::Attached | Argument::Password => {
                    let is_port_mapping = spelling.contains(':')
                        && spelling
                            .bytes()
                            .all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
                    if !is_port_mapping
                        && !spelling.starts_with('-')
                        && !values::is_common_word(spelling)
                    {
                        found.push(value.clone());
                    }
                }
                Argument::UserAndPassword => match spelling.find([':', '%']) {
                    // Some services take the key as the user's name.
                    Some(at)
                        if values::looks_generated(&spelling[..at]) && at + 1 == spelling.len() =>
                    {
                        found.push(value.start..value.start + at);
                    }
                    Some(at) => found.push(argument_after(text, value.start + at + 1, value.end)),
                    None => {}
                },
                Argument::Cookies => _ = headers::cookies(text, value.start, found),
            }
            return value.end;
        }
    }
    word.end
}

/// The password of `user:password`, which may have quotes of its own.
fn argument_after(text: &str, start: usize, end: usize) -> Span {
    if start == end && !text[start..].starts_with(char::is_whitespace) {
        argument(text, start)
    } else {
        start..end
    }
}

/// What `echo SECRET |` sends to the next command.
fn echoed_text(text: &str, words: &[Span]) -> Option<Span> {
    let is_echo = |word: &Span| is_one_of(&text[word.clone()], "echo printf");
    let (last, before) = words.split_last()?;
    before.iter().any(is_echo).then(|| argument(text, last.start))
}

/// One shell word, without its quotes.
fn argument(text: &str, start: usize) -> Span {
    if let Some(&quote @ (b'"' | b'\'')) = text.as_bytes().get(start) {
        let end = run_end(text, start + 1, |byte| byte != quote && byte != b'\n');
        if text.as_bytes().get(end) == Some(&quote) {
            return start + 1..end;
        }
    }
    let end = run_end(text, start, |byte| !byte.is_ascii_whitespace() && !b"\"'`".contains(&byte));
    let word = text[start..end].split(values::is_wide).next().unwrap_or_default();
    let is_abridged = word.ends_with("...");
    start
        ..start
            + if is_abridged {
                word.len()
            } else {
                word.trim_end_matches([';', ',', '.', ')', '\\']).len()
            }
}
