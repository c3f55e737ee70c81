//! Makes a suggested command work when pasted, also for someone who only ever used `npx`.

use std::cell::OnceCell;
use std::rc::Rc;

use pappra_base::{Advice, Context};
use pappra_postbox::ProfileChoice;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone)]
pub struct Pasteable {
    pub(crate) context: Context,
    /// Finding it searches `PATH`, which most results do not need.
    program: OnceCell<String>,
}

impl Pasteable {
    pub fn new(context: &Context) -> Self {
        Self { context: context.clone(), program: OnceCell::new() }
    }

    pub fn advice(&self, advice: impl Into<Advice>) -> String {
        advice.into().render(&|arguments| self.command(arguments))
    }

    pub(crate) fn json(&self, result: &impl Serialize) -> serde_json::Result<Value> {
        let pasteable = self.clone();
        let spell = Rc::new(move |arguments: &str| pasteable.command(arguments));
        Advice::with_spelling(spell, || serde_json::to_value(result))
    }

    fn command(&self, arguments: &str) -> String {
        let program = self.program.get_or_init(|| pappra_hosts::runtime::command(&self.context));
        match arguments.strip_prefix("postbox ") {
            Some(rest) => {
                format!("{program} postbox{} {rest}", ProfileChoice::flags_of(&self.context))
            }
            None => format!("{program} {arguments}"),
        }
    }
}
