//! Makes a suggested command work when pasted, also for someone who only ever used `npx`.

use std::cell::OnceCell;

use pappra_base::Context;
use pappra_postbox::ProfileChoice;
use serde_json::Value;

pub struct Pasteable<'a> {
    pub(crate) context: &'a Context,
    command: OnceCell<String>,
}

impl<'a> Pasteable<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, command: OnceCell::new() }
    }

    /// Rewrites each `` `pappra …` `` in our own advice. Never give it a user's text.
    pub fn advice(&self, advice: &str) -> String {
        const OPENING: &str = "`pappra ";
        if !advice.contains(OPENING) {
            return advice.into();
        }
        let command = self.command.get_or_init(|| pappra_hosts::runtime::command(self.context));
        let postbox = format!("{OPENING}postbox{} ", ProfileChoice::flags_of(self.context));
        advice.replace("`pappra postbox ", &postbox).replace(OPENING, &format!("`{command} "))
    }

    pub fn all(&self, advice: &mut [String]) {
        advice.iter_mut().for_each(|line| *line = self.advice(line));
    }

    /// Rewrites every `hint` and `nextAction`. `nextActions` is left alone, as it can hold a user's notes.
    pub(crate) fn hints_in(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.hints_in(item)),
            Value::Object(fields) => {
                for (key, value) in fields {
                    match (key.as_str(), value) {
                        ("hint" | "nextAction", Value::String(advice)) => {
                            *advice = self.advice(advice)
                        }
                        ("extensions", _) => {}
                        (_, value) => self.hints_in(value),
                    }
                }
            }
            _ => {}
        }
    }
}
