//! The rules of claims, admission, results and `collab run`, on a real directory.
#![cfg(unix)]

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use pappra_base::json::Record;
use pappra_base::{Caller, Code, Context, Digest, Env, Error, Result, Timestamp, real_path};
use pappra_collab::{Attempt, Card, Delegation, Finish, Fixture, Goal, Outcome, Token};
use serde_json::{Value, json};

const MINUTE: Duration = Duration::from_secs(60);
const START: i64 = 1_800_000_000_000;

struct Scratch {
    root: PathBuf,
    context: Context,
    _dir: tempfile::TempDir,
}

fn with(mut base: Value, fields: Value) -> Value {
    for (key, value) in fields.as_object().unwrap() {
        base[key] = value.clone();
    }
    base
}

impl Scratch {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = real_path(dir.path()).unwrap();
        for name in ["domain", "src"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let context = Context::new(&root, Env::default()).at(Timestamp::from_millis(START));
        Self { root, context, _dir: dir }
    }

    fn after(&self, time: Duration) -> Context {
        self.context.at(self.context.now() + time)
    }

    fn assignee(&self) -> Value {
        json!({ "agent_id": "w", "session_id": "s", "harness": "h", "surface": "t", "configuration_id": "c", "cwd": self.root })
    }

    fn prepare(&self, fields: Value) -> Result<Attempt> {
        let goal = json!({
            "schema": Goal::SCHEMA, "task_id": "t", "subtask_id": "s", "attempt": 1, "phase": "fix",
            "objective": "Fix", "acceptance": ["Fixed"], "prompt": "Fix it",
            "coordinator": { "agent_id": "lead", "session_id": "l", "harness": "h", "owner_epoch": 1 },
            "assignee": self.assignee(),
            "resources": [{ "path": self.root.join("src"), "access": "write" }],
            "required": { "skills": [], "tools": ["edit"] },
        });
        let goal = Goal::from_value(with(goal, fields), "the goal")?;
        let prepared = pappra_collab::prepare(&self.context, goal, "domain".as_ref())?.prepared;
        Attempt::open(&self.context, &prepared.file())
    }

    fn card(&self, fields: Value) -> Card {
        let rest = json!({
            "schema": Card::SCHEMA, "observed_at": self.context.now(), "evidence_level": "runtime", "skills": [],
            "tools": [{ "id": "edit", "state": "callable", "evidence_ref": "session:s" }],
        });
        Card::from_value(with(with(self.assignee(), rest), fields), "the card").unwrap()
    }

    fn admit(&self, attempt: &Attempt) -> Token {
        attempt.admit(&self.context, &self.card(json!({}))).unwrap().token
    }

    fn launch(&self, fields: Value) -> Attempt {
        let attempt = self.prepare(fields).unwrap();
        attempt.reserve(&self.context, &self.admit(&attempt)).unwrap();
        attempt
    }

    fn claims(&self) -> Vec<pappra_collab::Claim> {
        pappra_collab::claims(&self.root.join("domain")).unwrap()
    }

    fn delegation(&self) -> Delegation {
        Delegation {
            request: "Fix it".into(),
            prompt: "Fix it".into(),
            from: Caller::default(),
            to: "h".parse().unwrap(),
            task: None,
            root: self.root.clone(),
            writable: vec![self.root.join("src")],
        }
    }
}

fn failure<T>(result: Result<T>) -> Error {
    result.err().expect("it should fail")
}

#[test]
fn claims_clash_by_real_path_unless_both_read_and_a_goal_cannot_change() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink("src", scratch.root.join("alias")).unwrap();
    let claim = |task: &str, path: &str, access: &str| {
        let resources = json!([{ "path": scratch.root.join(path), "access": access }]);
        scratch
            .prepare(json!({ "task_id": task, "resources": resources }))
            .map(|it| it.prepared.file())
    };
    let first = claim("a", "src", "read").unwrap();
    assert_eq!(claim("a", "src", "read").unwrap(), first);
    assert_eq!(failure(claim("a", "src", "write")).code, Code::GoalChanged);
    assert_eq!(failure(claim("c", "alias/new.js", "write")).code, Code::ResourceConflict);
    claim("d", "src2", "write").unwrap();
    let second = claim("b", "src/a.js", "read").unwrap();
    for file in [first, second] {
        assert_eq!(pappra_collab::release(&scratch.context, &file).unwrap().released.len(), 1);
    }
    claim("c", "alias/new.js", "write").unwrap();
}

