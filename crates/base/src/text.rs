//! Text as people save it, and small helpers for messages.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// An encoding is guessed from this much of a file's lines that are not UTF-8.
const SAMPLED_BYTES: usize = 16 << 10;

/// For settings. Decodes UTF-8, UTF-16 or Windows-1252, and drops a byte order mark. Line endings stay.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_of(bytes).decode_with_bom_removal(bytes).0
}

/// For documents and source, which may also be in Shift_JIS, GBK, Windows-1251 and the like.
pub fn decode_document(bytes: &[u8]) -> Cow<'_, str> {
    if encoding_of(bytes) != WINDOWS_1252 {
        return decode(bytes);
    }
    let lines = || bytes.split_inclusive(|&byte| byte == b'\n');
    let legacy_lines = lines().filter(|line| str::from_utf8(line).is_err());
    let sample: Vec<u8> = legacy_lines.flatten().copied().take(SAMPLED_BYTES).collect();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, sample.len() < SAMPLED_BYTES);
    let encoding = detector.guess(None, Utf8Detection::Deny);
    if !encoding.is_single_byte() {
        return encoding.decode_without_bom_handling(bytes).0;
    }
    // A UTF-8 file that had a line pasted in keeps its other lines.
    let decode_line = |line| {
        str::from_utf8(line)
            .map_or_else(|_| encoding.decode_without_bom_handling(line).0, Cow::from)
    };
    lines().map(decode_line).collect::<String>().into()
}

/// Decodes UTF-8, or else Windows-1252. Every ASCII byte stays the character that it is.
pub fn decode_ascii_compatible(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0,
    }
}

pub fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return encoding;
    }
    match bytes {
        // No detector knows UTF-16 without a byte order mark.
        [1..=255, 0, 1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, 0, 1..=255, ..] => UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    }
}

/// At most `max` characters, the last being `…` if any were cut.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    if text.chars().nth(max).is_none() {
        return text.into();
    }
    text.chars().take(max.saturating_sub(1)).chain(['…']).collect()
}

/// The text on one line, with nothing in it that a terminal would act on.
pub fn one_line(text: &str) -> String {
    let plain = anstream::adapter::strip_str(text).to_string();
    plain
        .split(is_control)
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Spells out each control character but line feeds and tabs, as `\r` or `\u{202e}`, for a message that quotes a user's text.
pub fn escape_controls(text: String) -> String {
    let needs_escape = |c: char| is_control(c) && !matches!(c, '\n' | '\t');
    if !text.contains(needs_escape) {
        return text;
    }
    let escape = |c: char| if needs_escape(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

/// Also the characters that break a line or change the direction of text.
pub fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// "1 file" or "2 files".
pub fn count(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{count} {stem}ies"),
        _ => format!("{count} {noun}s"),
    }
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} bytes"),
        1024..1_048_576 => format!("{} KiB", bytes / 1024),
        _ => format!("{} MiB", bytes / 1_048_576),
    }
}

/// One word for a POSIX shell, quoted only where it must be.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    // No shell can be given a NUL, so there is no right way to quote one.
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or(word.into())
}

/// Deserialises a string by parsing it in place.
pub struct Parsed<T>(std::marker::PhantomData<T>);

impl<T> Default for Parsed<T> {
    fn default() -> Self {
        Self(std::marker::PhantomData)
    }
}

impl<T: std::str::FromStr<Err: std::fmt::Display>> serde::de::Visitor<'_> for Parsed<T> {
    type Value = T;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_what_editors_save() {
        let utf16: Vec<u8> = "{\"é\"}".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let with_bom = [&[0xff, 0xfe], &utf16[..]].concat();
        for bytes in
            ["{\"é\"}".as_bytes(), b"\xef\xbb\xbf{\"\xc3\xa9\"}", b"{\"\xe9\"}", &utf16, &with_bom]
        {
            assert_eq!(decode(bytes), "{\"é\"}");
        }
    }

    #[test]
    fn one_line_drops_escapes_and_breaks() {
        assert_eq!(one_line("a\r\n  b\x1b[2J"), "a b");
        assert_eq!(one_line("\x1b]0;title\x07é\u{9b}b\u{202e}c"), "é b c");
    }

    #[test]
    fn guesses_a_documents_legacy_encoding() {
        use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251};
        for (encoding, text) in [
            (SHIFT_JIS, "# 設定\nこのファイルは設定を読み込みます。\n"),
            (GBK, "# 配置\n这个文件用来读取数据库的配置。\n"),
            (WINDOWS_1251, "# Настройки\nЭтот файл читает настройки.\n"),
            (WINDOWS_1252, "# Größe\nDie Größe wird geändert.\n"),
            (WINDOWS_1252, "// café\n"),
        ] {
            assert_eq!(decode_document(&encoding.encode(text).0), text);
        }
        assert_eq!(decode_document(b"\xe9\xab\x98\nun caf\xe9\n"), "高\nun café\n");
    }

    #[test]
    fn an_error_spells_out_control_characters() {
        let error = "a\r\u{9b}\u{202e}\x1b\n".parse::<crate::Id>().unwrap_err();
        assert!(error.message.starts_with(r"`a\r\u{9b}\u{202e}\u{1b}\n`"), "{error}");
        let error = crate::Error::invalid(crate::Code::IdInvalid, "é\u{2066}").hint("\r");
        assert_eq!(
            (&*error.message, &*error.next_action.unwrap().to_string()),
            (r"é\u{2066}", r"\r")
        );
    }
}
