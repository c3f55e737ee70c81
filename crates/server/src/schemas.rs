//! What the web app's types are generated from.

use pappra_app::board::{TaskBoard, TaskStory};
use pappra_postbox::access::Admitted;
use pappra_postbox::chat::{Settings, Transcript};
use pappra_postbox::server::Health;
use pappra_postbox::{Changes, HistoryPage, Resolved};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use crate::chat::ChatAnnouncement;
use crate::devices::Devices;
use crate::inbox::{QuestionDetail, Revisions};

/// The replies that the web app reads.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Replies {
    admitted: Admitted,
    changes: Changes,
    chat: Transcript,
    chat_announcement: ChatAnnouncement,
    devices: Devices,
    health: Health,
    history: HistoryPage,
    question: QuestionDetail,
    resolved: Resolved,
    revisions: Revisions,
    settings: Settings,
    task: TaskStory,
    tasks: TaskBoard,
}

pub fn schemas() -> serde_json::Value {
    let generator = SchemaSettings::draft07().for_serialize().into_generator();
    generator.into_root_schema_for::<Replies>().into()
}
