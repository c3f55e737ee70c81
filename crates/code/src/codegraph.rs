//! The external `codegraph` program as provider, for `graph: codegraph`.
//!
//! It answers from its index without saying whether that is stale, so we note the working tree's
//! digest whenever we have it updated, and compare.

use std::path::{Path, PathBuf};

use pappra_base::limits::MIB;
use pappra_base::{Code, Digest, Error, Result, Status, cache, process, text};
use serde_json::Value;

use crate::checkout::Checkout;
use crate::health::{Health, HealthState};
use crate::prepare::PrepareAction;
use crate::query::{AnswerDraft, Item, Provider, Query, QueryKind};

pub const INSTALL_HINT: &str = "install `@colbymchenry/codegraph`, or set `code.graph` to `none` in .pappra/workspace.json to use the built-in engine";
const INDEX_DIR: &str = ".codegraph";
const MAX_OUTPUT_BYTES: u64 = 256 * MIB;

pub struct CodeGraph<'c> {
    checkout: &'c Checkout<'c>,
    program: Option<PathBuf>,
}

/// What we saw when the index was last updated.
#[derive(serde::Serialize, serde::Deserialize)]
struct IndexRecord {
    sources: [u8; 32],
    version: String,
    languages: Vec<String>,
    files: usize,
}

impl<'c> CodeGraph<'c> {
    pub fn open(checkout: &'c Checkout<'c>) -> Self {
        Self { checkout, program: checkout.context.find_program("codegraph") }
    }

    pub fn index_dir(&self) -> PathBuf {
        self.checkout.tree.root.join(INDEX_DIR)
    }

    fn record_path(&self) -> Option<PathBuf> {
        Some(
            self.checkout
                .workspace
                .cache_dir()?
                .join(format!("codegraph-{}.v1", self.checkout.repository.id)),
        )
    }

    /// Of the tree without the program's own files.
    fn sources(&self) -> [u8; 32] {
        let files =
            self.checkout.tree.files().iter().filter(|file| !file.path.starts_with(INDEX_DIR));
        let listing: Vec<u8> = files
            .flat_map(|file| [file.path.as_bytes(), b"\0", file.id.as_bytes()].concat())
            .collect();
        *Digest::of(listing).bytes()
    }

    pub fn health(&self) -> Health {
        let record = self.record_path().and_then(|path| cache::load::<IndexRecord>(&path));
        let database = self.index_dir().join("codegraph.db").metadata().ok();
        let (state, reason) = match &record {
            _ if self.program.is_none() => {
                (HealthState::Unsupported, Some("`codegraph` is not on PATH"))
            }
            _ if database.is_none() => (HealthState::Missing, Some("CodeGraph has no index here")),
            None => {
                (HealthState::Stale, Some("it is not known what CodeGraph's index was built from"))
            }
            Some(seen) if seen.sources != self.sources() => {
                (HealthState::Stale, Some("files have changed since CodeGraph's index was updated"))
            }
            Some(_) => (HealthState::Ready, None),
        };
        let (version, languages, files) = record
            .map_or(("unknown".into(), Vec::new(), 0), |it| (it.version, it.languages, it.files));
        let mut health = Health::new(state, &version, languages, "as CodeGraph reports it");
        health.reasons.extend(reason.map(Into::into));
        health.source_files = files;
        health.index_bytes = database.map_or(0, |found| found.len());
        health
    }

    fn program(&self) -> Result<&Path> {
        let missing = || {
            Error::new(Status::Unsupported, Code::CodegraphMissing, "`codegraph` is not on PATH")
                .hint(INSTALL_HINT)
        };
        self.program.as_deref().ok_or_else(missing)
    }

    /// Its index lies inside the repository.
    pub fn check_usable(&self) -> Result<()> {
        self.program()?;
        self.checkout.repository.require_write("CodeGraph writes its index there")?;
        if self.index_dir().is_symlink() {
            return Err(Error::invalid(
                Code::IndexIsSymlink,
                format!("{} is a symlink", self.index_dir().display()),
            )
            .hint("remove it"));
        }
        Ok(())
    }

