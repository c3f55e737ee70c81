//! What to do next, with the Pappra commands that it suggests kept apart from its words.
//!
//! A command is `pappra …` on one machine and `npx @phyzess/pappra …` on another, so the front end
//! decides how it is spelt. Only values of this type are respelt; a user's text never is.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(inline, with = "String")]
pub struct Advice(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Words(String),
    /// What follows `pappra`.
    Command(String),
}

/// Gives the whole command line for the arguments that follow `pappra`.
pub type SpellCommand<'a> = dyn Fn(&str) -> String + 'a;

thread_local! {
    /// Serde cannot hand a value to `serialize`, so it waits here for the length of `with_spelling`.
    static SPELLING: RefCell<Option<Rc<SpellCommand<'static>>>> = const { RefCell::new(None) };
}

impl Advice {
    pub fn render(&self, spell: &SpellCommand) -> String {
        let render_part = |part: &Part| match part {
            Part::Words(words) => words.clone(),
            Part::Command(arguments) => format!("`{}`", spell(arguments)),
        };
        self.0.iter().map(render_part).collect()
    }

    /// All advice that `serialize` writes has its commands spelt by `spell`.
    pub fn with_spelling<T>(spell: Rc<SpellCommand<'static>>, serialize: impl FnOnce() -> T) -> T {
        let outer = SPELLING.replace(Some(spell));
        let serialized = serialize();
        SPELLING.set(outer);
        serialized
    }
}

/// A command is written as `` `pappra …` ``. Advice may quote a path, so control characters are spelled out.
impl From<String> for Advice {
    fn from(written: String) -> Self {
        let written = text::escape_controls(written);
        let mut parts = Vec::new();
        let mut rest = written.as_str();
        while let Some((words, after)) = rest.split_once("`pappra ")
            && let Some((arguments, after)) = after.split_once('`')
        {
            parts.extend([Part::Words(words.into()), Part::Command(arguments.into())]);
            rest = after;
        }
        parts.push(Part::Words(rest.into()));
        Self(parts)
    }
}

impl From<&str> for Advice {
    fn from(written: &str) -> Self {
        written.to_owned().into()
    }
}

impl From<&String> for Advice {
    fn from(written: &String) -> Self {
        written.clone().into()
    }
}

impl From<&Advice> for Advice {
    fn from(advice: &Advice) -> Self {
        advice.clone()
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.render(&|arguments| format!("pappra {arguments}")))
    }
}

impl Serialize for Advice {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match SPELLING.with_borrow(Clone::clone) {
            Some(spell) => out.serialize_str(&self.render(&*spell)),
            None => out.collect_str(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_advice_is_respelt() {
        let written = "run `pappra init`, then `git status` and `pappra doctor`";
        let result = (Advice::from(written), json!({ "hint": written }));
        let by_npx = Rc::new(|arguments: &str| format!("npx p {arguments}"));
        assert_eq!(
            Advice::with_spelling(by_npx, || json!(result)),
            json!(["run `npx p init`, then `git status` and `npx p doctor`", { "hint": written }])
        );
        assert_eq!(json!(result)[0], written);
    }
}
