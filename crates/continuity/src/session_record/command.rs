//! Which shell commands matter, and how each came out.

use pappra_base::Timestamp;
use pappra_workspace::activity::CommandStatus;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::output;
use super::record::kept;

const COMMAND_CHARS: usize = 300;

/// Programs that look around or move files. Their failures, such as a search that finds nothing, are no news.
const ROUTINE: &str = "cd pushd popd ls cat head tail less grep egrep rg ag find fd sed awk wc sort uniq cut tr tee \
    jq diff cmp echo printf pwd which type command stat file tree test [ [[ true false sleep export source . set \
    mkdir touch cp mv rm xargs nl ps pgrep date pappra";
const ROUTINE_GIT: &str = "status diff log show grep blame branch ls-files rev-parse add";
/// These run the program that follows them.
const WRAPPERS: &str = "sudo env time timeout nice exec bash sh zsh do then if !";
const INSTALLS: &str = "install add remove uninstall i ci";
const TESTS: &str = "test tests pytest unittest runtests tox nox jest vitest mocha ava playwright cypress e2e \
    rspec phpunit pest ctest nextest gotestsum bats";
const LINTS: &str = "lint eslint oxlint biome prettier stylelint tsc typecheck check clippy fmt vet ruff mypy \
    pyright flake8 pylint black rubocop shellcheck phpstan";
const BUILDS: &str = "build compile make cmake ninja gradle gradlew mvn mvnw webpack xcodebuild msbuild gcc clang javac rustc";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandRun {
    pub command: String,
    pub kind: CommandKind,
    pub outcome: CommandOutcome,
    pub exit_code: Option<i32>,
    /// The last useful lines, unless it passed.
    pub output: Vec<String>,
    pub at: Timestamp,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum CommandKind {
    Test,
    Lint,
    Build,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CommandOutcome {
    Passed,
    Failed,
    /// Its exit code was not seen, and its output tells of a failure.
    PrintedFailure,
    /// Its exit code was not seen.
    Unknown,
}

impl CommandOutcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::PrintedFailure)
    }
}

impl CommandRun {
    /// `None` for a command that only looks around.
    pub fn observe(
        command: &str,
        status: CommandStatus,
        printed: &str,
        at: Timestamp,
    ) -> Option<Self> {
        let (kind, sets_exit_code) = classify(command)?;
        let (outcome, exit_code) = match status {
            CommandStatus::Exited(0) if sets_exit_code => (CommandOutcome::Passed, Some(0)),
            CommandStatus::Exited(0) | CommandStatus::Unknown => (CommandOutcome::Unknown, None),
            CommandStatus::Exited(code) => (CommandOutcome::Failed, Some(code)),
            CommandStatus::Failed => (CommandOutcome::Failed, None),
        };
        let (outcome, output) = match outcome {
            CommandOutcome::Failed => (outcome, output::failure_lines(printed, command)),
            CommandOutcome::Unknown
                if output::tells_of_failure(printed, kind != CommandKind::Other) =>
            {
                (CommandOutcome::PrintedFailure, output::failure_lines(printed, command))
            }
            CommandOutcome::Unknown if kind != CommandKind::Other => {
                (outcome, output::last_lines(printed, command, 2))
            }
            _ => (outcome, Vec::new()),
        };
        Some(Self { command: kept(command, COMMAND_CHARS), kind, outcome, exit_code, output, at })
    }
}

/// The kind of the line's most telling command, and whether exit code 0 shows that it succeeded.
/// In `npm test | tail`, it does not.
fn classify(line: &str) -> Option<(CommandKind, bool)> {
    let commands = simple_commands(line);
    let kinds = commands
        .iter()
        .enumerate()
        .filter_map(|(at, command)| Some((kind_of(&command.words)?, at)));
    let (kind, at) = kinds.min()?;
    let is_hidden = commands[at + 1..].iter().any(|later| !later.needs_success);
    Some((kind, !is_hidden || line.contains("pipefail")))
}

#[derive(Default)]
struct SimpleCommand {
    words: Vec<String>,
    /// Whether `&&` stands before it.
    needs_success: bool,
}