    pub fn command_line(action: PrepareAction) -> Vec<String> {
        let line = match action {
            PrepareAction::None => "",
            PrepareAction::Init => "codegraph init --yes .",
            PrepareAction::Sync => "codegraph sync --quiet .",
            PrepareAction::Rebuild => "codegraph index --quiet .",
        };
        line.split_whitespace().map(Into::into).collect()
    }

    pub fn run(&self, action: PrepareAction) -> Result<()> {
        self.checkout.context.progress("updating CodeGraph's index");
        let line = Self::command_line(action);
        self.output(&line.iter().skip(1).map(String::as_str).collect::<Vec<_>>())?;
        let printed = self.output(&["status", "--json", "."])?;
        let status: Value =
            serde_json::from_str(&printed).map_err(|_| unexpected_output("status", &printed))?;
        let record = IndexRecord {
            sources: self.sources(),
            version: string(&status["version"]),
            languages: array(&status["languages"]).iter().map(string).collect(),
            files: status["fileCount"].as_u64().unwrap_or_default() as usize,
        };
        self.record_path().inspect(|path| cache::store(path, &record));
        Ok(())
    }

    fn output(&self, arguments: &[&str]) -> Result<String> {
        let program = self.program()?;
        let context = self.checkout.context;
        let mut command = context.command(program);
        let quiet = [
            ("DO_NOT_TRACK", "1"),
            ("CODEGRAPH_TELEMETRY", "0"),
            ("CODEGRAPH_NO_DAEMON", "1"),
            ("NO_COLOR", "1"),
        ];
        command.args(arguments).current_dir(&self.checkout.tree.root).envs(quiet);
        let output = process::run(context, command, MAX_OUTPUT_BYTES)?;
        let printed = String::from_utf8_lossy(&output.stdout);
        if output.status.success() {
            return Ok(printed.into_owned());
        }
        let said = text::one_line(&format!("{} {printed}", output.stderr_tail));
        let message = format!("`codegraph {}` failed: {}", arguments[0], text::clip(&said, 400));
        Err(Error::failed(Code::CodegraphFailed, message)
            .hint(format!("run {}", self.checkout.command("prepare --apply --rebuild"))))
    }

    /// CodeGraph takes only names, and has no outline, map or text search.
    pub fn can_answer(&self, query: &Query) -> bool {
        let path = query.text.split(':').next().unwrap_or_default();
        match query.kind {
            QueryKind::Explore => true,
            QueryKind::Outline | QueryKind::Map | QueryKind::Text => false,
            _ => !query.text.is_empty() && self.checkout.tree.file(path).is_none(),
        }
    }

    pub fn answer(&self, query: &Query) -> Result<AnswerDraft> {
        let mut draft = AnswerDraft { provider: Provider::Codegraph, ..AnswerDraft::default() };
        draft.gap("CodeGraph does not say what it could not resolve".into());
        let [command, limit] = match query.kind {
            QueryKind::Explore => {
                let prose = self.output(&["explore", "--", &query.text])?;
                let lines: Vec<_> = prose.lines().collect();
                let piece = |lines: &[&str]| Item {
                    snippet: text::clip(&lines.join("\n"), 4096).into(),
                    ..Item::new(".", "explanation")
                };
                draft.items = lines.chunks(30).map(piece).collect();
                draft.total = draft.items.len();
                return Ok(draft);
            }
            QueryKind::Symbol => ["query", "--limit=10000"],
            QueryKind::Callees => ["callees", "--limit=10000"],
            QueryKind::Impact => ["impact", "--depth=10"],
            _ => ["callers", "--limit=10000"],
        };
        let printed = self.output(&[command, limit, "--json", "--", &query.text])?;
        let Some(found) = parse_answer(command, &printed)? else {
            return Ok(AnswerDraft { suggestions: Some(Vec::new()), ..draft });
        };
        let is_named = |node: &&Value| {
            let qualified = string(&node["qualifiedName"]).replace("::", ".");
            node["kind"] != "import"
                && (node["name"] == *query.text || qualified == query.text.replace("::", "."))
        };
        if query.kind == QueryKind::Symbol {
            let nodes = array(&found).iter().map(|hit| &hit["node"]);
            draft.items = nodes.clone().filter(is_named).map(node_item).collect();
            if draft.items.is_empty() {
                draft.suggestions = Some(
                    nodes
                        .filter(|it| it["kind"] != "import")
                        .take(5)
                        .map(|it| string(&it["name"]))
                        .collect(),
                );
            }
        }
        for definition in array(&found["definitions"]) {
            draft.definitions.push(node_item(&definition["definition"]));
            let affected = array(&definition["affected"])
                .iter()
                .filter(|node| node["id"] != definition["definition"]["id"]);
            draft.items.extend(affected.map(node_item));
            if query.kind != QueryKind::Impact {
                draft.items.extend(
                    array(&definition["edges"])
                        .iter()
                        .filter_map(|edge| edge_item(query.kind, definition, edge)),
                );
            }
        }
        draft.total = draft.items.len();
        Ok(draft)
    }
}

