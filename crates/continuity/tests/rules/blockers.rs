use std::time::Duration;

use pappra_continuity::CheckpointInput;
use pappra_workspace::SessionState;
use serde_json::json;

use crate::project::Project;

fn blockers(caller: &Project) -> String {
    let codes: Vec<_> = caller.glance("a").blockers.iter().map(|it| it.code.to_string()).collect();
    codes.join(", ")
}

#[test]
fn only_the_last_writer_may_go_on_until_it_ends_or_the_task_is_taken() {
    let app = Project::new(&[]);
    let [one, two] = ["one", "two"].map(|session| app.as_session(session));
    app.start("a");
    assert_eq!(blockers(&app), "unknown_writer");
    app.tasks(|tasks| tasks.take(None)).unwrap();
    assert_eq!(blockers(&app), "");

    one.save(json!({}));
    assert_eq!([&one, &two, &app].map(blockers), ["", "writer_mismatch", "writer_not_confirmed"]);
    app.observe("one", SessionState::Idle);
    assert_eq!(blockers(&two), "writer_mismatch");
    app.observe("one", SessionState::Ended);
    assert_eq!(blockers(&two), "");
    assert_eq!(two.save(json!({})).checkpoint.took_over_from, None);

    let back = one.later(Duration::from_secs(1)).save(json!({}));
    assert_eq!(back.checkpoint.took_over_from.unwrap().session.as_deref(), Some("two"));
    assert_eq!(blockers(&two), "writer_mismatch", "it wrote after it was seen to end");
    two.tasks(|tasks| tasks.take(None)).unwrap();
    assert_eq!([&one, &two].map(blockers), ["writer_mismatch", ""]);
}

#[test]
fn notes_that_say_nothing_of_the_work_are_partial() {
    let app = Project::new(&[]).as_session("one");
    app.save(json!({ "taskId": "a", "objective": "o", "constraints": ["c"] }));
    assert_eq!(blockers(&app), "context_partial");
    app.save(json!({ "nextActions": ["n"] }));
    assert_eq!(blockers(&app), "");
    app.save(json!({ "contextCompleteness": "partial" }));
    assert_eq!(blockers(&app), "context_partial");
}

#[test]
fn uncommitted_work_in_another_worktree_blocks_until_it_is_here() {
    let app = Project::new(&["a.js"]).as_session("one");
    app.git("worktree add -q ../tree");
    app.write("a.js", "2");
    app.start("a");
    let tree = app.in_dir("../tree");
    assert_eq!(blockers(&tree), "checkout_identity_changed");
    tree.write("a.js", "2");
    assert_eq!(blockers(&tree), "");
}

#[test]
fn a_command_that_has_ended_is_no_writer_and_only_a_sign_of_life_is_worth_a_warning() {
    let app = Project::new(&[]);
    let warns = |caller: &Project| !caller.glance("a").blockers[0].is_only_doubt;
    app.start("a");
    assert!(!warns(&app));
    let typed = CheckpointInput { ends_with_call: true, ..Default::default() };
    app.tasks(|tasks| tasks.checkpoint(typed.clone())).unwrap();
    assert_eq!(blockers(&app), "");

    app.as_session("one").tasks(|tasks| tasks.checkpoint(typed)).unwrap();
    assert!(!warns(&app), "no hook has seen it");
    app.observe("one", SessionState::Working);
    assert!(warns(&app));
    assert!(!warns(&app.later(Duration::from_secs(3600))));
}
