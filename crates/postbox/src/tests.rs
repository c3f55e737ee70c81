//! The rules of answering, notifying and travelling, on a real store.

use pappra_base::{Code, Context, Env};
use serde_json::{Value, json};

use crate::access::DeviceKind;
use crate::agent::{Agent, TaskQuestions, WriteInput};
use crate::travel::{Export, Imported, PortableQuestion};
use crate::{Actor, Cancellation, Client, Mode, Question, Reply, Resolved, Status, TaskRef};

/// One machine's store, and an agent there that works on a task.
struct Machine {
    client: Client,
    _dir: tempfile::TempDir,
}

impl Machine {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().to_str().unwrap();
        let env = Env::from_iter([("PAPPRA_DATA_HOME", home), ("PAPPRA_POSTBOX_AUTOSTART", "off")]);
        let context = Context::new(dir.path(), env);
        let task = TaskRef { task_id: "task".parse().unwrap(), objective: "Ship".into() };
        let agent = Agent::here(&context, None, Some(task)).unwrap();
        Self { client: Client::new(&context, agent).unwrap(), _dir: dir }
    }

    fn ask(&self, question: &str) -> String {
        let options = options(&["Redis", "Postgres"]);
        self.create(json!({ "question": question, "options": options })).unwrap()
    }

    fn create(&self, mut fields: Value) -> pappra_base::Result<String> {
        fields["action"] = "create".into();
        fields["ambiguity"] = "Unclear".into();
        Ok(self.client.write(WriteInput(fields))?.handle.unwrap().question_id)
    }

    fn revise(&self, id: &str, question: &str, labels: &[&str]) {
        let now = self.question(id);
        let fields = json!({
            "action": "revise",
            "questionId": id,
            "expectedRevision": now.revision,
            "expectedOwnerRevision": now.owner_revision,
            "question": question,
            "ambiguity": "Unclear",
            "options": options(labels),
        });
        self.client.write(WriteInput(fields)).unwrap();
    }

    fn answer(&self, id: &str, values: &[&str], note: &str) -> pappra_base::Result<Resolved> {
        let selected_values = values.iter().map(|it| it.to_string()).collect();
        let reply = Reply { selected_values, note: Some(note.into()), expected_revision: None };
        self.client.postbox().answer(id, reply, person())
    }

    fn question(&self, id: &str) -> Question {
        self.client.postbox().question(id).unwrap()
    }

    fn export(&self) -> Vec<PortableQuestion> {
        let exported = self.client.call(Export { task: "task".parse().unwrap() }).unwrap();
        exported.into_iter().map(|(_, question)| question).collect()
    }

    fn import(&self, questions: Vec<PortableQuestion>) -> pappra_base::Result<Imported> {
        self.client.postbox().import(&self.client.agent, "origin", questions)
    }
}

fn options(labels: &[&str]) -> Vec<Value> {
    labels.iter().map(|label| json!({ "value": label.to_lowercase(), "label": label })).collect()
}

fn person() -> Actor {
    Actor::Person { device: "Phone".into(), device_id: None }
}

#[test]
fn a_revision_that_was_not_seen_cannot_be_cancelled() {
    let machine = Machine::new();
    let id = machine.ask("Which store?");
    machine.revise(&id, "Which store to drop?", &["Redis"]);
    let cancel = |revision| {
        let cancellation = Cancellation { note: None, expected_revision: Some(revision) };
        machine.client.postbox().cancel(&id, cancellation, person())
    };
    assert_eq!(cancel(1).unwrap_err().code, Code::StaleRevision);
    assert_eq!(cancel(2).unwrap().request.status, Status::Cancelled);
}

