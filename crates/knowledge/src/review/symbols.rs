//! Finds the definitions that a document names.
//!
//! A mention that could mean several is not tracked: an unrelated commit must flag nothing.

use pappra_citation::{Definition, DefinitionTable, is_test_or_vendored, prefer};
use pappra_syntax::cite;

/// A page that documents a method may mean it in each of a few classes.
const DOCUMENTED_NAMESAKES: usize = 3;

pub struct Name<'a> {
    pub text: &'a str,
    /// A Sphinx directive documents it, rather than prose mentioning it.
    is_documented: bool,
}

pub fn named_in(text: &str) -> Vec<Name<'_>> {
    let documented = text.lines().filter_map(|line| {
        let (directive, name) = line.trim_start().strip_prefix(".. ")?.split_once(":: ")?;
        let defines = ["class", "function", "method", "exception", "decorator", "data"]
            .iter()
            .any(|kind| directive.ends_with(kind));
        if !defines {
            return None;
        }
        Some(Name { text: name.split(['(', ' ']).next()?, is_documented: true })
    });
    documented
        .chain(cite::symbols(text).into_iter().map(|text| Name { text, is_documented: false }))
        .collect()
}

/// The definitions that `name` means in this text.
pub fn resolve<'t>(table: &'t DefinitionTable, name: &Name, text: &str) -> Vec<&'t Definition> {
    let namesakes = table.namesakes(name.text).iter();
    let namesakes = namesakes
        .filter(|it| !is_test_or_vendored(&it.shown_path) || text.contains(&it.shown_path));
    // A bare `get()` is some class's method only where the text speaks of that class.
    let is_meant = |it: &&Definition| {
        it.is_on_instance(name.text)
            || it.answers_to(name.text) && it.owner().is_none_or(|owner| text.contains(owner))
    };
    let mut found: Vec<_> = namesakes.clone().filter(is_meant).collect();
    if found.is_empty() && name.is_documented {
        found = namesakes.filter(|it| it.may_be_inherited_as(name.text)).collect();
    }
    prefer(&mut found, |it| it.is_placed_by(text));
    prefer(&mut found, |it| it.is_fully_named_by(name.text));
    if found.len() > if name.is_documented { DOCUMENTED_NAMESAKES } else { 1 } {
        return Vec::new();
    }
    found
}