#[test]
fn admission_names_the_check_that_failed() {
    let scratch = Scratch::new();
    let attempt = scratch.prepare(json!({})).unwrap();
    let minutes = |offset: i64| Timestamp::from_millis(START + offset * 60_000);
    let evidence =
        json!([{ "ref": attempt.prepared.prompt_path, "digest": Digest::of("another") }]);
    for (fields, check) in [
        (json!({ "session_id": "other" }), "`session_id`"),
        (json!({ "cwd": scratch.root.join("src") }), "`cwd`"),
        (json!({ "evidence_level": "declared" }), "`evidence_level`"),
        (json!({ "evidence_level": "hearsay" }), "`evidence_level`"),
        (json!({ "observed_at": minutes(-31) }), "30 minutes"),
        (json!({ "observed_at": minutes(2) }), "future"),
        (json!({ "evidence_records": evidence }), "has changed"),
        (json!({ "tools": [] }), "tool `edit` is missing"),
        (json!({ "tools": [{ "id": "edit", "state": "listed" }] }), "not callable"),
        (json!({ "tools": [{ "id": "edit", "state": "callable" }] }), "no evidence"),
    ] {
        let message = failure(attempt.admit(&scratch.context, &scratch.card(fields))).message;
        assert!(message.contains(check), "{message}");
    }
    attempt.admit(&scratch.context, &scratch.card(json!({ "observed_at": minutes(-30) }))).unwrap();
}

#[test]
fn a_required_skill_is_admitted_only_with_the_files_that_the_goal_names() {
    let scratch = Scratch::new();
    let page = scratch.root.join("src/SKILL.md");
    fs::write(&page, "Review").unwrap();
    let digest = Digest::of(json!([["SKILL.md", Digest::of("Review")]]).to_string());
    let required = json!({ "skills": [{ "id": "review", "bundle_digest": digest }], "tools": [] });
    let attempt = scratch.prepare(json!({ "required": required })).unwrap();
    let skill = json!({ "id": "review", "state": "verified", "evidence_ref": page, "path": page, "bundle_digest": digest });
    let card = scratch.card(json!({ "skills": [skill] }));
    attempt.admit(&scratch.context, &card).unwrap();
    fs::write(&page, "Edited").unwrap();
    assert!(failure(attempt.admit(&scratch.context, &card)).message.contains("`bundle_digest`"));
}

#[test]
fn only_the_latest_token_launches_once_and_within_five_minutes() {
    let scratch = Scratch::new();
    let attempt = scratch.prepare(json!({})).unwrap();
    let replaced = scratch.admit(&attempt);
    let token = scratch.admit(&attempt);
    let refusal = |context: &Context, token| failure(attempt.reserve(context, token)).message;
    assert!(refusal(&scratch.context, &replaced).contains("replaced"));
    assert!(refusal(&scratch.after(6 * MINUTE), &token).contains("five minutes"));
    attempt.reserve(&scratch.after(5 * MINUTE), &token).unwrap();
    assert!(refusal(&scratch.context, &token).contains("already used"));
}

#[test]
fn an_edited_prompt_is_not_launched() {
    let scratch = Scratch::new();
    let attempt = scratch.prepare(json!({})).unwrap();
    let token = scratch.admit(&attempt);
    fs::write(&attempt.prepared.prompt_path, "Something else").unwrap();
    assert_eq!(failure(attempt.reserve(&scratch.context, &token)).code, Code::PreparedChanged);
}

#[test]
fn an_attempt_has_one_result_and_one_report_and_is_retried_as_the_next() {
    let scratch = Scratch::new();
    let attempt = scratch.launch(json!({}));
    let completed = Finish::new(Outcome::Completed, None);
    let finish = attempt.settle(&scratch.context, Finish::new(Outcome::Failed, None)).unwrap();
    assert_eq!(attempt.settle(&scratch.context, completed.clone()).unwrap(), finish);
    let reports =
        [&completed, &finish, &finish].map(|it| attempt.report(&scratch.context, it).unwrap());
    assert_eq!(
        reports.map(|it| (it.ok, it.duplicate)),
        [(false, false), (true, false), (true, true)]
    );
    assert_eq!(
        failure(attempt.admit(&scratch.context, &scratch.card(json!({})))).code,
        Code::AttemptStage
    );
    scratch.launch(json!({ "attempt": 2 }));
}

