use std::fs;
use std::path::PathBuf;

use pappra_code::{HealthState, PrepareAction, PrepareRequest, Provider, StatusRequest};
use proptest::prelude::*;
use serde_json::json;

use crate::{Repo, places};

const SHOP: &str = "--- a.py\ndef one(): ...\ndef two(): ...\n--- b.py\nfrom a import *\none()";

impl Repo {
    fn segments(&self) -> Vec<PathBuf> {
        let (context, workspace) = self.open();
        let dir =
            pappra_code::status(&context, &workspace, StatusRequest::default()).unwrap().index_path;
        let paths = fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|it| it == "facts")).collect()
    }

    fn prepare(&self) -> PrepareAction {
        let (context, workspace) = self.open();
        let prepared = pappra_code::prepare(
            &context,
            &workspace,
            PrepareRequest { apply: true, ..Default::default() },
        )
        .unwrap();
        assert_eq!(prepared.health.state, HealthState::Ready);
        prepared.plan.action
    }
}

#[test]
fn an_edit_of_the_same_size_and_time_is_seen() {
    let repo = Repo::new(SHOP);
    let path = repo.root.join("b.py");
    let modified = path.metadata().unwrap().modified().unwrap();
    for name in ["one", "two", "one", "two"] {
        repo.write("b.py", format!("from a import *\n{name}()\n"));
        fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
        assert_eq!(places(&repo.ask("callers", name).items), ["b.py:2"]);
    }
}

#[test]
fn manual_mode_writes_nothing_and_says_when_the_index_is_behind() {
    let repo = Repo::new(SHOP);
    repo.set_prepare("manual");
    let ask = || repo.request(json!({ "kind": "callers", "query": "one" }));
    let first = ask();
    assert_eq!(
        (first.health.state, first.result.provider, first.result.total),
        (HealthState::Missing, Provider::Structure, 1)
    );
    assert_eq!(
        (repo.ask("outline", "a.py").total, repo.ask("text", "ONE(").total, repo.segments().len()),
        (2, 2, 0)
    );

    assert_eq!((repo.prepare(), repo.prepare()), (PrepareAction::Init, PrepareAction::None));
    let stored = repo.segments();
    repo.write("c.py", "import a\na.one()");
    let behind = ask();
    assert_eq!(
        (behind.health.state, behind.result.total, repo.segments()),
        (HealthState::Stale, 2, stored)
    );
    assert!(behind.result.reasons[0].starts_with("the index is behind by 1 file"));
}

#[test]
fn a_damaged_index_answers_rightly_and_mends_itself() {
    let damages: [fn(&mut Vec<u8>); 5] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(bytes.len() - 3),
        |bytes| bytes[..24].fill(0xff),
        |bytes| bytes[30] ^= 1,
        |bytes| *bytes.last_mut().unwrap() ^= 1,
    ];
    for damage in damages {
        let repo = Repo::new(SHOP);
        repo.prepare();
        let path = repo.segments().remove(0);
        let mut bytes = fs::read(&path).unwrap();
        damage(&mut bytes);
        fs::write(&path, &bytes).unwrap();
        for _ in 0..2 {
            assert_eq!(places(&repo.ask("callers", "one").items), ["b.py:2"]);
        }
        assert_eq!(repo.prepare(), PrepareAction::None);
        assert!(repo.segments().iter().all(|path| fs::read(path).unwrap() != bytes));
    }
}

#[test]
fn many_edits_leave_few_files() {
    let repo = Repo::new(SHOP);
    for round in 1..40 {
        repo.write("c.py", "import a\n".to_owned() + &"a.two()\n".repeat(round));
        assert_eq!(repo.ask("callers", "two").total, round);
    }
    assert!(repo.segments().len() <= 13);
}

const PATHS: [&str; 7] = ["a.py", "b.py", "a/__init__.py", "a.ts", "b.ts", "a/index.ts", "c.ts"];
/// Several have one size, and several change what an untouched file means.
const PYTHON: [&str; 7] = [
    "def run(): ...",
    "def ran(): ...",
    "from a import *\nrun()",
    "from b import run\nrun()",
    "class A:\n  def run(self): ...\nrun = A()",
    "import a\nclass B(a.A):\n  def go(self): self.run()",
    "def broken(:\nrun(",
];
const SCRIPT: [&str; 7] = [
    "export function run() {}",
    "export function ran() {}",
    "export * from './a'",
    "export { ran as run } from './b'",
    "import { run } from './a'\nexport const go = () => run()",
    "import * as b from './b'\nb.run()",
    "function broken( {\nrun(",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, failure_persistence: None, ..Default::default() })]

    /// A content of 7 deletes the file, and 8 moves it.
    #[test]
    fn any_edits_give_the_answers_of_a_fresh_build(edits in prop::collection::vec((0..PATHS.len(), 0..9usize), 1..20)) {
        let answers = |repo: &Repo| {
            [("symbol", "run"), ("references", "run"), ("callers", "ran"), ("impact", "run"), ("map", "")].map(|(kind, query)| {
                let answer = repo.ask(kind, query);
                (answer.items, answer.possible, answer.suggestions, answer.reasons)
            })
        };
        let edited = Repo::new("");
        for (file, content) in edits {
            let path = edited.root.join(PATHS[file]);
            match content {
                7 => _ = fs::remove_file(path),
                8 => _ = fs::rename(path, edited.root.join(PATHS[(file + 1) % PATHS.len()])),
                _ => edited.write(PATHS[file], if file < 3 { PYTHON[content] } else { SCRIPT[content] }),
            }
            let fresh = Repo::new("");
            for path in PATHS {
                fs::read(edited.root.join(path)).into_iter().for_each(|bytes| fresh.write(path, bytes));
            }
            prop_assert_eq!(answers(&edited), answers(&fresh));
        }
    }
}
