//! JSON as people save it, with errors that name the line or the pointer.

use std::borrow::Cow;
use std::path::Path;

pub use jsonc_parser::ParseOptions;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::files::{self, Access};
use crate::{Code, Diagnostic, Error, Result, Status, limits, text};

/// Parses any encoding that [`text::decode`] knows, with comments and trailing commas.
pub fn parse(bytes: &[u8], source: &str) -> Result<Value> {
    parse_with(bytes, source, &jsonc_options())
}

pub fn parse_with(bytes: &[u8], source: &str, options: &ParseOptions) -> Result<Value> {
    let decoded = text::decode(bytes);
    let mended = mend_surrogates(decoded.as_bytes());
    let text = String::from_utf8_lossy(&mended);
    let refuse = |line: usize, problem: &str, hint: &str| {
        Error::invalid(Code::ConfigInvalidJson, format!("{source}:{line}: {problem}")).hint(hint)
    };
    match jsonc_parser::parse_to_serde_value(&text, options) {
        Ok(Value::Null) if !text.contains("null") => {
            Err(refuse(1, "is empty", "put a JSON object in it"))
        }
        Ok(value) => Ok(value),
        Err(error) => Err(match text.lines().position(|line| line.starts_with("<<<<<<< ")) {
            Some(index) => refuse(
                index + 1,
                "has Git conflict markers",
                "resolve the merge conflict in that file",
            ),
            None => refuse(
                error.line_display(),
                &format!("is not valid JSON: {}", error.kind()),
                "correct the JSON at that line; the file was not changed",
            ),
        }),
    }
}

/// JavaScript writes half a surrogate pair where a string was cut inside an emoji. It becomes U+FFFD.
pub fn mend_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let unit_at = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        at += match unit_at(at) {
            Some(0xD800..0xDC00) if matches!(unit_at(at + 6), Some(0xDC00..0xE000)) => 12,
            Some(0xD800..0xE000) => {
                mended.to_mut()[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

/// Comments and trailing commas, but none of the looseness that would hide a typing mistake.
pub fn jsonc_options() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
        ..Default::default()
    }
}

/// Converts a parsed value, naming the JSON Pointer of what does not fit.
pub fn convert<T: DeserializeOwned>(value: Value, source: &str) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let pointer: String = error
            .path()
            .iter()
            .filter_map(|segment| match segment {
                Segment::Seq { index } => Some(format!("/{index}")),
                Segment::Map { key } => {
                    Some(format!("/{}", key.replace('~', "~0").replace('/', "~1")))
                }
                Segment::Enum { .. } | Segment::Unknown => None,
            })
            .collect();
        let problem = error.into_inner().to_string();
        let code = if problem.starts_with("unknown field") {
            Code::ConfigUnknownKey
        } else {
            Code::ConfigSchemaInvalid
        };
        invalid_at(code, source, &pointer, &text::clip(&problem, 500))
    })
}

/// The error for a value that is well-formed JSON but not acceptable.
pub fn invalid_at(code: Code, source: &str, pointer: &str, problem: &str) -> Error {
    let place = if pointer.is_empty() { source.into() } else { format!("{source} at {pointer}") };
    let message = format!("{place}: {problem}");
    Error::invalid(code, &message)
        .hint("correct that value, then try again")
        .with(Diagnostic::error(code, source, message).pointer(pointer))
}

/// A stored document. Its first key is `"schema": "pappra/<name>/<version>"`, which is written
/// and checked here, so the type has no field for it.
pub trait Record: Serialize + DeserializeOwned {
    const SCHEMA: &'static str;

    fn from_value(mut value: Value, source: &str) -> Result<Self> {
        let found = value.as_object_mut().and_then(|object| object.shift_remove("schema"));
        check_schema(found.as_ref().and_then(Value::as_str), Self::SCHEMA, source)?;
        let record: Self = convert(value, source)?;
        record.check(source).map(|()| record)
    }

    /// The rules that the type alone cannot express.
    fn check(&self, _source: &str) -> Result<()> {
        Ok(())
    }

    fn from_bytes(bytes: &[u8], source: &str) -> Result<Self> {
        Self::from_value(parse(bytes, source)?, source)
    }

