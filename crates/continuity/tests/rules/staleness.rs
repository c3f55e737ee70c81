use pappra_continuity::NoteView;
use serde_json::{Value, json};

use crate::project::Project;

const CONSOLE: &str = "class Console:
    def print(self, text):
        line = text + '!'
        return write(line, flush=True)

    def clear(self):
        return write('', flush=False)
";

fn project(notes: Value) -> Project {
    let app = Project::new(&[]);
    app.write("src/console.py", CONSOLE);
    app.write("src/other.py", "class Page:\n    def clear(self):\n        return 1\n");
    app.commit();
    let mut input = json!({ "taskId": "t", "objective": "o" });
    input.as_object_mut().unwrap().extend(notes.as_object().unwrap().clone());
    app.as_session("author").save(input);
    app
}

impl Project {
    fn change(&self, from: &str, to: &str) {
        self.write("src/console.py", &CONSOLE.replace(from, to));
    }

    fn notes(&self) -> Vec<NoteView> {
        self.glance("t").notes
    }

    /// Why each note is stale, or "".
    fn reasons(&self) -> Vec<String> {
        let reasons = |note: NoteView| note.stale_because.into_iter().map(|it| it.reason).collect();
        self.notes().into_iter().map(reasons).collect()
    }

    fn stale(&self) -> Vec<bool> {
        self.notes().iter().map(|note| note.stale).collect()
    }
}

#[test]
fn a_note_rests_on_the_most_specific_thing_that_it_names() {
    let app = project(json!({ "decisions": [
        "`Console.print` in src/console.py flushes",
        "`Console.print` flushes",
        "src/console.py:3 adds a mark",
        "src/console.py::print, of `Console`",
        "console.print() flushes",
        "Console in src/console.py is a singleton",
        "src/console.py is small",
        "src/ is flat",
    ] }));
    app.change("False", "True");
    assert_eq!(app.stale(), [false, false, false, false, false, true, true, false]);
    app.change("'!'", "'?'");
    assert_eq!(app.stale(), [true, true, true, true, true, true, true, false]);
    app.change("'!'", "(\"!\")  # loud");
    assert_eq!(app.stale(), [false; 8]);
    assert!(app.glance("t").code_drift.repositories[0].files[0].same_code);
}

#[test]
fn a_namesake_flags_nothing_and_the_author_is_told() {
    let app = project(
        json!({ "decisions": ["`Page.clear` is quick", "`clear` in src/other.py is quick"] }),
    );
    let saved = app.save(json!({ "decisions": ["`clear` is quick"] }));
    assert!(
        saved.diagnostics.iter().any(|it| it.message.contains("`clear` has several definitions"))
    );
    app.change("False", "True");
    assert_eq!(app.stale(), [false; 3]);
}

#[test]
fn a_flag_says_what_happened_and_in_which_commit() {
    let app =
        project(json!({ "decisions": ["`Console.print` flushes", "src/console.py is small"] }));
    app.change("'!'", "'?'");
    assert_eq!(
        app.reasons(),
        [
            "Console.print in src/console.py changed its body (1 of 3 lines) in uncommitted work",
            "src/console.py changed [Console.print] in uncommitted work",
        ]
    );

    app.change("text):", "text, end):");
    app.commit();
    let commit = app.glance("t").code_drift.repositories[0].current_head.unwrap().short();
    app.write("src/console.py", &CONSOLE.replace("text):", "text, end):").replace("False", "0"));
    app.commit();
    app.save(json!({}));
    let expected =
        format!("Console.print in src/console.py changed its signature (1 of 3 lines) in {commit}");
    assert_eq!(app.reasons()[0], expected);

    app.write("src/console.py", "class Console: pass");
    assert_eq!(
        app.reasons()[0],
        "Console.print in src/console.py is gone, removed in uncommitted work"
    );
}

#[test]
fn what_only_moved_is_followed_through_later_checkpoints() {
    let app = project(json!({ "decisions": ["`Console.print` in src/console.py flushes"] }));
    let place = || {
        let note = app.notes().remove(0);
        assert!(!note.stale, "{note:?}");
        format!("{} {}", note.moved_to[0].path, note.moved_to[0].symbol.clone().unwrap())
    };
    app.change("def print", "def show");
    assert_eq!(place(), "src/console.py Console.show");
    app.save(json!({}));
    app.write("src/console.py", "x = 1");
    app.write(
        "lib/terminal.py",
        &CONSOLE.replace("def print", "def show").replace("Console", "Terminal"),
    );
    assert_eq!(place(), "lib/terminal.py Terminal.show");
    app.save(json!({}));
    assert_eq!(place(), "lib/terminal.py Terminal.show");
    app.write("lib/terminal.py", "class Terminal:\n  def show(self): pass");
    assert_eq!(app.stale(), [true]);
}

