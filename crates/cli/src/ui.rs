//! Prints results, remarks and failures.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use pappra_app::Pasteable;
use pappra_base::text::one_line;
use pappra_base::{Advice, Code, Context, Diagnostic, Error, Result, Severity, files, limits};
use serde::Serialize;
use serde_json::Value;

pub type Exit = u8;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Styles are dropped again unless the stream is a terminal.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub struct Ui {
    pub context: Context,
    pub json: bool,
}

impl Ui {
    pub fn new(context: Context, json: bool) -> Self {
        Self { context, json }
    }

    /// Prints the response as JSON, or else `text` and then the diagnostics.
    pub fn show(
        &self,
        response: &impl Serialize,
        diagnostics: &[Diagnostic],
        text: impl FnOnce() -> String,
    ) {
        if self.json {
            return self.print_json(&pappra_app::success(&self.context, response));
        }
        write_styled(std::io::stdout(), &text());
        diagnostics.iter().for_each(|diagnostic| self.remark(&self.describe(diagnostic)));
    }

    pub fn print_json(&self, result: &Value) {
        write_fully(std::io::stdout(), format!("{result}\n").as_bytes());
    }

    /// Text for the person, on standard error.
    pub fn remark(&self, text: &str) {
        write_styled(std::io::stderr(), text);
    }

    pub fn failure(&self, error: Error) -> Value {
        pappra_app::failure(&self.context, error)
    }

    pub fn fail(&self, error: Error) -> Exit {
        let exit = error.status.exit_code();
        if self.json {
            self.print_json(&self.failure(error));
            return exit;
        }
        let own = Diagnostic {
            hint: error.next_action,
            ..Diagnostic::error(error.code, "", error.message)
        };
        let others = error.diagnostics.iter().filter(|other| other.message != own.message);
        others.chain([&own]).for_each(|diagnostic| self.remark(&self.describe(diagnostic)));
        exit
    }

    fn describe(&self, diagnostic: &Diagnostic) -> String {
        let label = match diagnostic.severity {
            Severity::Error => paint(BAD, "error:"),
            Severity::Warning => paint(WARN, "warning:"),
            Severity::Info => paint(BOLD, "note:"),
        };
        let hint = diagnostic.hint.as_ref().map_or(String::new(), |hint| {
            format!("{} {}\n", paint(BOLD, "hint:"), self.advice(hint))
        });
        format!("{label} {}\n{hint}", one_line(&diagnostic.message))
    }

    /// Our own advice, with commands that work when pasted.
    pub fn advice(&self, advice: impl Into<Advice>) -> String {
        one_line(&Pasteable::new(&self.context).advice(advice))
    }

    /// A heading and its steps, or nothing.
    pub fn next_steps(&self, steps: impl IntoIterator<Item: Into<Advice>>) -> String {
        let lines: String =
            steps.into_iter().map(|step| format!("  {}\n", self.advice(step))).collect();
        if lines.is_empty() { lines } else { format!("\n{}\n{lines}", paint(BOLD, "Next:")) }
    }

    pub fn can_prompt(&self) -> bool {
        !self.json && std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    /// For long work: progress goes to standard error, and Ctrl-C cancels rather than kills.
    pub fn attended(&self) -> Context {
        let cancellation = self.context.cancellation.clone();
        _ = ctrlc::set_handler(move || cancellation.cancel());
        let report = |line: &str| write_styled(std::io::stderr(), &format!("{line}\n"));
        let mut context = self.context.clone();
        if !self.json {
            context.on_progress = Some(Arc::new(report));
        }
        context
    }

    /// The JSON in a file, or on standard input for `-`, and its name for errors.
    pub fn read_json(&self, path: &Path) -> Result<(Value, String)> {
        let (bytes, source) = if path == Path::new("-") {
            (
                files::read_stream(std::io::stdin(), "standard input", limits::JSON_BYTES)?,
                "standard input".into(),
            )
        } else {
            let file = std::fs::File::open(self.context.cwd.join(path))
                .ok()
                .filter(|file| file.metadata().is_ok_and(|found| !found.is_dir()));
            let source = path.display().to_string();
            let file = file.ok_or_else(|| {
                Error::invalid(Code::FileMissing, format!("cannot read the file {source}"))
                    .hint("check the path")
            })?;
            (files::read_stream(file, &source, limits::JSON_BYTES)?, source)
        };
        Ok((pappra_base::json::parse(&bytes, &source)?, source))
    }
}

/// Aligns rows in columns. Cells may be painted.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn write_styled(stream: impl anstream::stream::RawStream, text: &str) {
    match AutoStream::choice(&stream) {
        ColorChoice::Never => {
            write_fully(stream, anstream::adapter::strip_str(text).to_string().as_bytes())
        }
        _ => write_fully(stream, text.as_bytes()),
    }
}

/// A parent may have left the pipe non-blocking. A closed one just means that the reader has enough.
fn write_fully(mut stream: impl Write, mut bytes: &[u8]) {
    loop {
        let step = if bytes.is_empty() { stream.flush().map(|()| 0) } else { stream.write(bytes) };
        match step {
            Ok(0) => return,
            Ok(written) => bytes = &bytes[written..],
            Err(cause)
                if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            Err(_) => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_by_width_on_screen() {
        let rows = [
            vec![paint(BOLD, "日本語"), "a".into()],
            vec!["x".into(), "b".into()],
            vec!["y".into()],
        ];
        assert_eq!(
            anstream::adapter::strip_str(&table(rows)).to_string(),
            "日本語  a\nx       b\ny\n"
        );
        assert_eq!(table([]), "");
    }
}
