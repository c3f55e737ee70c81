//! Carries lines between the process's standard streams and the async server.
//!
//! Threads do it, not Tokio's own wrappers: Node may have left the streams non-blocking, a line
//! has to be bounded, and a read that is pending must not keep the process alive.
#![expect(clippy::disallowed_methods, reason = "this front end owns the standard streams")]

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use pappra_base::json::mend_surrogates;
use pappra_base::{Context, limits, text};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, DuplexStream};
use tokio::runtime::Handle;

/// How long work and output in progress may take to finish at the end.
pub const GRACE: Duration = Duration::from_secs(2);
const PIPE_BYTES: usize = 64 * 1024;

pub struct Output(mpsc::Receiver<()>);

impl Output {
    /// Waits until the last reply is written.
    pub fn finish(self) {
        _ = self.0.recv_timeout(GRACE);
    }
}

pub fn connect(runtime: &Handle) -> (DuplexStream, Output) {
    let (server_end, our_end) = tokio::io::duplex(PIPE_BYTES);
    let (replies, mut requests) = tokio::io::split(our_end);
    let (done, output) = mpsc::channel();

    let handle = runtime.clone();
    thread::spawn(move || {
        let mut input = BufReader::new(Blocking(io::stdin()));
        while let Some(line) = next_line(&mut input) {
            if handle.block_on(requests.write_all(&mend_surrogates(&line))).is_err() {
                break;
            }
        }
        _ = handle.block_on(requests.shutdown());
    });
    let handle = runtime.clone();
    thread::spawn(move || {
        let mut replies = tokio::io::BufReader::new(replies).lines();
        while let Ok(Some(line)) = handle.block_on(replies.next_line()) {
            write_line(&line);
        }
        _ = done.send(());
    });
    (server_end, Output(output))
}

/// Ends when the command is cancelled or its parent dies. Another child of the parent may hold our
/// input open, so its end is not enough.
pub fn cancelled_or_orphaned(context: &Context) -> impl Future<Output = ()> {
    #[cfg(unix)]
    let parent = std::os::unix::process::parent_id;
    #[cfg(not(unix))]
    let parent = || 0;
    let first = parent();
    async move {
        while parent() == first && context.check().is_ok() {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
}

/// The next line within the limit. A longer one is refused at once, then skipped.
fn next_line(input: &mut impl BufRead) -> Option<Vec<u8>> {
    loop {
        let mut line = Vec::new();
        let read = input.by_ref().take(limits::JSON_BYTES).read_until(b'\n', &mut line).ok()?;
        if line.ends_with(b"\n") || (read as u64) < limits::JSON_BYTES {
            return (read > 0).then_some(line);
        }
        let message = format!("a message may have at most {}", text::size(limits::JSON_BYTES));
        let error = json!({ "code": -32600, "message": message });
        write_line(&json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string());
        input.skip_until(b'\n').ok()?;
    }
}

fn write_line(line: &str) {
    let mut out = Blocking(io::stdout().lock());
    _ = out.write_all(format!("{line}\n").as_bytes()).and_then(|()| out.flush());
}

/// Waits where a non-blocking stream would fail.
struct Blocking<T>(T);

fn retry<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match attempt() {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {
                thread::sleep(Duration::from_millis(5))
            }
            other => return other,
        }
    }
}

impl<T: Read> Read for Blocking<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        retry(|| self.0.read(buffer))
    }
}

impl<T: Write> Write for Blocking<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        retry(|| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        retry(|| self.0.flush())
    }
}
