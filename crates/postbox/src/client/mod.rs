//! An agent's client: it calls the store on this machine, or the remote inbox that its profile names.

mod notices;
mod remote;
mod wait;

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use pappra_base::{Context, Result, Timestamp};

pub use self::notices::{Network, SessionEvent};
pub use self::remote::tls_config;
pub(crate) use self::remote::{Remote, SerializedError};
pub use self::wait::{LifecycleEvent, WaitOutcome};
use crate::agent::{
    Action, Agent, Call, CallEffect, FetchQuestion, Write, WriteInput, Written, upload_galleries,
};
use crate::{Postbox, Profile, ProfileChoice, Question, rows, server};

pub struct Client {
    pub agent: Agent,
    pub(crate) context: Context,
    postbox: Postbox,
    pub(crate) remote: Option<Remote>,
}

impl Client {
    pub fn new(context: &Context, agent: Agent) -> Result<Self> {
        let profile = Profile::resolve(context, ProfileChoice::default())?;
        let remote = Remote::of(&profile)?;
        Ok(Self {
            agent,
            context: context.clone(),
            postbox: Postbox::new(profile).within(context),
            remote,
        })
    }

    pub fn profile(&self) -> &Profile {
        self.postbox.profile()
    }

    /// The store on this machine, whether or not agents use it.
    pub fn postbox(&self) -> &Postbox {
        &self.postbox
    }

    /// Fails at once if a remote inbox cannot be reached.
    pub fn without_retries(mut self) -> Self {
        self.remote.iter_mut().for_each(|remote| remote.retry_for = Duration::ZERO);
        self
    }

    /// Keeps the caller from inheriting its task's questions.
    pub fn without_task(mut self) -> Self {
        self.agent.task = None;
        self
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    pub fn call<C: Call>(&self, call: C) -> Result<C::Reply> {
        let sent_at = Timestamp::now();
        // Checked after `sent_at` is taken, so a heartbeat that passes is older than the session's end.
        if call.effect() == CallEffect::Idempotent && self.context.cancellation.is_cancelled() {
            self.context.check()?;
        }
        match &self.remote {
            Some(remote) => remote.call(&self.context, &self.agent, sent_at, &call),
            None => self.postbox.run("", &self.agent, sent_at, None, call),
        }
    }

    /// `None` if the caller can see no such question.
    pub fn find(&self, id: &str) -> Result<Option<Question>> {
        self.call(FetchQuestion { id: id.into() })
    }

    /// As a person names it: on this machine, a unique start of its id is enough.
    pub fn question(&self, id: &str) -> Result<Question> {
        match self.is_remote() {
            true => self.find(id)?.ok_or_else(|| rows::unknown(id)),
            false => self.postbox.question(id),
        }
    }

    /// Returns once the question is stored, and never waits for the person.
    pub fn write(&self, input: WriteInput) -> Result<Written> {
        let mut request = input.parse()?;
        let galleries =
            upload_galleries(&self.context, request.drafts(), |upload| self.call(upload))?;
        let icon = self.agent.icon();
        let encoded = icon.as_ref().ok().and_then(|icon| Some(BASE64.encode(icon.as_ref()?)));
        let mut written = self.call(Write { request, galleries, icon: encoded })?;
        self.agent.save_ids(&self.context);
        written.diagnostics.extend(icon.err().map(|warning| *warning));
        if !self.is_remote() && matches!(written.action, Action::Create | Action::CreateBatch) {
            let failure = server::autostart(&self.context, &self.postbox).err();
            written.diagnostics.extend(failure.map(|problem| problem.into_warning("postbox")));
        }
        Ok(written)
    }
}