/// Splits at the shell's operators, outside quotes. The text of a here-document is no command.
fn simple_commands(line: &str) -> Vec<SimpleCommand> {
    let mut commands = Vec::new();
    let mut text = String::new();
    let mut needs_success = false;
    let mut quote = None;
    let mut chars = without_here_documents(line)
        .replace("\\\n", " ")
        .chars()
        .collect::<Vec<_>>()
        .into_iter()
        .peekable();
    let mut finish = |text: &mut String, needs_success| {
        let words: Vec<_> = text
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'', '(', ')']).to_owned())
            .collect();
        if !words.is_empty() {
            commands.push(SimpleCommand { words, needs_success });
        }
        text.clear();
    };
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, '"' | '\'') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, '|' | ';' | '\n') if !text.trim().is_empty() => {
                finish(&mut text, needs_success);
                needs_success = false;
            }
            (None, '|' | ';') => {}
            (None, '&') if chars.next_if_eq(&'&').is_some() => {
                finish(&mut text, needs_success);
                needs_success = true;
            }
            _ => text.push(c),
        }
    }
    finish(&mut text, needs_success);
    commands
}

fn without_here_documents(script: &str) -> String {
    let mut kept = String::new();
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        kept += line;
        kept.push('\n');
        if let Some((_, after)) = line.split_once("<<")
            && let Some(word) = after.trim_start_matches('-').split_whitespace().next()
            && !word.starts_with('<')
        {
            let end = word.trim_matches(['"', '\'']);
            lines.find(|line| line.trim() == end);
        }
    }
    kept
}

fn kind_of(words: &[String]) -> Option<CommandKind> {
    /// A later word is an argument, such as a path that happens to have `test` in it.
    const TELLING_WORDS: usize = 4;
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let is_prefix = |word: &&String| {
        is_in(WRAPPERS, word)
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    let mut words =
        words.iter().skip_while(is_prefix).map(|word| word.rsplit('/').next().unwrap_or(word));
    let program = words.next()?;
    let arguments: Vec<_> = words.take(TELLING_WORDS).collect();
    if is_in(ROUTINE, program) || program.starts_with('#') {
        return None;
    }
    if program == "git" {
        return (!arguments.iter().any(|word| is_in(ROUTINE_GIT, word)))
            .then_some(CommandKind::Other);
    }
    // What follows `-c` or `-e` is a program's text.
    let arguments = arguments.iter().take_while(|word| !matches!(**word, "-c" | "-e" | "<<"));
    let mut found = Vec::new();
    for word in [&program].into_iter().chain(arguments) {
        if is_in(INSTALLS, word) && found.is_empty() {
            return Some(CommandKind::Other);
        }
        for part in word.split(|c: char| !c.is_alphanumeric()) {
            let kinds = [
                (TESTS, CommandKind::Test),
                (LINTS, CommandKind::Lint),
                (BUILDS, CommandKind::Build),
            ];
            found.extend(
                kinds.into_iter().filter(|(list, _)| is_in(list, part)).map(|(_, kind)| kind),
            );
        }
    }
    // `make test` is a test, and `ruff check tests` is not.
    let first_check = found.iter().find(|kind| **kind != CommandKind::Build);
    Some(*first_check.or(found.first()).unwrap_or(&CommandKind::Other))
}

#[cfg(test)]
mod tests {
    use super::CommandKind::*;
    use super::*;

    #[test]
    fn a_command_is_known_by_its_first_words() {
        for (line, kind) in [
            ("npm test", Some(Test)),
            ("cd web && CI=1 pnpm run test:unit", Some(Test)),
            ("timeout 60 python -m pytest -x tests/test_a.py", Some(Test)),
            ("node --test", Some(Test)),
            ("./tests/runtests.py queries", Some(Test)),
            ("make test", Some(Test)),
            ("bash -lc 'cargo test -p app'", Some(Test)),
            ("ruff check tests", Some(Lint)),
            ("npx tsc --noEmit", Some(Lint)),
            ("cargo build --release", Some(Build)),
            ("pip install pytest", Some(Other)),
            ("git commit -m 'fix the test; build it'", Some(Other)),
            ("./migrate.sh", Some(Other)),
            ("grep -rn 'a|pytest' tests | head", None),
            ("git diff -- test", None),
            ("cat > run.sh <<'EOF'\nnpm test\nEOF", None),
        ] {
            assert_eq!(classify(line).map(|(kind, _)| kind), kind, "{line}");
        }
    }

    #[test]
    fn a_pass_is_claimed_only_if_the_exit_code_is_the_checks_own() {
        let outcome = |line, printed| {
            CommandRun::observe(line, CommandStatus::Exited(0), printed, Timestamp::now())
                .unwrap()
                .outcome
        };
        assert_eq!(outcome("npm test 2>&1 &&\n echo done", ""), CommandOutcome::Passed);
        assert_eq!(outcome("npm test || true", "12 passed, 0 failed"), CommandOutcome::Unknown);
        assert_eq!(
            outcome("npm test 2>&1 | tail -5", "1 failed, 11 passed"),
            CommandOutcome::PrintedFailure
        );
    }
}