#[test]
fn a_result_that_cannot_be_saved_is_unknown() {
    let scratch = Scratch::new();
    let attempt = scratch.launch(json!({}));
    fs::remove_dir(attempt.prepared.evidence_dir()).unwrap();
    let finish = attempt.settle(&scratch.context, Finish::new(Outcome::Completed, None));
    assert_eq!(finish.unwrap().status, Outcome::Unknown);
}

#[test]
fn a_run_answers_each_line_and_accepts_only_the_real_status() {
    let scratch = Scratch::new();
    let command = |action: &str, id: &str, fields| {
        let base = json!({ "schema": "pappra/collaboration-command/1", "action": action, "request_id": id });
        with(base, fields).to_string()
    };
    let lines = [
        "junk".into(),
        command("query", "", json!({})),
        command("query", "1", json!({})),
        command("query", "1", json!({})),
        command("steer", "2", json!({ "text": "Mind the cookie" })),
        command("cancel", "3", json!({})),
        command("finish", "4", json!({ "status": "failed" })),
        command("cancel", "5", json!({})),
        command("finish", "6", json!({ "status": "completed" })),
    ];
    let mut events = Vec::new();
    let mut emit = |event| {
        let event = json!(event);
        events.push(json!([
            event["sequence"],
            event["request_id"],
            event["kind"],
            event["status"]
        ]));
    };
    let lines = lines.into_iter().map(|line| Ok(line.into_bytes()));
    let report = pappra_collab::drive(
        &scratch.context,
        &scratch.launch(json!({})),
        &Fixture,
        lines,
        &mut emit,
    );
    assert_eq!(report.unwrap().classification, Some(Outcome::Completed));
    let expected = json!([
        [1, null, "started", "started"],
        [2, null, "refused", "invalid"],
        [3, null, "refused", "invalid"],
        [4, "1", "query", "disposed"],
        [5, "1", "refused", "duplicate_request"],
        [6, "2", "refused", "conflict"],
        [7, "3", "cancel", "cancel-requested"],
        [8, "4", "refused", "conflict"],
        [9, "5", "cancel", "cancel-intent-failed"],
        [10, "6", "finished", "finished"],
    ]);
    assert_eq!(json!(events), expected);
}

#[test]
fn a_delegation_gives_up_its_claims_whether_its_worker_ends_or_never_starts() {
    let scratch = Scratch::new();
    let claim = || scratch.delegation().claim(&scratch.context, &scratch.root.join("domain"));
    let claimed = claim().unwrap();
    assert_eq!(failure(claim()).code, Code::ResourceConflict);
    assert_eq!(claimed.run(&scratch.context, |_| Ok(Fixture)).unwrap().status, Outcome::Completed);

    let no_start = |_: &Attempt| Err::<Fixture, _>(Error::failed(Code::IoFailed, "cannot run it"));
    assert_eq!(failure(claim().unwrap().run(&scratch.context, no_start)).code, Code::IoFailed);
    let too_late = scratch.context.within(Duration::ZERO);
    assert_eq!(
        failure(claim().unwrap().run(&too_late, |_| Ok(Fixture))).code,
        Code::DeadlinePassed
    );
    assert!(scratch.claims().is_empty());
}

#[test]
fn a_claim_is_abandoned_only_once_the_process_that_ran_it_has_let_go() {
    let scratch = Scratch::new();
    let elsewhere = json!([{ "path": scratch.root.join("docs"), "access": "write" }]);
    scratch.prepare(json!({ "resources": elsewhere })).unwrap();
    let claimed =
        scratch.delegation().claim(&scratch.context, &scratch.root.join("domain")).unwrap();
    let abandoned = || scratch.claims().iter().map(|it| it.is_abandoned()).collect::<Vec<_>>();
    assert_eq!(abandoned(), [false, false]);
    drop(claimed);
    assert_eq!(abandoned(), [false, true]);
}
