//! The debug log, which `PAPPRA_LOG=debug` turns on.
//!
//! Invariant: no global subscriber is installed, since the process may be a host's. A front end
//! turns logging on for its own thread, for the length of a call. Every line is masked.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tracing::level_filters::LevelFilter;
use tracing::subscriber::DefaultGuard;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::SubscriberExt;

use crate::files::{self, Access};
use crate::limits::MIB;
use crate::{Context, Result, secrets, text};

/// At this size the file replaces the previous one, `pappra.log.1`.
const FILE_BYTES: u64 = MIB;
const LINE_CHARS: usize = 2000;

pub fn file(context: &Context) -> Result<PathBuf> {
    Ok(context.data_dir()?.join("pappra.log"))
}

/// Logs this thread's events to [`file`], until the guard is dropped. `None` if logging is off.
#[must_use]
pub fn to_file(context: &Context) -> Option<DefaultGuard> {
    let level = level(context)?;
    let path = file(context).ok()?;
    // A log that cannot be written must not disturb the work.
    Some(start(level, move |line| _ = append(&path, line)))
}

/// Like [`to_file`], for a front end that owns a stream. Each line ends in a line break.
#[must_use]
pub fn to_sink(
    context: &Context,
    sink: impl Fn(&str) + Send + Sync + 'static,
) -> Option<DefaultGuard> {
    Some(start(level(context)?, sink))
}

/// A value that names no level, such as `1` or `true`, means `debug`.
fn level(context: &Context) -> Option<LevelFilter> {
    match context.env.get("PAPPRA_LOG")? {
        "1" => Some(LevelFilter::DEBUG),
        name => Some(name.parse().unwrap_or(LevelFilter::DEBUG)),
    }
}

fn start(level: LevelFilter, sink: impl Fn(&str) + Send + Sync + 'static) -> DefaultGuard {
    // Our libraries would log whole requests, so only our own crates are heard.
    let ours = Targets::new().with_target("pappra", level);
    let lines = tracing_subscriber::fmt::layer().with_writer(MaskedLines(Box::new(sink)));
    tracing::subscriber::set_default(tracing_subscriber::registry().with(ours).with(lines))
}

/// Takes one whole event for each write, as the `fmt` layer gives them.
struct MaskedLines(Box<dyn Fn(&str) + Send + Sync>);

impl<'a> MakeWriter<'a> for MaskedLines {
    type Writer = &'a Self;

    fn make_writer(&'a self) -> &'a Self {
        self
    }
}

impl Write for &MaskedLines {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = text::one_line(&secrets::mask(&String::from_utf8_lossy(event)));
        (self.0)(&format!("{}\n", text::clip(&line, LINE_CHARS)));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    if path.metadata().is_ok_and(|it| it.len() >= FILE_BYTES) {
        std::fs::rename(path, path.with_extension("log.1"))?;
    }
    files::create_dirs(files::parent(path), Access::Private).map_err(io::Error::other)?;
    let mut options = File::options();
    options.create(true).append(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)?.write_all(line.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Env;

    #[test]
    fn the_file_is_masked_bounded_and_written_only_while_logging_is_on() {
        let dir = tempfile::tempdir().unwrap();
        let off = Context::new(dir.path(), Env::from_iter([("PAPPRA_DATA_HOME", "data")]));
        let on = off.with_env(off.env.with("PAPPRA_LOG", "debug"));
        let read = || std::fs::read_to_string(file(&on).unwrap()).unwrap();
        assert!(to_file(&off).is_none());

        let logging = to_file(&on);
        let token = format!("ghp_{}", "a1B2".repeat(9));
        tracing::debug!("pushed with {token}\nforged line");
        tracing::debug!(target: "library", "a whole request");
        drop(logging);
        tracing::debug!("after the call");
        assert_eq!(read().lines().count(), 1);
        assert!(read().ends_with("pushed with [masked] forged line\n"), "{}", read());

        let line = "x".repeat(100_000);
        (0..40).for_each(|_| append(&file(&on).unwrap(), &line).unwrap());
        let entries = dir.path().join("data").read_dir().unwrap();
        let sizes: Vec<_> = entries.map(|it| it.unwrap().metadata().unwrap().len()).collect();
        assert!(
            sizes.len() == 2 && sizes.iter().all(|size| *size < FILE_BYTES + 100_000),
            "{sizes:?}"
        );
    }
}
