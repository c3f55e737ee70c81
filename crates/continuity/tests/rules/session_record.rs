use pappra_base::Timestamp;
use pappra_continuity::{CommandOutcome, ObservedSession, SessionEnding};
use pappra_workspace::SessionState;
use pappra_workspace::activity::{Activity, CommandStatus};
use serde_json::json;

use crate::project::{DAY, Project};

impl Project {
    fn is_asked(&self, text: &str) {
        self.does(Activity::Request(text.into()));
    }

    fn edits(&self, path: &str, content: &str) {
        self.write(path, content);
        self.does(Activity::Edited(vec![path.into()]));
    }

    fn runs(&self, command: &str, exit_code: i32) {
        let status = CommandStatus::Exited(exit_code);
        self.does(Activity::Ran { command: command.into(), status, output: "error: no".into() });
    }

    fn finishes(&self) {
        self.does(Activity::Finished(Some("Done".into())));
    }

    fn hits_limit(&self) {
        self.does(Activity::Failed("Usage limit".into()));
    }

    fn observed(&self) -> Vec<ObservedSession> {
        self.tasks(|tasks| Ok(tasks.work_without_task().observed)).unwrap()
    }

    fn requests(&self) -> Vec<String> {
        self.observed().into_iter().flat_map(|session| session.requests).collect()
    }
}

#[test]
fn no_number_of_short_prompts_pushes_a_request_out() {
    let app = Project::new(&[]);
    let one = app.as_session("one");
    let requests = ["Keep the form's values", "Only on Safari, and leave the cookie's name alone"];
    requests.iter().for_each(|text| one.is_asked(text));
    for n in 0..10 {
        one.is_asked("yes, go on");
        one.is_asked(&format!("jatka {n}"));
    }
    assert_eq!(app.requests()[..2], requests);
    assert!(!app.requests().contains(&"yes, go on".into()));
    assert!(one.observed().is_empty(), "a session knows its own work");
    assert_eq!(
        one.tasks(|it| Ok(it.after_compaction().work_without_task().observed.len())).unwrap(),
        1
    );
    assert!(app.later(DAY * 8).observed().is_empty());
}

#[test]
fn the_latest_checks_and_the_failures_are_kept_with_what_changed_since() {
    let app = Project::new(&["a.js"]);
    let one = app.as_session("one");
    for (command, exit_code) in [
        ("./setup", 1),
        ("./setup", 0),
        ("grep x a.js", 1),
        ("./migrate", 2),
        ("pytest a", 0),
        ("pytest b", 1),
    ] {
        one.runs(command, exit_code);
    }
    app.write("a.js", "2");
    one.runs("npm run lint", 0);
    let commands = app.observed().remove(0).commands;
    let told: Vec<_> = commands
        .iter()
        .map(|it| (&*it.run.command, it.run.outcome, it.files_written_since))
        .collect();
    assert_eq!(
        told,
        [
            ("./migrate", CommandOutcome::Failed, Some(1)),
            ("pytest b", CommandOutcome::Failed, Some(1)),
            ("npm run lint", CommandOutcome::Passed, Some(0)),
        ]
    );
    app.remove("a.js");
    assert_eq!(app.observed()[0].commands[2].files_written_since, Some(1));
}

#[test]
fn finished_and_committed_work_is_not_told_and_the_next_request_begins_anew() {
    let app = Project::new(&["a.js"]);
    let one = app.as_session("one");
    one.is_asked("First job");
    one.edits("a.js", "2");
    one.finishes();
    assert_eq!(app.observed()[0].ending, SessionEnding::Finished);
    app.commit();
    assert!(app.observed().is_empty());

    one.is_asked("Second job");
    one.edits("a.js", "3");
    assert_eq!(app.requests(), ["Second job"]);
    assert_eq!(app.observed()[0].ending, SessionEnding::Unknown);
    app.observe("one", SessionState::Ended);
    assert_eq!(app.observed()[0].ending, SessionEnding::CutOff);
}

#[test]
fn sessions_that_only_go_on_are_one_piece_of_work_until_one_finishes_and_commits() {
    let app = Project::new(&["a.js"]);
    let [one, two, three] = ["one", "two", "three"].map(|session| app.as_session(session));
    one.is_asked("The job");
    one.edits("a.js", "2");
    one.hits_limit();
    two.is_asked("ok");
    two.finishes();
    assert_eq!(app.observed()[0].ending, SessionEnding::Failed { message: "Usage limit".into() });

    three.is_asked("go on");
    three.edits("b.js", "1");
    three.does(Activity::Interrupted);
    let [joined] = &app.observed()[..] else { panic!("{:?}", app.observed()) };
    assert_eq!(joined.requests, ["The job"]);
    assert_eq!(joined.edited_files, ["b.js", "a.js"]);
    assert_eq!(joined.ending, SessionEnding::Interrupted);

    let four = app.as_session("four");
    four.is_asked("Take over from the last session");
    four.edits("a.js", "3");
    app.commit();
    four.finishes();
    assert!(app.observed().is_empty());
}

#[test]
fn a_checkpoint_covers_what_came_before_it_on_its_own_task() {
    let app = Project::new(&["a.js"]);
    let [one, two] = ["one", "two"].map(|session| app.as_session(session));
    one.is_asked("The job");
    one.edits("a.js", "2");
    one.start("a");
    one.finishes();
    two.start("b");
    two.is_asked("Another job");
    assert!(app.glance("a").observed.is_empty());

    one.is_asked("go on");
    one.edits("b.js", "1");
    one.as_subagent("helper").save(json!({ "decisions": ["Its own"] }));
    one.hits_limit();
    let after = app.glance("a").observed.remove(0);
    assert_eq!((after.requests.len(), after.edited_files), (0, vec!["b.js".to_owned()]));
    assert_eq!(after.covered_request.as_deref(), Some("The job"));

    app.start("a");
    assert!(app.glance("a").observed.is_empty());
}

#[test]
fn a_session_takes_its_request_into_a_worktree() {
    let app = Project::new(&["a.js"]);
    app.git("worktree add -q ../tree");
    app.as_session("one").is_asked("The job");
    let tree = app.in_dir("../tree");
    tree.as_session("one").edits("a.js", "2");
    tree.as_session("one").does(Activity::Edited(vec!["../outside.md".into()]));
    assert_eq!(tree.requests(), ["The job"]);
    assert_eq!(tree.observed()[0].edited_files, ["a.js"]);
    assert!(app.observed().is_empty());
}

#[test]
fn a_trail_of_0_2_0_is_told_like_a_record() {
    let project = Project::new(&["a.js"]);
    let workspace = project.workspace();
    let request = json!({ "text": "Use DB_PASS=Tr0ub4dor-91", "at": Timestamp::now() });
    let session = json!({ "host": "claude", "session": "s", "requests": [request], "reply": null });
    let path = workspace.store().join(format!("trails/{}.json", workspace.machine.checkout_id));
    let trails = json!({ "schema": "pappra/trails/1", "sessions": [session] });
    project.write(path.to_str().unwrap(), &trails.to_string());
    assert_eq!(project.requests(), ["Use DB_PASS=[masked]"]);
}
