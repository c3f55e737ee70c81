//! A running host, and the threads that carry its lines.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use pappra_base::limits::MIB;
use pappra_base::{Context, Error, Host, IoContext, Result, Uuid, text};
use serde_json::Value;

use super::process::Family;
use super::{Ending, Heard, Launch, Models, Protocol, Run, protocol};

const LINE_BYTES: u64 = 32 * MIB;
const GREETING_WAIT: Duration = Duration::from_secs(120);
/// How long a host may take to abort when asked, and to leave once its input is closed.
const GRACE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(5);

/// A worker must not pass for the session that launched it.
const SESSION_VARIABLES: [&str; 7] = [
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "OPENCODE_SESSION_ID",
    "PI_SESSION_FILE",
    "PI_SESSION_ID",
];

/// Dropping it ends the host.
pub struct Worker {
    talk: Arc<Mutex<Talk>>,
    process: Mutex<Process>,
}

#[derive(Clone, Debug)]
pub struct Ended {
    pub ending: Ending,
    pub session: Option<String>,
    pub exit_code: Option<i32>,
    /// Whether every process of the run was seen to be gone.
    pub stopped: bool,
}

struct Talk {
    protocol: Box<dyn Protocol>,
    run: Run,
    /// Dropped to close the host's input.
    input: Option<mpsc::Sender<Value>>,
    /// Steering that came before the prompt was sent.
    early: Vec<String>,
    started: Instant,
    cancelled_at: Option<Instant>,
    output_closed: bool,
}

struct Process {
    family: Family,
    stderr: std::fs::File,
    ended: Option<Ended>,
}

impl Worker {
    pub fn start(context: &Context, host: Host, launch: Launch) -> Result<Self> {
        let program = context.find_program(host.id()).ok_or_else(|| {
            Error::unavailable("host_missing", format!("`{host}` is not on PATH"))
                .hint(format!("install {}, or choose another host", host.title()))
        })?;
        let mut protocol = protocol(host);
        let (args, variables) = protocol.invocation(context, &launch)?;
        let stderr = tempfile::tempfile().at("make a log for", &program)?;
        let mut command = context.in_dir(&launch.cwd).command(&program);
        SESSION_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        command
            .args(args)
            .envs(variables)
            .env("PWD", &launch.cwd)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        command.stderr(stderr.try_clone().at("make a log for", &program)?);
        let mut family = Family::spawn(&mut command, &launch.run_id).at("run", &program)?;
        let (stdin, stdout) = (family.leader.stdin.take(), family.leader.stdout.take());

        let (input, outgoing) = mpsc::channel::<Value>();
        _ = input.send(protocol.greeting());
        thread::spawn(move || {
            let mut stdin = stdin?;
            outgoing
                .iter()
                .try_for_each(|line| stdin.write_all(format!("{line}\n").as_bytes()).ok())
        });
        let run = Run {
            cwd: launch.cwd,
            may_write: launch.may_write,
            prompt: launch.prompt,
            ..Run::default()
        };
        let talk = Arc::new(Mutex::new(Talk {
            protocol,
            run,
            input: Some(input),
            early: Vec::new(),
            started: Instant::now(),
            cancelled_at: None,
            output_closed: false,
        }));
        let listener = talk.clone();
        thread::spawn(move || stdout.map(|stdout| listen(stdout, &listener)));
        Ok(Self { talk, process: Mutex::new(Process { family, stderr, ended: None }) })
    }

    /// Whether the request is still being worked on.
    pub fn is_live(&self) -> bool {
        lock(&self.talk).is_live()
    }

    /// Whether there was still a run to send it to.
    pub fn steer(&self, text: &str) -> bool {
        let mut talk = lock(&self.talk);
        let is_open = talk.is_live() && talk.cancelled_at.is_none();
        talk.early.extend(is_open.then(|| text.into()));
        talk.flush();
        is_open
    }

    /// Asks the host to abort, and gives whether there was still a run to abort.
    pub fn cancel(&self) -> bool {
        let talk = &mut *lock(&self.talk);
        let is_live = talk.is_live();
        if is_live && talk.cancelled_at.is_none() {
            talk.cancelled_at = Some(Instant::now());
            match talk.run.prompt.take() {
                Some(_) => talk.run.end(Ending::Aborted),
                None => talk.protocol.cancel(&mut talk.run),
            }
            talk.flush();
        }
        is_live
    }

    /// Shows progress until the run is over. Fails if the context ends first, and leaves it running.
    pub fn wait(&self, context: &Context) -> Result<()> {
        self.follow(context, |heard| {
            for heard in heard {
                if let Heard::ToolStarted { name, .. } = heard {
                    context.progress(&format!("  {}", text::clip(&text::one_line(&name), 80)));
                }
            }
        })
    }

