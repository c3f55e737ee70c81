use pappra_continuity::WorkFile;

use crate::project::Project;

fn paths(files: &[WorkFile]) -> Vec<&str> {
    files.iter().map(|file| file.path.as_str()).collect()
}

#[test]
fn work_so_far_spans_checkpoints_and_leaves_out_what_the_trunk_brought() {
    let app = Project::new(&["a.js", "lib/b.js"]);
    app.git("switch -qc feature");
    app.start("a");
    app.write("lib/b.js", "2");
    app.write("new/c.js", "2");
    app.commit();
    app.git("switch -q main");
    app.write("theirs.js", "2");
    app.commit();
    app.git("rebase -q main feature");
    app.write("a.js", "2");
    app.start("a");
    let work = app.glance("a").work_so_far;
    assert_eq!((work.commit_count, paths(&work.committed)), (1, vec!["lib/b.js", "new/c.js"]));
    assert_eq!(paths(&work.uncommitted), ["a.js"]);
}

#[test]
fn discarded_work_is_named_also_after_a_further_checkpoint() {
    let app = Project::new(&["a.js", "b.js"]);
    let lost = || app.glance("a").lost_work.map(|it| (it.revision, it.files));
    ["a.js", "b.js", "new.js"].iter().for_each(|path| app.write(path, "2"));
    app.start("a");
    app.git("checkout -q b.js");
    assert_eq!(lost(), None, "reverting one file is part of the work");
    app.git("checkout -q .");
    app.git("clean -qfd");
    let all = Some((1, ["a.js", "b.js", "new.js"].map(String::from).into()));
    assert_eq!(lost(), all);
    app.start("a");
    app.write("other.js", "2");
    app.start("a");
    assert_eq!(lost(), all);
    app.commit();
    assert_eq!(lost(), None);
}

#[test]
fn work_that_is_committed_on_a_branch_that_is_not_checked_out_is_not_lost() {
    let app = Project::new(&["a.js"]);
    app.git("switch -qc feature");
    app.write("a.js", "2");
    app.start("a");
    app.commit();
    app.git("switch -q main");
    assert!(app.glance("a").lost_work.is_none());
}
