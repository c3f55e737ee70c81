//! Whether the assignee can do the work, and the one-time token that allows its launch.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pappra_base::json::Record;
use pappra_base::limits::MIB;
use pappra_base::{Code, Context, Digest, Error, Result, Timestamp, Uuid, files, real_path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attempt::edited;
use crate::prepare::{ASSIGNMENT, PROMPT};
use crate::state::{Admission, AttemptState, Namespace, Stage};
use crate::{Attempt, Goal, Preparation};

const CARD_AGE: Duration = Duration::from_secs(30 * 60);
const TOKEN_AGE: Duration = Duration::from_secs(5 * 60);
/// How far ahead of ours the clock that dated a card may be.
const CLOCK_SKEW: Duration = Duration::from_secs(60);

/// What a host was seen to be able to do. Unknown keys are allowed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CapabilityCard")]
pub struct Card {
    pub agent_id: String,
    pub session_id: String,
    pub harness: String,
    pub surface: String,
    pub configuration_id: String,
    pub cwd: PathBuf,
    pub observed_at: Timestamp,
    pub evidence_level: EvidenceLevel,
    pub skills: Vec<CardEntry>,
    pub tools: Vec<CardEntry>,
    #[serde(default)]
    pub evidence_records: Vec<EvidenceRecord>,
}

impl Record for Card {
    const SCHEMA: &'static str = "harness-collab/capabilities/1";
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EvidenceLevel {
    /// Seen on the running host.
    Runtime,
    #[serde(other)]
    Declared,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "CardEntryState")]
pub enum EntryState {
    Callable,
    Verified,
    #[default]
    #[serde(other)]
    Unknown,
}

/// A skill or a tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CardEntry {
    pub id: String,
    pub state: EntryState,
    /// An existing file, or `session:<session_id>`.
    pub evidence_ref: Option<String>,
    /// A skill's directory, or the SKILL.md in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle_digest: Option<Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EvidenceRecord {
    #[serde(rename = "ref")]
    pub path: PathBuf,
    pub digest: Digest,
}

/// Opaque. Only a digest of it is stored, and it allows one launch within five minutes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "LaunchToken")]
pub struct Token {
    prepared_file: PathBuf,
    secret: Uuid,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CollaborationAdmitted")]
pub struct Admitted {
    #[serde(flatten)]
    pub preparation: Preparation,
    pub admission: AdmissionSummary,
    pub token: Token,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AdmissionVerdict")]
pub struct AdmissionSummary {
    pub admitted_at: Timestamp,
    pub namespace: Namespace,
}

impl Attempt {
    /// A second admission outdates the first one's token.
    pub fn admit(&self, context: &Context, card: &Card) -> Result<Admitted> {
        let now = context.now();
        if let Err(check) = check_card(card, &self.goal, now) {
            return Err(Error::conflict(
                Code::CapabilityPreflightNotReady,
                format!("the capability card fails a check: {check}"),
            )
            .hint("probe the host again for a fresh card, or change the goal"));
        }
        let token = Token { prepared_file: self.prepared.file(), secret: Uuid::random() };
        let namespace = self.namespace();
        self.update(context, |state| {
            state.expect(Stage::Admitted).or_else(|_| state.expect(Stage::Prepared))?;
            state.stage = Stage::Admitted;
            state.admission = Some(Admission {
                token_digest: token.digest(),
                at: now,
                namespace: namespace.clone(),
            });
            Ok(())
        })?;
        Ok(Admitted {
            preparation: self.preparation(),
            admission: AdmissionSummary { admitted_at: now, namespace },
            token,
        })
    }

    /// Spends the token. After this the worker may be started, once.
    pub fn reserve(&self, context: &Context, token: &Token) -> Result<()> {
        self.update(context, |state| {
            self.check_token(state, token, context.now())?;
            if state.stage != Stage::Admitted {
                return Err(refused("it was already used"));
            }
            for (name, digest) in [
                (ASSIGNMENT, self.prepared.assignment_digest),
                (PROMPT, self.prepared.prompt_digest),
            ] {
                if self.dir.read(name)?.map(Digest::of) != Some(digest) {
                    return Err(edited(&self.dir.path().join(name)));
                }
            }
            let held = crate::claims(self.domain.path())?;
            if !self.prepared.claim_ids.iter().all(|id| held.iter().any(|claim| claim.id == *id)) {
                return Err(refused("the attempt no longer holds its claims"));
            }
            state.stage = Stage::Launched;
            Ok(())
        })
    }

    /// Whether this token was spent on this attempt, and its worker has not yet finished.
    pub fn check_reserved(&self, context: &Context, token: &Token) -> Result<()> {
        let state = self.state()?;
        state.expect(Stage::Launched)?;
        self.check_token(&state, token, context.now())
    }