/// `None` if nothing has the name, which CodeGraph reports in prose.
fn parse_answer(command: &str, printed: &str) -> Result<Option<Value>> {
    let Ok(found) = serde_json::from_str::<Value>(printed) else {
        let is_not_found = printed.trim().lines().count() == 1
            && printed.contains("Symbol \"")
            && printed.contains("\" not found");
        return if is_not_found { Ok(None) } else { Err(unexpected_output(command, printed)) };
    };
    let (entries, node_key) =
        if command == "query" { (&found, "node") } else { (&found["definitions"], "definition") };
    let has_node = |entry: &Value| {
        entry[node_key]["name"].is_string() && entry[node_key]["filePath"].is_string()
    };
    if !entries.as_array().is_some_and(|entries| entries.iter().all(has_node)) {
        return Err(unexpected_output(command, printed));
    }
    Ok(Some(found))
}

fn unexpected_output(command: &str, printed: &str) -> Error {
    let start = text::one_line(&text::clip(printed, 200));
    Error::failed(Code::CodegraphFailed, format!("cannot understand what `codegraph {command}` printed: `{start}`"))
        .hint("use CodeGraph 1.6.1, or set `code.graph` to `none` in .pappra/workspace.json to use the built-in engine")
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn array(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

fn node_item(node: &Value) -> Item {
    let name = string(&node["name"]);
    Item {
        line: number(&node["startLine"]),
        snippet: text::clip(&format!("{name}{}", string(&node["signature"])), 4096).into(),
        name: Some(name),
        qualified_name: node["qualifiedName"].as_str().map(Into::into),
        ..Item::new(&string(&node["filePath"]), &string(&node["kind"]))
    }
}

fn edge_item(kind: QueryKind, found: &Value, edge: &Value) -> Option<Item> {
    let is_call = edge["kind"] == "calls" || edge["kind"] == "instantiates";
    let node =
        |list: &str, end: &str| array(&found[list]).iter().find(|node| node["id"] == edge[end]);
    let (user, used) = match kind {
        QueryKind::Callees => (&found["definition"], node("callees", "target")?),
        _ => (node("callers", "source")?, &found["definition"]),
    };
    (is_call || kind == QueryKind::References).then(|| Item {
        line: number(&edge["line"]).or(number(&user["startLine"])),
        name: Some(string(&used["name"])),
        enclosing: (user["kind"] != "file").then(|| string(&user["name"])),
        ..Item::new(&string(&user["filePath"]), if is_call { "call" } else { "reference" })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_of_another_form_is_an_error_and_not_an_unknown_name() {
        assert_eq!(parse_answer("callers", "ℹ Symbol \"nope\" not found\n").unwrap(), None);
        assert!(parse_answer("query", "[]").unwrap().is_some());
        for command in ["callers", "query"] {
            for printed in [
                "",
                "Please log in",
                "null",
                "{}",
                "{\"definitions\": [",
                "[1]",
                "{\"definitions\": [{}]}",
            ] {
                assert_eq!(parse_answer(command, printed).unwrap_err().code, Code::CodegraphFailed);
            }
        }
    }
}