#[test]
fn a_text_question_takes_a_note_and_no_value() {
    let machine = Machine::new();
    let with_options = json!({ "question": "Name?", "mode": "text", "options": options(&["A"]) });
    assert!(machine.create(with_options).is_err());
    assert!(machine.create(json!({ "question": "Name?" })).is_err());

    let id = machine.create(json!({ "question": "Name?", "mode": "text" })).unwrap();
    assert_eq!(machine.question(&id).mode, Mode::Text);
    assert!(machine.question(&id).to_stored().unwrap().contains(r#""mode":"single""#));
    assert!(machine.answer(&id, &[], " ").is_err());
    assert!(machine.answer(&id, &["a"], "Otter").is_err());
    let resolution = machine.answer(&id, &["other"], "Otter").unwrap().request.resolution.unwrap();
    assert_eq!((resolution.selected_values.len(), resolution.note.unwrap()), (0, "Otter".into()));
}

#[test]
fn a_revision_keeps_what_chat_suggested_unless_it_offers_the_same() {
    let machine = Machine::new();
    let id = machine.ask("Which store?");
    for label in ["Cookies", "Files"] {
        let proposed =
            json!({ "questionId": id, "ownerRevision": 1, "proposal": { "label": label } });
        machine.client.postbox().propose("", serde_json::from_value(proposed).unwrap()).unwrap();
    }
    machine.revise(&id, "Which now?", &["Redis", "Files"]);
    let options = machine.question(&id).options;
    let offered: Vec<_> = options.iter().map(|it| (&*it.label, it.provenance.is_some())).collect();
    assert_eq!(offered, [("Redis", false), ("Files", false), ("Cookies", true)]);
}

#[test]
fn history_finds_what_was_chosen_whatever_the_accents() {
    let machine = Machine::new();
    machine.answer(&machine.ask("Déployer où?"), &["redis"], "").unwrap();
    let count = |search| machine.client.postbox().history(search, None).unwrap().requests.len();
    assert_eq!(["deployer", "DÉPLOYER redis", "postgres"].map(count), [1, 1, 0]);
}

#[test]
fn a_task_lists_all_its_decisions_when_asked_to() {
    let machine = Machine::new();
    for number in 0..101 {
        machine.answer(&machine.ask(&format!("Part {number}?")), &["redis"], "").unwrap();
    }
    let count = |all| {
        machine.client.call(TaskQuestions { task: "task".parse().unwrap(), all }).unwrap().len()
    };
    assert_eq!([false, true].map(count), [100, 101]);
}

#[test]
fn browsers_of_one_make_get_names_of_their_own() {
    let machine = Machine::new();
    let admit = |_| machine.client.postbox().admit(DeviceKind::Browser, "Chrome", None).unwrap();
    assert_eq!([0; 3].map(admit).map(|it| it.device.name), ["Chrome", "Chrome (2)", "Chrome (3)"]);
}

#[test]
fn a_notice_comes_again_to_each_recipient_until_it_is_marked() {
    let machine = Machine::new();
    let postbox = machine.client.postbox();
    let first = machine.ask("One?");
    let notices = postbox.notices_for("phone").unwrap();
    assert_eq!(postbox.notices_for("phone").unwrap()[0].question_ids, [first.as_str()]);

    postbox.mark_notified("phone", &notices[0]).unwrap();
    assert!(postbox.notices_for("phone").unwrap().is_empty());
    let second = machine.ask("Two?");
    let notice = &postbox.notices_for("phone").unwrap()[0];
    assert_eq!((&notice.question_ids[..], notice.waiting), (&[second.clone()][..], 2));
    assert_eq!(postbox.notices_for("tablet").unwrap()[0].question_ids, [first, second]);
}

#[test]
fn a_pulled_answer_is_marked_and_is_taken_once() {
    let (home, away) = (Machine::new(), Machine::new());
    let id = home.ask("Which store?");
    assert_eq!(away.import(home.export()).unwrap().waiting, 1);
    assert_eq!(away.question(&id).pulled.unwrap().remote, "origin");
    away.answer(&id, &["redis"], "Cheaper").unwrap();

    assert_eq!(home.import(away.export()).unwrap().resolved, 1);
    let resolution = home.question(&id).resolution.unwrap();
    assert_eq!(resolution.selected_values, ["redis"]);
    assert_eq!(resolution.pulled_from.unwrap(), "origin");
    let again = home.import(away.export()).unwrap();
    assert_eq!((again.resolved, again.diagnostics.len()), (0, 0));
}

#[test]
fn a_pulled_answer_to_another_revision_is_not_taken() {
    let (home, away) = (Machine::new(), Machine::new());
    let (overtaken, forked) = (home.ask("Keep which?"), home.ask("Keep which too?"));
    away.import(home.export()).unwrap();
    for id in [&overtaken, &forked] {
        home.revise(id, "Drop which?", &["Redis"]);
    }
    away.answer(&overtaken, &["redis"], "").unwrap();
    away.answer(&forked, &["redis"], "").unwrap();
    // As if the other machine had made a second revision of its own.
    let mut theirs = away.export();
    theirs[1].revision = 2;

    let imported = home.import(theirs).unwrap();
    assert_eq!((imported.resolved, imported.diagnostics.len()), (0, 2));
    assert_eq!([&overtaken, &forked].map(|id| home.question(id).status), [Status::Pending; 2]);
}

#[test]
fn pulled_questions_that_break_a_rule_are_all_refused() {
    let home = Machine::new();
    home.ask("Fine?");
    home.answer(&home.ask("Which store?"), &["redis"], "").unwrap();
    for (field, value) in [
        ("selectedValues", json!(["never offered"])),
        ("isByPerson", json!(false)),
        ("question", json!(" ")),
        ("options", json!([])),
        ("revision", json!(u32::MAX)),
    ] {
        let mut questions = json!(home.export());
        questions[1][field] = value;
        let away = Machine::new();
        assert!(away.import(serde_json::from_value(questions).unwrap()).is_err(), "{field}");
        assert!(away.client.postbox().questions(None).unwrap().is_empty(), "{field}");
    }
}