#[test]
fn a_renamed_file_or_directory_is_followed() {
    let app = project(json!({ "decisions": ["src/console.py is small", "src/ is flat"] }));
    app.git("mv src lib");
    let places: Vec<_> =
        app.notes().into_iter().map(|it| (it.stale, it.moved_to[0].path.clone())).collect();
    assert_eq!(places, [(false, "lib/console.py".into()), (false, "lib/".into())]);
}

#[test]
fn nothing_is_judged_in_a_conflict_or_in_broken_syntax() {
    let app =
        project(json!({ "decisions": ["`Console.clear` is quick", "src/console.py is small"] }));
    let conflict = "<<<<<<< HEAD\nclass Console:\n=======\nclass Console(Base):\n>>>>>>> other\n";
    app.change("class Console:\n", conflict);
    let drift = app.glance("t").code_drift.repositories.remove(0);
    assert_eq!((drift.conflicted, &drift.files[0].symbols), (vec!["src/console.py".into()], &None));
    assert_eq!(app.stale(), [false, false]);

    app.change("text + '!'", "[text +");
    assert!(app.glance("t").code_drift.repositories[0].files[0].syntax_error);
    assert_eq!(app.stale(), [false, false]);
    app.as_session("author").save(json!({}));
    app.change("False", "True");
    assert_eq!(app.stale(), [true, true]);
}

#[test]
fn a_change_discredits_no_constraint_step_or_criterion() {
    let text = ["src/console.py"];
    let app = project(json!({ "constraints": text, "nextActions": text, "acceptance": text }));
    app.change("False", "True");
    app.as_session("author").save(json!({}));
    assert_eq!(app.stale(), [false; 3]);
    let despite = || {
        app.notes()
            .iter()
            .filter(|it| !it.changed_despite.is_empty())
            .map(|it| it.id.clone())
            .collect::<Vec<_>>()
    };
    assert!(matches!(&despite()[..], [only] if only.starts_with("c-")));
    app.save(json!({ "confirm": ["all"] }));
    assert_eq!(despite(), [""; 0]);
}

#[test]
fn a_confirmed_note_keeps_to_its_definition_when_lines_have_shifted() {
    let app = project(json!({ "decisions": ["src/console.py:3 adds a mark"] }));
    let shifted = format!("def a():\n  1\n  2\n{}", CONSOLE.replace("'!'", "'?'"));
    app.write("src/console.py", &shifted);
    app.save(json!({ "confirm": ["all"] }));
    app.write("src/console.py", &shifted.replace("  2", "  3"));
    assert_eq!(app.stale(), [false]);
    app.write("src/console.py", &shifted.replace("'?'", "'.'"));
    assert_eq!(app.stale(), [true]);
}

#[test]
fn a_path_is_read_from_the_authors_directory_first() {
    let app = Project::new(&["package.json", "web/package.json", "web/src/a.js"]);
    app.in_dir("web/src")
        .save(json!({ "taskId": "t", "objective": "o", "decisions": ["See package.json"] }));
    app.write("package.json", "2");
    assert_eq!(app.stale(), [false]);
    app.write("web/package.json", "2");
    assert_eq!(app.stale(), [true]);
}

#[test]
fn a_name_that_is_defined_after_the_note_is_watched_from_then_on() {
    let app = project(json!({ "decisions": ["Add `retry_once`", "Add `wait` to src/console.py"] }));
    let added = "\ndef retry_once(): return 1\ndef wait(): return 1\n";
    app.write("src/console.py", &format!("{CONSOLE}{added}"));
    app.as_session("author").save(json!({}));
    app.write("src/console.py", &format!("{}{added}", CONSOLE.replace("False", "True")));
    assert_eq!(app.stale(), [false, false]);
    app.write("src/console.py", &format!("{CONSOLE}{}", added.replace('1', "2")));
    assert_eq!(app.stale(), [true, true]);
}

#[test]
fn a_note_that_names_too_much_says_so() {
    let paths: Vec<_> = (0..40).map(|n| format!("f{n}.txt")).collect();
    let app = Project::new(&paths.iter().map(String::as_str).collect::<Vec<_>>());
    let saved =
        app.save(json!({ "taskId": "t", "objective": "o", "decisions": [paths.join(" ")] }));
    assert!(
        saved
            .diagnostics
            .iter()
            .any(|it| it.message.contains("names 40 files and definitions, and only the first 32"))
    );
}

#[test]
fn a_function_is_likelier_than_the_declaration_of_a_module_of_its_name() {
    let app = Project::new(&[]);
    app.write("src/lib.rs", "mod parse;");
    app.write("src/parse.rs", "pub fn parse() -> u8 { 1 }");
    app.commit();
    app.save(json!({ "taskId": "t", "objective": "o", "decisions": ["`parse` gives 1"] }));
    app.write("src/parse.rs", "pub fn parse() -> u8 { 2 }");
    assert_eq!(app.stale(), [true]);
}