    /// Like [`Self::wait`]. `on_heard` is called every few milliseconds, with whatever is new.
    pub fn follow(&self, context: &Context, on_heard: impl FnMut(Vec<Heard>)) -> Result<()> {
        self.wait_until(context, |_| false, on_heard)
    }

    /// Ends every process of the run, and tells how it went. The answer is the same every time.
    pub fn stop(&self) -> Ended {
        let mut process = lock(&self.process);
        if let Some(ended) = &process.ended {
            return ended.clone();
        }
        lock(&self.talk).input = None;
        let stopped = process.family.stop(GRACE);
        let exit_code =
            process.family.leader.try_wait().ok().flatten().and_then(|status| status.code());
        let talk = lock(&self.talk);
        let ending = talk.run.ending.clone().unwrap_or_else(|| {
            Ending::Unknown(format!("the host stopped without a result{}", process.complaint()))
        });
        let ended = Ended { ending, session: talk.run.session.clone(), exit_code, stopped };
        process.ended.insert(ended).clone()
    }

    fn wait_until(
        &self,
        context: &Context,
        is_enough: impl Fn(&Run) -> bool,
        mut on_heard: impl FnMut(Vec<Heard>),
    ) -> Result<()> {
        let mut exited_at = None;
        loop {
            let (heard, is_over) = {
                let mut talk = lock(&self.talk);
                let is_stuck = talk.cancelled_at.is_some_and(|at| at.elapsed() > GRACE)
                    || (talk.run.greeted.is_none() && talk.started.elapsed() > GREETING_WAIT);
                (
                    std::mem::take(&mut talk.run.heard),
                    !talk.is_live() || is_stuck || is_enough(&talk.run),
                )
            };
            on_heard(heard);
            // A child of a dead host may hold its output open.
            if lock(&self.process).family.leader_has_exited() {
                exited_at.get_or_insert_with(Instant::now);
            }
            if is_over || exited_at.is_some_and(|at| at.elapsed() > GRACE / 5) {
                return Ok(());
            }
            context.check()?;
            thread::sleep(POLL);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Starts the host and greets it, without a model call. Gives what it says of itself.
pub fn probe(context: &Context, host: Host) -> Result<Value> {
    let run_id = Uuid::random().to_string();
    let launch = Launch {
        cwd: context.cwd.clone(),
        may_write: false,
        run_id,
        session: None,
        prompt: None,
        confinement: None,
    };
    Ok(greet(context, host, launch)?.0)
}

/// Likewise without a model call, for a confined launch that has no prompt.
pub fn models(context: &Context, host: Host, launch: Launch) -> Result<Models> {
    Ok(greet(context, host, launch)?.1)
}

fn greet(context: &Context, host: Host, launch: Launch) -> Result<(Value, Models)> {
    let worker = Worker::start(context, host, launch)?;
    worker.wait_until(context, |run| run.greeted.is_some(), drop)?;
    let greeted = {
        let run = &mut lock(&worker.talk).run;
        run.greeted.take().map(|greeted| (greeted, run.models.clone()))
    };
    greeted.ok_or_else(|| {
        let why = match worker.stop().ending {
            Ending::Failed(why) | Ending::NeedsInput(why) | Ending::Unknown(why) => why,
            Ending::Answered(_) | Ending::Aborted => "it did not answer the greeting".into(),
        };
        Error::unavailable(
            "host_probe_failed",
            format!("{} does not run headless: {why}", host.title()),
        )
        .hint(format!("start `{host}` yourself, and see what it needs"))
    })
}

impl Talk {
    fn is_live(&self) -> bool {
        self.run.ending.is_none() && !self.output_closed
    }

    fn flush(&mut self) {
        if self.run.prompt.is_none() {
            for text in std::mem::take(&mut self.early) {
                self.protocol.steer(&text, &mut self.run);
            }
        }
        for line in self.run.outbox.drain(..) {
            self.input.iter().for_each(|input| _ = input.send(line.clone()));
        }
        if self.run.ending.is_some() {
            self.input = None;
        }
    }
}

impl Process {
    fn complaint(&mut self) -> String {
        let mut tail = Vec::new();
        _ = self.stderr.seek(SeekFrom::End(-400)).or_else(|_| self.stderr.seek(SeekFrom::Start(0)));
        _ = (&self.stderr).take(400).read_to_end(&mut tail);
        let tail = text::one_line(&String::from_utf8_lossy(&tail));
        if tail.is_empty() { tail } else { format!(": {tail}") }
    }
}

/// Splits on LF alone. What is not JSON, such as part of an overlong line, is skipped.
fn listen(output: impl Read, talk: &Mutex<Talk>) {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while output.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
        if let Ok(message) = serde_json::from_slice(&pappra_base::json::mend_surrogates(&line)) {
            let talk = &mut *lock(talk);
            talk.protocol.hear(&message, &mut talk.run);
            talk.flush();
        }
        line.clear();
    }
    lock(talk).output_closed = true;
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
