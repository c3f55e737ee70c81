use pappra_continuity::Selection;
use pappra_workspace::SessionState;
use serde_json::json;

use crate::project::{DAY, Project, id};

/// The task that a checkpoint with no task id goes to, or the code of its refusal.
fn lands_on(caller: &Project) -> String {
    match caller.checkpoint(json!({})) {
        Ok(saved) => saved.checkpoint.task_id.to_string(),
        Err(refusal) => refusal.code.to_string(),
    }
}

#[test]
fn two_sessions_in_one_checkout_keep_their_own_tasks() {
    let app = Project::new(&[]);
    let [one, two, three] = ["one", "two", "three"].map(|session| app.as_session(session));
    one.start("a");
    two.start("b");
    app.git("switch -qc feature");
    assert_eq!(
        [&one, &two, &three, &app].map(lands_on),
        ["a", "b", "task_ambiguous", "task_ambiguous"]
    );
    let refusal = app.checkpoint(json!({})).unwrap_err();
    assert_eq!(refusal.message, "name the task; it could be b (Finish it), a (Finish it)");

    three.resume("a");
    assert_eq!(lands_on(&three), "a");
    two.tasks(|tasks| tasks.close(None)).unwrap();
    assert_eq!([&two, &app].map(lands_on), ["task_ambiguous", "a"]);
}

#[test]
fn a_task_stops_being_a_candidate_when_its_session_ends_or_one_is_chosen() {
    let app = Project::new(&[]);
    app.as_session("one").start("a");
    app.as_session("two").start("b");
    app.observe("one", SessionState::Ended);
    assert_eq!(lands_on(&app), "b");
    app.tasks(|tasks| tasks.use_task(&id("a"))).unwrap();
    assert_eq!([&app, &app.as_session("two")].map(lands_on), ["a", "b"]);
}

#[test]
fn a_session_that_was_not_seen_to_end_holds_its_task_for_a_day() {
    let app = Project::new(&[]);
    app.as_session("one").start("a");
    app.as_session("two").start("b");
    assert_eq!(lands_on(&app.later(DAY / 2)), "task_ambiguous");
    assert_eq!(lands_on(&app.later(DAY * 2)), "b");
}

#[test]
fn each_branch_has_a_default_which_a_new_branch_inherits() {
    let app = Project::new(&[]);
    app.start("a");
    app.git("switch -qc other");
    app.start("b");
    app.git("switch -q main");
    app.git("switch -qc third");
    assert_eq!(lands_on(&app), "a");
    app.git("switch -q other");
    assert_eq!(lands_on(&app), "b");
}

#[test]
fn a_default_follows_a_rename_and_a_start_point_and_ends_with_the_branch() {
    let app = Project::new(&[]);
    for task in ["a", "b"] {
        app.git(&format!("switch -qc {task} main"));
        app.start(task);
    }
    app.git("switch -qc from-a a");
    assert_eq!(lands_on(&app), "a");
    app.git("switch -q b");
    app.git("branch -m renamed");
    assert_eq!(lands_on(&app), "b");
    app.git("branch -qD a");
    app.commit();
    app.git("switch -qc a");
    assert_eq!(lands_on(&app), "b");
    app.start("c");
    app.git("branch -m was-a");
    app.commit();
    app.git("switch -qc a");
    app.start("d");
    app.git("switch -q was-a");
    assert_eq!(lands_on(&app), "c");
}

#[test]
fn a_new_worktree_takes_the_only_recent_task_and_is_else_shown_the_candidates() {
    let app = Project::new(&[]);
    app.git("worktree add -q ../tree");
    let selected =
        |caller: &Project| match caller.in_dir("../tree").tasks(|it| it.select()).unwrap() {
            Selection::Active(task) => format!("active: {task}"),
            Selection::Candidates(tasks) => format!("{} candidates", tasks.len()),
        };
    app.start("a");
    assert_eq!(selected(&app), "active: a");
    app.later(DAY * 5).start("b");
    assert_eq!(selected(&app.later(DAY * 6)), "2 candidates");
    assert_eq!(selected(&app.later(DAY * 8)), "active: b");
}

#[test]
fn a_copy_of_a_linked_worktree_has_its_own_default() {
    let app = Project::new(&[]);
    app.git("worktree add -q ../first");
    let [first, copy] = ["../first", "../copy"].map(|dir| app.in_dir(dir));
    first.start("a");
    first.copy_to("../copy");
    copy.start("b");
    first.git("clean -qfdx");
    assert_eq!([&first, &copy].map(lands_on), ["a", "b"]);
}

#[test]
fn ids_that_differ_only_in_case_get_directories_that_differ_in_more() {
    let app = Project::new(&[]);
    let ids = ["Fix", "fix", "FIX"];
    let saved = ids.map(|task| app.save(json!({ "taskId": task, "objective": task })));
    let [a, b, c] = saved.map(|saved| saved.latest_path.to_string_lossy().to_lowercase());
    assert!(a != b && b != c && a != c);
    assert_eq!(ids.map(|task| app.glance(task).objective), ids);
    assert_eq!(app.tasks(|tasks| tasks.list(true, 9)).unwrap().total, 3);
}