    /// With a two-space indent and a final newline.
    fn to_bytes(&self) -> Vec<u8> {
        #[derive(Serialize)]
        struct Named<'a, T> {
            schema: &'static str,
            #[serde(flatten)]
            body: &'a T,
        }
        pretty(&Named { schema: Self::SCHEMA, body: self })
    }

    /// `None` if the file does not exist.
    fn read(path: &Path) -> Result<Option<Self>> {
        let bytes = files::read(path, limits::JSON_BYTES)?;
        bytes.map(|bytes| Self::from_bytes(&bytes, &path.display().to_string())).transpose()
    }

    fn write(&self, path: &Path, access: Access) -> Result<()> {
        files::write(path, &self.to_bytes(), access)
    }
}

/// The name of a unit variant, as JSON spells it.
pub fn variant_name(variant: impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(Value::String(name)) => name,
        _ => String::new(),
    }
}

pub fn pretty(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("stored types have string keys");
    bytes.push(b'\n');
    bytes
}

fn check_schema(found: Option<&str>, expected: &str, source: &str) -> Result<()> {
    fn split(schema: &str) -> Option<(&str, u32)> {
        let (name, version) = schema.rsplit_once('/')?;
        Some((name, version.parse().ok()?))
    }
    match (found.and_then(split), split(expected)) {
        _ if found == Some(expected) => Ok(()),
        (Some((name, version)), Some((known_name, known)))
            if name == known_name && version > known =>
        {
            let message = format!(
                "{source} was written by a newer Pappra ({name}/{version}; this one reads version {known})"
            );
            Err(Error::new(Status::Unsupported, Code::SchemaNewer, message)
                .hint("upgrade with `npx @phyzess/pappra@latest runtime install --apply`"))
        }
        _ => Err(invalid_at(
            Code::ConfigSchemaInvalid,
            source,
            "/schema",
            &format!("expected \"{expected}\""),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_is_replaced() {
        let text = parse(br#""\ud83d \ude00 \ud83d\ude00 \\ud83d""#, "x").unwrap();
        assert_eq!(text, "\u{fffd} \u{fffd} \u{1f600} \\ud83d");
    }

    #[test]
    fn strict_json_reads_as_serde_json_reads_it() {
        for text in [
            "null",
            r#"{"b":1,"a":[-0.5,1e3,18446744073709551615,-9007199254740993],"b":"\u00e9\/"}"#,
        ] {
            let expected: Value = serde_json::from_str(text).unwrap();
            assert_eq!(parse(text.as_bytes(), "x").unwrap().to_string(), expected.to_string());
        }
        for text in ["", "// only this", "[NaN]", "[.5]", "{a: 1}", "1 2"] {
            assert!(parse(text.as_bytes(), "x").is_err(), "{text}");
        }
    }

    #[derive(Debug, PartialEq, Serialize, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        items: Vec<u8>,
    }

    impl Record for Sample {
        const SCHEMA: &'static str = "pappra/sample/1";
    }

    fn read(text: &str) -> Result<Sample> {
        Sample::from_bytes(text.as_bytes(), "s.json")
    }

    #[test]
    fn accepts_comments_and_trailing_commas() {
        let text = "\u{feff}{ // mine\r\n\"schema\": \"pappra/sample/1\", \"items\": [1,],\r\n}";
        assert_eq!(read(text).unwrap(), Sample { items: vec![1] });
    }

    #[test]
    fn names_the_line_or_the_pointer() {
        let message = |text: &str| read(text).unwrap_err().message;
        assert!(message("{\n\"a\": 1\n\"b\": 2}").starts_with("s.json:2:"));
        assert!(message("{\n<<<<<<< HEAD\n}").starts_with("s.json:2: has Git conflict markers"));
        assert!(
            message(r#"{"schema":"pappra/sample/1","items":[1,"x"]}"#)
                .starts_with("s.json at /items/1:")
        );
    }

    #[test]
    fn refuses_a_newer_version_before_looking_at_its_keys() {
        assert_eq!(
            read(r#"{"schema":"pappra/sample/2","other":1}"#).unwrap_err().code,
            Code::SchemaNewer
        );
    }

    #[test]
    fn deep_nesting_is_an_error_not_a_crash() {
        for prefix in ["", "// comment\n"] {
            assert!(read(&format!("{prefix}{}", "[".repeat(100_000))).is_err());
        }
    }
}
