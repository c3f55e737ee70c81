//! Conventions in the names of identifiers and files.

/// The words of an identifier, a path or a sentence: `parseHTTPBody_v2` gives `parse`, `HTTP`, `Body` and `v2`.
pub fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
        let (word, rest) = text.split_at(first_word_len(text)?);
        text = rest;
        Some(word)
    })
}

fn first_word_len(text: &str) -> Option<usize> {
    let mut chars = text.char_indices();
    let (_, mut previous) = chars.next()?;
    for (at, current) in chars {
        // `HTTPServer` has two words, but `URLs` and `mRNA` have one.
        let follows_word = previous.is_lowercase() && at > previous.len_utf8();
        let starts_word =
            || text[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2;
        if !current.is_alphanumeric() || (current.is_uppercase() && (follows_word || starts_word()))
        {
            return Some(at);
        }
        previous = current;
    }
    Some(text.len())
}

/// Whether a file holds tests or their data, judged by its `/`-separated path.
pub fn is_test_path(path: &str) -> bool {
    const TEST_DIRS: &[&str] =
        &["tests", "Tests", "__test__", "__tests__", "spec", "testdata", "fixtures"];
    const STEM_ENDINGS: &[&str] = &["_test", "_tests", "_spec", "Test", "Tests"];

    let (dirs, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.split('.').next().unwrap_or(name);
    // `test/` at the root and Maven's `src/test` hold tests. Python's `django/test` is a library for them.
    let is_in_singular_dir = path.starts_with("test/")
        || path.contains("src/test/")
        || (path.contains("/test/") && !name.ends_with(".py"));
    is_in_singular_dir
        || dirs.split('/').any(|dir| TEST_DIRS.contains(&dir) || dir.ends_with(".Tests"))
        || name.contains(".test.")
        || name.contains(".spec.")
        || stem.starts_with("test_")
        || matches!(stem, "tests" | "conftest")
        || STEM_ENDINGS.iter().any(|ending| stem.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_at_punctuation_and_changes_of_case() {
        let split = |text| words(text).collect::<Vec<_>>().join(" ");
        assert_eq!(split("parseHTTPBody_v2"), "parse HTTP Body v2");
        assert_eq!(split("--DB_PASS/größeÄndern.sha256Hex"), "DB PASS größe Ändern sha256 Hex");
        assert_eq!(split("URLs mRNA toID"), "URLs mRNA to ID");
        assert_eq!(split("__"), "");
    }

    #[test]
    fn knows_each_ecosystems_tests() {
        for path in ["tests/a.py", "test/a.py", "a/test/b.js", "a.spec.ts", "a_test.go", "ATest.kt"]
        {
            assert!(is_test_path(path), "{path}");
        }
        for path in ["django/test/client.py", "src/latest.rs", "contest/a.rb"] {
            assert!(!is_test_path(path), "{path}");
        }
    }
}