    fn check_token(&self, state: &AttemptState, token: &Token, now: Timestamp) -> Result<()> {
        match state.admission.as_ref().filter(|it| it.token_digest == token.digest()) {
            None => Err(refused("it was not issued for this attempt, or a later one replaced it")),
            Some(admission) if now.since(admission.at) > TOKEN_AGE => {
                Err(refused("it is more than five minutes old"))
            }
            Some(admission) if admission.namespace != self.namespace() => {
                Err(crate::pinned::swapped(self.task.path()))
            }
            Some(_) => Ok(()),
        }
    }
}

impl Token {
    fn digest(&self) -> Digest {
        Digest::of(self.secret.to_string())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenSubject {
    task_root: PathBuf,
    assignment_digest: Digest,
    subtask_id: String,
    attempt: u32,
}

/// Whether the token is fresh and belongs to that open attempt. A controller asks while it starts.
pub fn is_valid(context: &Context, token: &Token, subject: &TokenSubject) -> bool {
    let Ok(attempt) = Attempt::open(context, &token.prepared_file) else { return false };
    let Ok(state) = attempt.state() else { return false };
    let prepared = &attempt.prepared;
    prepared.task_root == subject.task_root
        && prepared.assignment_digest == subject.assignment_digest
        && prepared.subtask_id == subject.subtask_id
        && prepared.attempt == subject.attempt
        && state.stage.is_open()
        && attempt.check_token(&state, token, context.now()).is_ok()
}

fn refused(why: &str) -> Error {
    Error::conflict(Code::LaunchTokenInvalid, format!("the launch token is refused: {why}"))
        .hint("admit the attempt again")
}

/// The error names the first check that the card fails.
fn check_card(card: &Card, goal: &Goal, now: Timestamp) -> Result<(), String> {
    let require = |holds: bool, check: &str| if holds { Ok(()) } else { Err(check.to_owned()) };
    let to = &goal.assignee;
    for (field, found, wanted) in [
        ("agent_id", &card.agent_id, &to.agent_id),
        ("session_id", &card.session_id, &to.session_id),
        ("harness", &card.harness, &to.harness),
        ("surface", &card.surface, &to.surface),
        ("configuration_id", &card.configuration_id, &to.configuration_id),
    ] {
        require(found == wanted, &format!("`{field}` is not the assignee's"))?;
    }
    let is_same_dir =
        real_path(&card.cwd).is_ok_and(|cwd| real_path(&to.cwd).is_ok_and(|it| it == cwd));
    require(card.cwd.is_absolute() && is_same_dir, "`cwd` is not the assignee's")?;
    require(card.evidence_level == EvidenceLevel::Runtime, "`evidence_level` is not `runtime`")?;
    require(now.since(card.observed_at) <= CARD_AGE, "`observed_at` is more than 30 minutes ago")?;
    require(card.observed_at.since(now) <= CLOCK_SKEW, "`observed_at` lies in the future")?;
    for record in &card.evidence_records {
        require(
            digest_of(&record.path) == Some(record.digest),
            &format!("the evidence {} has changed", record.path.display()),
        )?;
    }

    let usable = |kind: &str, entries: &[CardEntry], id: &str| {
        let entry =
            entries.iter().find(|it| it.id == id).ok_or(format!("the {kind} `{id}` is missing"))?;
        require(
            matches!(entry.state, EntryState::Callable | EntryState::Verified),
            &format!("the {kind} `{id}` is not callable"),
        )?;
        let evidence = entry.evidence_ref.as_deref().unwrap_or_default();
        let is_file = Path::new(evidence).is_absolute() && Path::new(evidence).is_file();
        require(
            is_file || evidence == format!("session:{}", card.session_id),
            &format!("the {kind} `{id}` has no evidence"),
        )?;
        Ok::<_, String>(entry.clone())
    };
    goal.required.tools.iter().try_for_each(|id| usable("tool", &card.tools, id).map(drop))?;
    goal.required.skills.iter().try_for_each(|wanted| {
        let skill = usable("skill", &card.skills, &wanted.id)?;
        let digests = [skill.bundle_digest, skill.path.as_deref().and_then(bundle_digest)];
        require(
            digests == [Some(wanted.bundle_digest); 2],
            &format!("the skill `{}` has another `bundle_digest`", wanted.id),
        )
    })
}

/// The digest of the compact JSON of the skill's `[relative path, digest]` pairs, sorted by path.
fn bundle_digest(path: &Path) -> Option<Digest> {
    const MAX_ENTRIES: usize = 4096;
    let root = if path.is_dir() { path } else { path.parent()? };
    let mut pending = files::names(root).ok()?;
    let mut pairs = Vec::new();
    for _ in 0..MAX_ENTRIES {
        let Some(name) = pending.pop() else {
            pairs.sort();
            return Some(Digest::of(serde_json::to_vec(&pairs).ok()?));
        };
        match root.join(&name) {
            dir if dir.is_dir() => {
                pending.extend(files::names(&dir).ok()?.iter().map(|it| format!("{name}/{it}")))
            }
            file => pairs.push((name, digest_of(&file)?)),
        }
    }
    None
}

fn digest_of(file: &Path) -> Option<Digest> {
    files::read(file, 64 * MIB).ok()?.map(Digest::of)
}
