//! Values that are given to a secret's name: in shell, settings files, markup, code and prose.

use super::paths::FileKind;
use super::secret_names::{self, Certainty};
use super::{Span, is_one_of, run_end, runs, skip_blanks, values};
use crate::names;

/// The search goes on inside a value that was not secret, unless it is longer than this. That keeps it linear.
const SEARCHED_VALUE_BYTES: usize = 300;
/// How far from a name its context is looked for.
const CONTEXT_BYTES: usize = 120;

/// How a value is joined to its name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// `NAME=value`
    Equals,
    /// `name = value`, `name := value` or `name => value`
    SpacedEquals,
    /// `name: value`
    Colon,
    /// `--name value`
    Flag,
    /// What follows is always a literal: `<name>value</name>`, `ENV NAME value`, a YAML block.
    Declaration,
    /// The two may be unrelated: `("name", "value")`, `name value`, `name is value`.
    Adjacent,
}

struct Assignment<'a> {
    name: &'a str,
    certainty: Certainty,
    link: Link,
    value: &'a str,
    is_quoted: bool,
    /// The line up to the name, and from the end of the value, each cut at [`CONTEXT_BYTES`].
    before: &'a str,
    after: &'a str,
}

pub(super) fn find(text: &str, kind: FileKind) -> Vec<Span> {
    let mut found = Vec::new();
    let mut searched = 0;
    for span in runs(text, is_name_byte).filter(|span| span.len() > 1) {
        if span.start < searched {
            continue;
        }
        let name = &text[span.clone()];
        // SQL's `IDENTIFIED BY 'secret'`
        let is_sql = name.eq_ignore_ascii_case("by")
            && line_before(text, span.start).to_ascii_lowercase().contains("identified ");
        let certainty = if is_sql { Some(Certainty::Always) } else { secret_names::classify(name) };
        let Some(certainty) = certainty else { continue };
        let before = line_before(text, span.start);
        let Some((link, start)) = read_link(text, span, before) else { continue };
        let quoted = read_quoted(text, start);
        let is_quoted = quoted.is_some();
        let takes_line =
            kind == FileKind::Settings && link != Link::Adjacent && starts_line(before);
        let value = match quoted {
            Some(value) => value,
            None if takes_line => read_to_line_end(text, start),
            None => read_unquoted(text, start),
        };
        let assignment = Assignment {
            name,
            certainty,
            link,
            value: &text[value.clone()],
            is_quoted,
            before,
            after: line_after(text, value.end),
        };
        let is_secret = assignment.is_secret(kind);
        if is_secret || value.len() > SEARCHED_VALUE_BYTES {
            searched = value.end;
        }
        if is_secret {
            found.push(value);
        }
    }
    found
}

