//! Edits to other people's settings files.
//!
//! Invariant: a library finds the place, and the edit is a splice into the original text. Printing
//! a syntax tree again would keep comments, but not every byte.

pub mod json;
pub mod toml;

use pappra_base::text;

/// How a text file was saved, so that it can be saved that way again.
#[derive(Clone, Copy, Default)]
pub struct Form {
    mark: bool,
    encoding: Encoding,
}

#[derive(Clone, Copy, Default)]
enum Encoding {
    #[default]
    Utf8,
    Utf16(fn(u16) -> [u8; 2]),
    /// Each byte stands for itself, so foreign ones come back as they were.
    Bytes,
}

pub fn decode(bytes: &[u8]) -> (String, Form) {
    let marks: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];
    let mark = marks.iter().any(|mark| bytes.starts_with(mark));
    let encoding = match text::encoding_of(bytes).name() {
        "UTF-16LE" => Encoding::Utf16(u16::to_le_bytes),
        "UTF-16BE" => Encoding::Utf16(u16::to_be_bytes),
        "UTF-8" => Encoding::Utf8,
        _ => Encoding::Bytes,
    };
    let text = match encoding {
        Encoding::Bytes => bytes.iter().copied().map(char::from).collect(),
        _ => text::decode(bytes).into_owned(),
    };
    (text, Form { mark, encoding })
}

pub fn encode(text: &str, form: Form) -> Vec<u8> {
    let text = format!("{}{text}", if form.mark { "\u{feff}" } else { "" });
    match form.encoding {
        Encoding::Utf8 => text.into_bytes(),
        Encoding::Utf16(bytes) => text.encode_utf16().flat_map(bytes).collect(),
        Encoding::Bytes => text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect(),
    }
}

fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
