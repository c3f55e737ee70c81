//! Picks the lines of a command's output that say why it failed.

use pappra_base::{secrets, text};

/// Only this much of the end is read.
const TAIL_BYTES: usize = 64 * 1024;
const KEPT_LINES: usize = 8;
const LINE_CHARS: usize = 200;

const FAILURE_WORDS: [&str; 10] = [
    "fail",
    "failed",
    "failing",
    "failure",
    "failures",
    "error",
    "errors",
    "panicked",
    "fatal",
    "assertion",
];
/// How test runners and compilers begin a line that gives a detail of a failure.
const DETAIL_STARTS: [&str; 8] =
    ["e  ", "expected", "received", "actual", "left:", "right:", "--> ", "assert "];
const FAILURE_STARTS: [&str; 5] = ["not ok", "✖", "✗", "×", "●"];
const SUCCESS_STARTS: [&str; 5] = ["ok ", "✔", "✓", "pass ", "# subtest"];
const NOISE_STARTS: [&str; 14] = [
    "at ",
    "npm error",
    "npm err!",
    "npm warn",
    "npm notice",
    "note: run with",
    "failuretype:",
    "duration_ms",
    "# duration_ms",
    "ℹ duration_ms",
    "code: 'err_",
    "name: '",
    "stack:",
    "node.js v",
];

/// The reasons that the output gives, or else its last lines.
pub fn failure_lines(printed: &str, command: &str) -> Vec<String> {
    let lines = useful_lines(&secrets::mask_output(tail(printed), command));
    let mut reasons: Vec<&String> = Vec::new();
    let mut lines_to_follow = 0;
    for line in &lines {
        let is_reason = is_failure(line) || starts_with_any(line, &DETAIL_STARTS);
        if (is_reason || lines_to_follow > 0) && !reasons.contains(&line) {
            reasons.push(line);
        }
        // A heading such as `error:` has its text below.
        let is_heading = is_reason && line.ends_with([':', '-']) && !line.starts_with("failures");
        lines_to_follow = if is_heading { 2 } else { usize::saturating_sub(lines_to_follow, 1) };
    }
    if reasons.is_empty() {
        return last(&lines, KEPT_LINES / 2);
    }
    // The first names what failed.
    reasons.drain(1..reasons.len().saturating_sub(KEPT_LINES - 1).max(1));
    reasons.into_iter().map(|line| text::clip(line, LINE_CHARS).into()).collect()
}

pub fn last_lines(printed: &str, command: &str, count: usize) -> Vec<String> {
    last(&useful_lines(&secrets::mask_output(tail(printed), command)), count)
}

/// A check ends with its verdict. Any other program may print anything, so only its very last line counts.
pub fn tells_of_failure(printed: &str, is_check: bool) -> bool {
    let lines = useful_lines(tail(printed));
    let verdict_lines = if is_check { 12 } else { 1 };
    lines.iter().rev().take(verdict_lines).any(|line| is_failure(line))
}

fn is_failure(line: &str) -> bool {
    if starts_with_any(line, &SUCCESS_STARTS) || line.ends_with(" ok") || line.contains(" PASSED") {
        return false;
    }
    let lowercase = line.to_lowercase();
    // A word keeps its `_`, `/` and `.`, so that `test_error.py` is no error.
    let words = lowercase.split(|c: char| !c.is_alphanumeric() && !"_/.".contains(c));
    let words: Vec<_> =
        words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty()).collect();
    let is_number = |word: &&str| word.parse::<u32>().is_ok();
    let counts_none = |at: usize| match at.checked_sub(1).map(|before| words[before]) {
        Some("0" | "no") => true,
        // In `1 failed; 0 ignored` the count comes first, and in `Run: 5, Failures: 0` it comes last.
        Some(before) if is_number(&before) && !lowercase.contains(&format!("{}:", words[at])) => {
            false
        }
        _ => words.get(at + 1) == Some(&"0"),
    };
    let names_failure = |word: &str| {
        let is_exception = ["error", "exception"].iter().any(|end| word.ends_with(end));
        FAILURE_WORDS.contains(&word) || is_exception && lowercase.starts_with(word)
    };
    starts_with_any(line, &FAILURE_STARTS)
        || ["command not found", "no such file", "permission denied"]
            .iter()
            .any(|it| lowercase.contains(it))
        || (0..words.len()).any(|at| names_failure(words[at]) && !counts_none(at))
}

