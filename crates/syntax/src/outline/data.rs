//! The outline of a file that is not source code: a fingerprint of its values or its text.

use pappra_base::{json, text};
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};
use xxhash_rust::xxh3::xxh3_64;

use super::{Health, Outline, is_conflicted};
use crate::tokens::{CodeHash, hash, mix};

/// We do not parse these, but white space and quote style rarely mean anything in them.
const FREE_FORM: [&str; 13] = [
    "css", "scss", "less", "html", "htm", "xml", "svg", "vue", "svelte", "astro", "graphql", "md",
    "mdx",
];

pub fn outline(path: &str, bytes: &[u8]) -> Outline {
    if is_conflicted(bytes) {
        return Outline::plain(Health::Conflicted, hash_bytes(bytes));
    }
    let parsed = match path.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "json" | "jsonc" => json::parse(bytes, path).ok().map(|value| hash_json(&value)),
        "toml" => {
            text::decode(bytes).parse().ok().map(|it: DocumentMut| hash_toml_table(it.as_table()))
        }
        "yaml" | "yml" => hash_yaml(&text::decode(bytes)),
        extension if FREE_FORM.contains(&extension) => {
            Some(hash_free_form(&text::decode_document(bytes)))
        }
        _ => Some(hash_bytes(bytes)),
    };
    match parsed {
        Some(whole) => Outline::plain(Health::Sound, whole),
        None => Outline::plain(Health::SyntaxErrors, hash_bytes(bytes)),
    }
}

/// Whatever the line endings.
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    let kept: Vec<u8> = bytes.iter().copied().filter(|&byte| byte != b'\r').collect();
    list([xxh3_64(kept.trim_ascii_end())])
}

fn hash_free_form(text: &str) -> u64 {
    let mut kept = text.replace('\'', "\"");
    kept.retain(|c| !c.is_whitespace() && !matches!(c, ';' | ','));
    list([hash(&kept)])
}

fn list(items: impl IntoIterator<Item = u64>) -> u64 {
    let mut sum = CodeHash::default();
    items.into_iter().for_each(|item| sum.add(item));
    sum.finish()
}

/// The order of keys does not count.
fn table<'a>(entries: impl Iterator<Item = (&'a str, u64)>) -> u64 {
    let mut sum = CodeHash::default();
    sum.add(hash("{}"));
    entries.for_each(|(key, value)| sum.add_unordered(mix(hash(key), value)));
    sum.finish()
}

fn hash_json(value: &Value) -> u64 {
    match value {
        Value::Object(fields) => {
            table(fields.iter().map(|(key, value)| (key.as_str(), hash_json(value))))
        }
        Value::Array(items) => list(items.iter().map(hash_json)),
        scalar => list([hash(&scalar.to_string()), 0]),
    }
}

fn hash_toml_table(entries: &dyn TableLike) -> u64 {
    let hash_item = |item: &Item| match item {
        Item::None => 0,
        Item::Value(value) => hash_toml_value(value),
        Item::Table(inner) => hash_toml_table(inner),
        Item::ArrayOfTables(tables) => list(tables.iter().map(|inner| hash_toml_table(inner))),
    };
    table(entries.iter().map(|(key, item)| (key, hash_item(item))))
}

fn hash_toml_value(value: &toml_edit::Value) -> u64 {
    use toml_edit::Value::*;
    let scalar = match value {
        Array(items) => return list(items.iter().map(hash_toml_value)),
        InlineTable(inner) => return hash_toml_table(inner),
        String(it) => it.value().replace("\r\n", "\n"),
        Integer(it) => it.value().to_string(),
        Float(it) => it.value().to_string(),
        Boolean(it) => it.value().to_string(),
        Datetime(it) => it.value().to_string(),
    };
    mix(hash(value.type_name()), hash(&scalar))
}

fn hash_yaml(text: &str) -> Option<u64> {
    let mut sum = CodeHash::default();
    for event in Parser::new_from_str(text) {
        let (hash, tag) = match event.ok()?.0 {
            Event::Scalar(value, style, _, tag) => {
                let is_typed = style == ScalarStyle::Plain && is_not_a_string(&value);
                (mix(is_typed.into(), hash(&value)), tag)
            }
            Event::SequenceStart(_, tag) => (hash("["), tag),
            Event::MappingStart(_, tag) => (hash("{"), tag),
            Event::SequenceEnd | Event::MappingEnd | Event::DocumentEnd => (hash("]"), None),
            Event::Alias(anchor) => (anchor as u64, None),
            _ => continue,
        };
        sum.add(tag.map_or(hash, |tag| mix(hash, self::hash(&tag.suffix))));
    }
    Some(sum.finish())
}

/// Whether quotes around it would change its type.
fn is_not_a_string(plain: &str) -> bool {
    let words = ["", "~", "null", "true", "false", "yes", "no", "on", "off"];
    plain.parse::<f64>().is_ok() || words.iter().any(|word| plain.eq_ignore_ascii_case(word))
}
