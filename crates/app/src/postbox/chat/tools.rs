//! The tools of a chat. In a chat's host they replace all of our others.

use std::path::Path;

use pappra_base::{Code, Context, Error, Result};
use pappra_postbox::chat::{CHAT_DIR_VARIABLE, Proposal, StoredChat, evidence};

use crate::text::fence;
use crate::tools::{Group, Tool};

pub(crate) fn table() -> Vec<Tool> {
    let propose =
        "Add an option for the person to consider. It is marked as yours, and is not selected.";
    let tools = [
        Tool::new("repository_read", "Read a text file of the repository.", |context, it| {
            look(context, it, evidence::read)
        }),
        Tool::new("repository_list", "List a directory; by default the root.", |context, it| {
            look(context, it, evidence::list)
        }),
        Tool::new("repository_grep", "Find literal text in files.", |context, it| {
            look(context, it, evidence::grep)
        }),
        Tool::new("repository_find", "Find files by part of their path.", |context, it| {
            look(context, it, evidence::find)
        }),
    ];
    let propose = Tool::new("propose_answer", propose, |context, proposal: Proposal| {
        stored_chat(context)?
            .propose(context, proposal)
            .map(|_| "Added. The person decides.".into())
    });
    tools
        .into_iter()
        .map(Tool::read_only)
        .chain([propose])
        .map(|tool| tool.of(Group::Chat))
        .collect()
}

fn look<Input>(
    context: &Context,
    input: Input,
    tool: fn(&Path, Input) -> Result<String>,
) -> Result<String> {
    Ok(fence(format!("{}\n", tool(&stored_chat(context)?.root, input)?.trim_end())))
}

fn stored_chat(context: &Context) -> Result<StoredChat> {
    let stored = context
        .env
        .path(CHAT_DIR_VARIABLE)
        .map(|dir| StoredChat::load(&dir))
        .transpose()?
        .flatten();
    stored.ok_or_else(|| Error::conflict(Code::ChatClosed, "this chat has ended"))
}