impl Assignment<'_> {
    fn is_secret(&self, kind: FileKind) -> bool {
        let value = self.value;
        let is_shell_variable = self.is_shell_variable();
        let is_shell_word = is_shell_variable || self.link == Link::Flag;
        if values::is_placeholder(value)
            || secret_names::is_name_of_secret(value, self.name)
            || (values::is_sentence(value) && !(is_shell_word && value.starts_with(char::is_alphanumeric)))
            // `shown ? "password" : "text"`
            || self.before.trim_end_matches(['"', '\'']).ends_with("? ")
            // `Kind::Secret => "a label"`
            || (self.before.ends_with("::") && !self.is_capitals())
        {
            return false;
        }
        if !self.is_quoted && !self.is_literal(kind) {
            return false;
        }
        let is_number = value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        match (self.certainty, self.link) {
            (Certainty::IfGenerated, _) => values::looks_generated(value),
            (Certainty::Always, Link::Adjacent) if self.is_quoted && is_one_of(self.name, "by") => {
                true
            }
            (_, Link::Adjacent) => values::is_unusual(value) && !self.is_numbered_name(),
            (Certainty::Always, _) => !is_number || value.len() >= 4,
            (Certainty::IfUnusual, _) => {
                values::is_unusual(value) || (is_shell_variable && value.len() >= 6 && !is_number)
            }
        }
    }

    /// Whether a value without quotes is the secret itself, rather than code or the next word of a sentence.
    fn is_literal(&self, kind: FileKind) -> bool {
        let value = self.value;
        if self.is_expression() {
            return false;
        }
        if self.link == Link::Declaration {
            return true;
        }
        if kind == FileKind::Source {
            let is_in_string =
                ['"', '\'', '`'].iter().any(|&quote| self.before.matches(quote).count() % 2 == 1);
            let is_in_comment = self.before.trim_start().starts_with(['#', '/', '*']);
            let may_be_text =
                is_in_comment || (is_in_string && matches!(self.link, Link::Equals | Link::Flag));
            return may_be_text && values::is_unusual(value);
        }
        let is_setting = starts_line(self.before) && self.after.trim().is_empty();
        match self.link {
            // A YAML alias, anchor or tag
            Link::Colon
                if value.starts_with(['*', '&', '!'])
                    && names::words(value).all(values::is_wordlike) =>
            {
                false
            }
            _ if kind == FileKind::Settings && starts_line(self.before) => true,
            _ if self.is_shell_variable() => true,
            _ if self.is_in_code() => values::looks_generated(value) || !is_code_name(value),
            Link::Equals => true,
            Link::Flag => !self.is_flag_in_sentence(),
            // Test runners print `PASS: test_name`.
            _ if self.name == "PASS" => false,
            _ if values::is_unusual(value) => {
                !(self.link == Link::SpacedEquals && self.is_numbered_name())
            }
            _ if values::is_common_word(value) => false,
            _ => {
                let is_passphrase = value.split('-').count() >= 3;
                let is_one_word = names::words(value).count() == 1;
                let is_capitalised = value.starts_with(char::is_uppercase);
                let is_numbered = value.ends_with(|c: char| c.is_ascii_digit());
                let is_plausible =
                    self.link == Link::Colon || value.len() >= 12 || self.is_capitals();
                is_passphrase
                    || (is_setting && is_plausible && (is_one_word || value.contains('-')))
                    || (is_capitalised && is_numbered && self.certainty == Certainty::Always)
                    || value.bytes().all(|byte| byte.is_ascii_digit())
            }
        }
    }

    /// A call, an index, a member or a generic type: `form.cleaned_data[`, `process.env.TOKEN`, `Option<`.
    fn is_expression(&self) -> bool {
        let value = self.value.trim_start_matches(['&', '*', '!', '(', '[', '@', ':']);
        let head = &value[..run_end(value, 0, |byte| is_name_byte(byte) && byte != b'-')];
        let rest = &value[head.len()..];
        if head.is_empty() || !values::is_identifier(head) {
            return false;
        }
        let is_applied = rest.starts_with(['(', '[', '<'])
            || ["::", "->", "?.", "!(", "!."].iter().any(|mark| rest.starts_with(mark));
        let is_member = head.contains('.') && (rest.len() <= 1 || rest.starts_with(' '));
        let names_secret = secret_names::classify(head).is_some() || head.contains("env.");
        let is_in_settings = self.is_shell_variable() || self.link == Link::Declaration;
        (is_applied && !values::looks_generated(self.value))
            || (is_member && (names_secret || !is_in_settings))
    }

    /// A declaration, a statement or a keyword argument.
    fn is_in_code(&self) -> bool {
        let before = self.before.trim_end();
        let previous_word = before.rsplit([' ', '`']).next().unwrap_or_default();
        let is_connection_string = self.link == Link::Equals && self.before.contains(';');
        is_one_of(previous_word, "const let var val mut final auto")
            || self.name.starts_with("self.")
            || self.name.starts_with("this.")
            || before.ends_with(['(', '{'])
            || (before.ends_with(',') && before.contains(['(', '{']))
            || (self.after.starts_with(';')
                && self.link == Link::SpacedEquals
                && !is_connection_string)
            || (self.after == "," && starts_line(self.before))
    }

    /// "the --password flag", as opposed to `tool --password swordfish`.
    fn is_flag_in_sentence(&self) -> bool {
        let previous_word = self.before.split_whitespace().next_back();
        let is_word = self.value.chars().all(char::is_alphabetic);
        let follows_prose =
            previous_word.map_or(!self.after.trim().is_empty(), values::is_common_word);
        let ends_command = self.after.is_empty() || self.after.trim_start().starts_with(['-', '`']);
        self.value.starts_with('-')
            || values::is_common_word(self.value)
            || (is_word && follows_prose && !ends_command)
    }

    fn is_shell_variable(&self) -> bool {
        self.link == Link::Equals && (self.is_capitals() || self.name.starts_with('-'))
    }

    fn is_capitals(&self) -> bool {
        !self.name.contains(char::is_lowercase)
    }

    /// `password1` or `new_token2`: a second variable, in code.
    fn is_numbered_name(&self) -> bool {
        values::is_identifier(self.value) && secret_names::classify(self.value).is_some()
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

/// Whether it could be a variable or a short expression in code.
fn is_code_name(value: &str) -> bool {
    values::is_identifier(value) || !values::is_unusual(value)
}

/// Only indentation, a list's dash, a comment sign or `export` comes before.
fn starts_line(before: &str) -> bool {
    matches!(before.trim_matches([' ', '\t', '-', '#', '"', '\'', '\u{feff}']), "" | "export")
}

fn line_before(text: &str, at: usize) -> &str {
    let window = &text[text.ceil_char_boundary(at.saturating_sub(CONTEXT_BYTES))..at];
    window.rsplit(['\n', '\r']).next().unwrap_or(window)
}

fn line_after(text: &str, at: usize) -> &str {
    let window = &text[at..text.floor_char_boundary(at + CONTEXT_BYTES)];
    window.split(['\n', '\r']).next().unwrap_or(window)
}

/// How the name is joined to a value, and where that value starts.
fn read_link(text: &str, name: Span, before: &str) -> Option<(Link, usize)> {
    // Everything between a name and its value is short.
    let text = &text[..text.floor_char_boundary(name.end + CONTEXT_BYTES)];
    let spelling = &text[name.clone()];
    let name_end = run_end(text, name.end, |byte| b"\"'`\\]*".contains(&byte));
    let is_quoted_name = name_end > name.end;
    if let Some(start) = separate_value_field(text, name_end, before) {
        return Some((Link::Declaration, start));
    }
    let at = skip_blanks(text, name_end);
    let is_spaced = at > name_end;
    let after = |length| skip_blanks(text, at + length);
    match &text.as_bytes()[at..] {
        [b'=', b'=' | b'~', ..] | [b':', b':' | b'/', ..] => None,
        // The default in `${NAME:-value}`
        [b':', b'-' | b'=', ..] if before.ends_with("${") => Some((Link::Equals, at + 2)),
        [b':' | b'?', b'=', ..] | [b'=', b'>', ..] | [b'|', b'|', ..] | [b'?', b'?', ..] => {
            Some((Link::SpacedEquals, after(2)))
        }
        [b'=', ..] if is_spaced || is_quoted_name => Some((Link::SpacedEquals, after(1))),
        [b'=', b' ', ..] if !spelling.contains(char::is_lowercase) => None,
        [b'=', b' ', ..] => Some((Link::SpacedEquals, after(1))),
        [b'=', ..] => Some((Link::Equals, at + 1)),
        // The user's name in `https://x-access-token:secret@host`, or a port or a line number
        [b':', next, ..]
            if !is_quoted_name
                && !b" \t\"'*".contains(next)
                && (before.ends_with('/') || next.is_ascii_digit()) =>
        {
            None
        }
        [b':', ..] => Some(after_colon(
            text,
            run_end(text, at + 1, |byte| {
                b" \t".contains(&byte) || (byte == b'*' && before.ends_with("**"))
            }),
        )),
        [b'>', ..] if before.ends_with('<') && !text[at..].contains("</") => None,
        [b'>', ..] if before.ends_with('<') || is_quoted_name => {
            let start = run_end(text, at + 1, |byte| byte.is_ascii_whitespace());
            Some((
                Link::Declaration,
                start + if text[start..].starts_with("<![CDATA[") { 9 } else { 0 },
            ))
        }
        // A list such as `("auth", "0001_initial")` is no assignment.
        [b',', ..] if is_quoted_name && spelling.contains(|c: char| !c.is_lowercase()) => {
            read_quoted_start(text, after(1))
        }
        [b'(', ..] if spelling.contains("set") || before.ends_with(").") => {
            read_quoted_start(text, at + 1)
        }
        _ if !is_spaced || is_quoted_name => None,
        [b'i', b's', b' ' | b':', ..] => Some((Link::Adjacent, after(3))),
        // MySQL's `-psecret` holds its value.
        _ if spelling.starts_with("-p") && !spelling.starts_with("-pass") => None,
        _ if spelling.starts_with('-') => Some((Link::Flag, at)),
        _ if is_one_of(before.trim(), "ENV setenv")
            || is_one_of(spelling, "requirepass masterauth") && starts_line(before) =>
        {
            Some((Link::Declaration, at))
        }
        // In a sentence, "token 4f2a9c1" is more often an id than a secret.
        _ if secret_names::classify(spelling) == Some(Certainty::IfUnusual) => None,
        _ => Some((Link::Adjacent, at)),
    }
}

fn read_quoted_start(text: &str, at: usize) -> Option<(Link, usize)> {
    text[at..].starts_with(['"', '\'']).then_some((Link::Adjacent, at))
}

/// Goes past a type, as in `password: str = "x"`, or to the text of a YAML block.
fn after_colon(text: &str, start: usize) -> (Link, usize) {
    let block_end = run_end(text, start, |byte| b"|>+-".contains(&byte));
    if block_end > start && text[block_end..].starts_with(['\r', '\n']) {
        return (Link::Declaration, run_end(text, block_end, |byte| byte.is_ascii_whitespace()));
    }
    let type_end =
        run_end(text, start, |byte| byte.is_ascii_alphabetic() || b"&'[]<>?|_ ".contains(&byte));
    if text[..type_end].ends_with(' ') && text[type_end..].starts_with("= ") {
        return (Link::SpacedEquals, skip_blanks(text, type_end + 1));
    }
    (Link::Colon, start)
}

/// Where the name is itself a field's value, and the secret is in the next field: `key="Password" value="x"`,
/// Kubernetes' `name:` and `value:`, a plist's `<key>` and `<string>`, Terraform's `variable` and `default`.
fn separate_value_field(text: &str, name_end: usize, before: &str) -> Option<usize> {
    let field = before.trim_end_matches(['"', '\'', ' ', ':', '=', '>']);
    let field = field.rsplit(|c: char| !c.is_alphabetic()).next()?;
    let rest = &text[name_end..];
    let value_field = if field == "variable" {
        rest.split('}').next()?.find("default")?
    } else if is_one_of(field, "name key") {
        let rest = rest.strip_prefix("</key>").or(rest.strip_prefix("</name>")).unwrap_or(rest);
        let next = rest.trim_start_matches(|c: char| c.is_whitespace() || ",\"'<>".contains(c));
        text.len() - name_end - next.len()
    } else {
        return None;
    };
    let start = name_end + value_field;
    let end = run_end(text, start, |byte| byte.is_ascii_alphabetic());
    let separator = run_end(text, end, |byte| b"\" ".contains(&byte));
    let is_field = is_one_of(&text[start..end], "value string default")
        && text[separator..].starts_with([':', '=', '>']);
    is_field.then(|| skip_blanks(text, separator + 1))
}

/// The inside of the string literal at `start`, if there is one that ends on its line.
fn read_quoted(text: &str, start: usize) -> Option<Span> {
    let bytes = text.as_bytes();
    // Python's `b"…"` and `r"…"`, C#'s `@"…"`, and JSON inside a shell string.
    let open = start
        + usize::from(matches!(
            bytes[start..],
            [b'b' | b'r' | b'u' | b'f' | b'@' | b'\\', b'"' | b'\'', ..]
        ));
    let quote = *bytes.get(open).filter(|byte| b"\"'`".contains(byte))?;
    let is_escaped = bytes[start] == b'\\';
    let inside = open + if bytes[open..].starts_with(&[quote; 3]) { 3 } else { 1 };
    let mut end = inside;
    loop {
        match bytes[end..] {
            [b'\\', next, ..] if next == quote && is_escaped => break,
            [b'\\', next, ..] if next == quote || next == b'\\' => end += 2,
            [byte, ..] if byte == quote => break,
            [] | [b'\n', ..] => return None,
            _ => end += 1,
        }
    }
    // In `"password=" + value + "&"`, the quote closed a string.
    let value = &text[inside..end];
    let is_between_strings =
        value.starts_with(['+', '.', ')', ',']) && value.ends_with(['+', '.', '(', ',']);
    Some(if is_between_strings { inside..inside } else { inside..end })
}

/// Up to a space, a quote, a closing tag or the next `name=`, without the sentence's punctuation.
fn read_unquoted(text: &str, start: usize) -> Span {
    // A quote that was never closed, as in a text that was cut short
    let start = start + usize::from(text[start..].starts_with(['"', '\'']));
    let is_end = |&(offset, c): &(usize, char)| {
        let rest = &text[start + offset + c.len_utf8()..];
        c.is_whitespace()
            || c.is_control()
            || values::is_wide(c)
            || matches!(c, '"' | '\'' | '`')
            || (c == '<' && rest.starts_with('/'))
            || (c == '\\' && rest.starts_with(['n', '"']))
            || (matches!(c, ';' | '&' | ',') && starts_with_parameter(rest))
    };
    let end =
        text[start..].char_indices().find(is_end).map_or(text.len(), |(offset, _)| start + offset);
    let value = &text[start..end];
    if value.ends_with("...")
        || value.starts_with(['[', '{', '$']) && value.ends_with([']', '}', ')'])
    {
        return start..end;
    }
    start..start + value.trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '>', '&']).len()
}

/// `name=`, or `User Id=` in a connection string.
fn starts_with_parameter(text: &str) -> bool {
    let length = text
        .bytes()
        .take(40)
        .take_while(|&byte| byte.is_ascii_alphabetic() || b"_- ".contains(&byte))
        .count();
    length > 1 && text[length..].starts_with('=')
}

/// A setting's value, without a comment after it.
fn read_to_line_end(text: &str, start: usize) -> Span {
    let line = &text[start..run_end(text, start, |byte| !b"\r\n".contains(&byte))];
    let value = line.split(" #").next().unwrap_or(line);
    let value = value.split(" ;").next().unwrap_or(value);
    start..start + value.trim_end().len()
}
