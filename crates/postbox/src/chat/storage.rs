//! Where a chat is kept between turns and across a restart.
//!
//! Invariant: removing a chat's directory ends it. Whoever runs it sees that, and never makes it again.

use std::path::{Path, PathBuf};

use pappra_base::files::{self, Access};
use pappra_base::json::Record;
use pappra_base::{Id, Result, limits::MIB};
use serde::{Deserialize, Serialize};

use super::{ChatSettings, Transcript};
use crate::{Owner, Profile};

const FILE: &str = "chat.json";
/// A full transcript, in which every character takes four bytes.
const FILE_BYTES: u64 = 16 * MIB;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredChat {
    pub question_id: Id,
    pub owner_revision: u32,
    /// The tree that the tools may read.
    pub root: PathBuf,
    /// Whether the question lies in an inbox on another machine.
    pub is_relayed: bool,
    /// As they were when the chat began.
    pub settings: ChatSettings,
    pub transcript: Transcript,
}

impl Record for StoredChat {
    const SCHEMA: &'static str = "pappra/chat/1";
}

impl StoredChat {
    pub fn load(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(FILE);
        files::read(&path, FILE_BYTES)?
            .map(|bytes| Self::from_bytes(&bytes, &path.display().to_string()))
            .transpose()
    }

    pub fn create(&self, dir: &Path) -> Result<()> {
        self.write(&dir.join(FILE), Access::Private)
    }

    /// Gives whether the chat still exists.
    pub fn save(&self, dir: &Path) -> bool {
        // Unlike our usual writes, this must not make the directory. A failure costs only recovery.
        let staged = tempfile::Builder::new().prefix(files::TEMP_PREFIX).tempfile_in(dir);
        if let Ok(staged) = staged {
            _ = std::fs::write(staged.path(), self.to_bytes())
                .map(|()| staged.persist(dir.join(FILE)));
        }
        dir.is_dir()
    }
}

/// One owner's chats.
pub struct ChatDirectories(PathBuf);

impl ChatDirectories {
    pub fn of(profile: &Profile, owner: &Owner) -> Self {
        Self(Self::root(profile).join(owner.file_name()))
    }

    /// Hosts are started here, because it holds no project's settings.
    pub fn root(profile: &Profile) -> PathBuf {
        profile.beside_database("chats")
    }

    pub fn dir(&self, question_id: &Id) -> PathBuf {
        self.0.join(question_id.as_str())
    }

    pub fn question_ids(&self) -> Vec<Id> {
        files::names(&self.0)
            .unwrap_or_default()
            .iter()
            .filter_map(|name| name.parse().ok())
            .collect()
    }

    /// A failure here must never keep a question from being resolved.
    pub fn forget(&self, question_id: &str) {
        if let Ok(id) = question_id.parse() {
            remove(&self.dir(&id));
            _ = std::fs::remove_dir(&self.0);
        }
    }

    pub fn forget_all(&self) {
        remove(&self.0);
    }
}

/// A running chat may put a file back between our emptying the directory and removing it.
fn remove(dir: &Path) {
    _ = (0..3).any(|_| files::remove(dir).is_ok());
}
