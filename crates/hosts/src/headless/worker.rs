//! A running host, and the threads that carry its lines.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use pappra_base::limits::MIB;
use pappra_base::process::{Options, Process};
use pappra_base::{Context, Error, Host, Result, Uuid, text};
use serde_json::Value;

use super::{Ending, Heard, Launch, Models, Protocol, RUN_VARIABLE, Run, protocol};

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
    ended: OnceLock<Ended>,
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

impl Worker {
    pub fn start(context: &Context, host: Host, launch: Launch) -> Result<Self> {
        let program = context.find_program(host.id()).ok_or_else(|| {
            Error::unavailable("host_missing", format!("`{host}` is not on PATH"))
                .hint(format!("install {}, or choose another host", host.title()))
        })?;
        let mut protocol = protocol(host);
        let (args, variables) = protocol.invocation(context, &launch)?;

        let mut command = context.in_dir(&launch.cwd).command(&program);
        SESSION_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        command
            .args(args)
            .envs(variables)
            .env("PWD", &launch.cwd)
            .env(RUN_VARIABLE, &launch.run_id)
            .stdin(Stdio::piped());
        let mut process = Process::start(command, Options::default())?;
        let (mut stdin, stdout) = process.take_pipes().expect("the input is piped");

        let (input, outgoing) = mpsc::channel::<Value>();
        _ = input.send(protocol.greeting());
        thread::spawn(move || {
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
        thread::spawn(move || listen(stdout, &listener));
        Ok(Self { talk, process: Mutex::new(process), ended: OnceLock::new() })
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
        self.ended.get_or_init(|| self.end_process()).clone()
    }

    fn end_process(&self) -> Ended {
        lock(&self.talk).input = None;
        let mut process = lock(&self.process);
        let stopped = process.stop(GRACE);
        let exit_code = process.exit_status().ok().flatten().and_then(|status| status.code());
        let talk = lock(&self.talk);
        let ending = talk.run.ending.clone().unwrap_or_else(|| {
            let said = process.stderr_tail();
            let colon = if said.is_empty() { "" } else { ": " };
            Ending::Unknown(format!("the host stopped without a result{colon}{said}"))
        });
        Ended { ending, session: talk.run.session.clone(), exit_code, stopped }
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
            if lock(&self.process).has_exited() {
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