/// Without colours, blank lines, rules, stack frames and a package manager's chatter.
fn useful_lines(printed: &str) -> Vec<String> {
    let is_useful = |line: &String| {
        line.contains(char::is_alphanumeric) && !starts_with_any(line, &NOISE_STARTS)
    };
    let without_rule =
        |line: &str| text::one_line(line).trim_matches(['=', '_', '⎯', '─', ' ']).to_owned();
    let lines: Vec<_> = printed.lines().map(without_rule).collect();
    let useful: Vec<_> = lines.iter().filter(|line| is_useful(line)).cloned().collect();
    // When npm itself fails, its chatter is all there is.
    if useful.is_empty() {
        lines.into_iter().filter(|line| !line.is_empty()).collect()
    } else {
        useful
    }
}

fn starts_with_any(line: &str, starts: &[&str]) -> bool {
    let lowercase = line.to_lowercase();
    starts.iter().any(|start| lowercase.starts_with(start))
}

fn last(lines: &[String], count: usize) -> Vec<String> {
    let kept = &lines[lines.len().saturating_sub(count)..];
    kept.iter().map(|line| text::clip(line, LINE_CHARS).into()).collect()
}

/// Whole lines only, since half a secret would not be masked.
fn tail(printed: &str) -> &str {
    if printed.len() <= TAIL_BYTES {
        return printed;
    }
    let end = &printed[printed.ceil_char_boundary(printed.len() - TAIL_BYTES)..];
    end.split_once('\n').map_or("", |(_, lines)| lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reason_is_kept_and_the_noise_is_not() {
        let pytest = "collected 2 items\n\n=== FAILURES ===\n    def test_sum():\n>       assert total(1) == 3\n\
            E       assert 2 == 3\n\ntest_sum.py:4: AssertionError\nFAILED test_sum.py::test_sum\n=== 1 failed, 1 passed in 0.02s ===";
        assert_eq!(
            failure_lines(pytest, "pytest"),
            [
                "FAILURES",
                "E       assert 2 == 3",
                "FAILED test_sum.py::test_sum",
                "1 failed, 1 passed in 0.02s"
            ]
        );
        let node = "\x1b[31mTypeError: total is not a function\x1b[0m\n    at run (a.js:1)\n\nNode.js v20\nnpm error code 1";
        assert_eq!(failure_lines(node, "npm test"), ["TypeError: total is not a function"]);
        let cargo = "thread 'sums' panicked at src/a.rs:3:5:\nthe total is off\nnote: run with `RUST_BACKTRACE=1`";
        assert_eq!(failure_lines(cargo, "cargo test")[1], "the total is off");
        assert_eq!(failure_lines("one\n\ntwo\n", "./x"), ["one", "two"]);
    }

    #[test]
    fn a_count_of_zero_is_no_failure() {
        for passed in [
            "test result: ok. 5 passed; 0 failed; 0 ignored",
            "# pass 3\n# fail 0",
            "Tests run: 5, Failures: 0, Errors: 0",
            "✔ reports an error\ntests/test_error.py ..\ntest handles_failure ... ok",
            "Found no errors.",
        ] {
            assert!(!tells_of_failure(passed, true), "{passed}");
        }
        for failed in [
            "4 passed; 1 failed; 0 ignored",
            "# fail 1",
            "FAILED (failures=1)",
            "sh: pytest: command not found",
        ] {
            assert!(tells_of_failure(failed, true), "{failed}");
        }
    }

    #[test]
    fn a_secret_of_the_command_is_masked_where_the_output_repeats_it() {
        let lines =
            failure_lines("error: Tr0ub4dor-91 was refused", "./deploy --password Tr0ub4dor-91");
        assert_eq!(lines, ["error: [masked] was refused"]);
    }
}
