//! Recognises secrets in text, and files that are likely to hold them.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::{Captures, Regex};

pub const MASK: &str = "[masked]";

/// Replaces each secret with [`MASK`]. The result is borrowed exactly when there was none.
pub fn mask(text: &str) -> Cow<'_, str> {
    replace(text, RULES.iter())
}

/// Whether a file should be recorded by digest only, judged by its name.
pub fn is_secret_path(path: &str) -> bool {
    const NAMES: &[&str] = &[
        ".env",
        ".envrc",
        ".npmrc",
        ".pypirc",
        ".netrc",
        "_netrc",
        ".pgpass",
        ".htpasswd",
        ".git-credentials",
        ".dev.vars",
        "credentials",
        "kubeconfig",
        "id_rsa",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
    ];
    const EXTENSIONS: &[&str] =
        &["env", "pem", "key", "p12", "pfx", "jks", "keystore", "kdbx", "ppk", "tfvars", "tfstate"];
    const DATA_EXTENSIONS: &[&str] =
        &["json", "yaml", "yml", "toml", "ini", "txt", "xml", "properties"];
    const DATA_STEMS: &[&str] =
        &["secret", "credential", "client_secret", "service-account", "service_account"];

    let path = path.to_lowercase();
    let name = path.rsplit('/').next().unwrap_or(&path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if matches!(extension, "example" | "sample" | "template" | "pub") {
        return false;
    }
    NAMES.contains(&name)
        || name.starts_with(".env.")
        || EXTENSIONS.contains(&extension)
        || DATA_EXTENSIONS.contains(&extension)
            && DATA_STEMS.iter().any(|stem| name.starts_with(stem))
        || path.split('/').any(|part| matches!(part, ".ssh" | ".aws" | ".gnupg"))
}

/// Whether a file's content holds a private key or a vendor's token.
/// Assignments such as `password = …` do not count here: source code is full of them.
pub fn holds_secret(content: &[u8]) -> bool {
    let certain = RULES.iter().filter(|rule| rule.certain);
    std::str::from_utf8(content).is_ok_and(|text| matches!(replace(text, certain), Cow::Owned(_)))
}

/// Whether a URL in a file holds the password of a server elsewhere. Examples look the same, so this
/// keeps a file on its machine, but not out of a checkpoint.
pub fn holds_server_password(content: &[u8]) -> bool {
    static IN_URL: Rule = Rule::likely(
        &["://"],
        r#"://[^\s/:@]*:(?<guess>[^\s/@,;"']{8,})@[0-9A-Za-z.-]+\.[A-Za-z]"#,
    );
    let is_masked = |text| matches!(replace(text, [&IN_URL].into_iter()), Cow::Owned(_));
    std::str::from_utf8(content).is_ok_and(is_masked)
}

fn replace<'a>(text: &'a str, rules: impl Iterator<Item = &'static Rule>) -> Cow<'a, str> {
    let lower = text.to_ascii_lowercase();
    let mut masked = Cow::Borrowed(text);
    for rule in rules.filter(|rule| rule.cues.iter().any(|cue| lower.contains(cue))) {
        let replaced =
            rule.regex().replace_all(&masked, |found: &Captures| rule.replacement(found));
        if replaced != masked {
            masked = Cow::Owned(replaced.into_owned());
        }
    }
    masked
}

struct Rule {
    /// Lowercase text that a match must contain. Most notes then compile no pattern at all.
    cues: &'static [&'static str],
    /// All but the groups `keep` and `after` is masked. A match with a group
    /// `guess` counts only if that looks like a value rather than a word or a reference.
    pattern: &'static str,
    certain: bool,
    compiled: OnceLock<Regex>,
}

impl Rule {
    const fn certain(cues: &'static [&'static str], pattern: &'static str) -> Self {
        Self { cues, pattern, certain: true, compiled: OnceLock::new() }
    }

    const fn likely(cues: &'static [&'static str], pattern: &'static str) -> Self {
        Self { cues, pattern, certain: false, compiled: OnceLock::new() }
    }

    fn regex(&self) -> &Regex {
        // ASCII word boundaries also find a token that touches Chinese or Japanese text.
        self.compiled.get_or_init(|| {
            Regex::new(&self.pattern.replace(r"\b", r"(?-u:\b)")).expect("the rules are tested")
        })
    }

    fn replacement(&self, found: &Captures) -> String {
        if found.name("guess").is_some_and(|guess| !looks_like_a_value(guess.as_str())) {
            return found[0].into();
        }
        let group = |name| found.name(name).map_or("", |group| group.as_str());
        format!("{}{MASK}{}", group("keep"), group("after"))
    }
}

fn looks_like_a_value(text: &str) -> bool {
    let is_reference = text.starts_with(['$', '<', '{', '[', '%', '/', '.'])
        || text.contains('(')
        || text.contains("env.");
    let has = |class: fn(&u8) -> bool| text.bytes().any(|byte| class(&byte));
    !is_reference && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
}

static RULES: [Rule; 13] = [
    Rule::certain(
        &["private key"],
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*-----|.*)",
    ),
    Rule::certain(
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"\b(?:gh[pousr]_|github_pat_)[A-Za-z0-9_]{20,}",
    ),
    Rule::certain(
        &["sk-"],
        r"\bsk-(?:(?:ant|proj|or|svcacct|admin)-[A-Za-z0-9_-]{16,}|[A-Za-z0-9]{20,}[A-Za-z0-9_-]*)",
    ),
    Rule::certain(
        &["k_live_", "k_test_", "whsec_"],
        r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    ),
    Rule::certain(
        &["akia", "asia", "aiza", "ya29."],
        r"\b(?:A[KS]IA[A-Z0-9]{16}\b|(?:AIza|ya29\.)[A-Za-z0-9_-]{30,})",
    ),
    Rule::certain(
        &["xox", "xapp-", "hooks.slack"],
        r"\b(?:(?:xox[abeprs]|xapp)-|hooks\.slack\.com/services/)[A-Za-z0-9/-]{10,}",
    ),
    Rule::certain(
        &["glpat-", "npm_", "pypi-", "hf_", "gsk_", "xai-", "sg."],
        r"\b(?:(?:glpat-|pypi-Ag)[A-Za-z0-9_-]{20,}|(?:npm_|hf_|gsk_|xai-)[A-Za-z0-9]{30,}|SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,})",
    ),
    Rule::certain(
        &["aws_secret"],
        r#"(?<keep>(?i-u:aws_secret_(?:access_)?key)["']? *[:=] *["']?)[A-Za-z0-9/+]{40}"#,
    ),
    Rule::likely(&["eyj"], r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}"),
    Rule::likely(&["://"], r"(?<keep>://[^\s/:@]*:)[^\s/@$<\[][^\s/@]*(?<after>@)"),
    Rule::likely(
        &["bearer ", "basic "],
        r"(?<keep>\b(?i-u:bearer|basic) +)(?<guess>[A-Za-z0-9._~+/=-]{16,})",
    ),
    Rule::likely(
        &["passw", "pwd", "secret", "token", "key"],
        r#"(?<keep>(?i-u:passw(?:or)?d|pwd|secret|token|(?:api|access|private|secret)[ _-]?key)["']?(?: *[:=] *| is )["'`]?)(?<guess>[^\s"'`,;]{6,})"#,
    ),
    Rule::likely(
        &["password", "secret", "token", "key"],
        r#"(?<keep>(?:PASSWORD|SECRET|TOKEN|API_KEY|ACCESS_KEY|SECRET_KEY|password)=["']?)[^\s"'`,;$<{\[][^\s"'`,;]{5,}"#,
    ),
];

#[cfg(test)]
mod tests {
    use super::*;

    fn token(prefix: &str) -> String {
        format!("{prefix}{}", "a1B2".repeat(9))
    }

    #[test]
    fn masks_tokens_and_keeps_the_sentence() {
        for prefix in
            ["ghp_", "sk-", "sk-ant-api03-", "sk_live_", "xoxb-", "npm_", "AIza", "glpat-"]
        {
            assert_eq!(mask(&format!("用{} here", token(prefix))), "用[masked] here", "{prefix}");
        }
        assert_eq!(mask("password: hunter22, then retry"), "password: [masked], then retry");
        assert_eq!(mask("DB_PASSWORD=correcthorse make"), "DB_PASSWORD=[masked] make");
        assert_eq!(mask("postgres://app:s3cret@db/x"), "postgres://app:[masked]@db/x");
        assert_eq!(
            mask(&format!("Authorization: Bearer {}", token(""))),
            "Authorization: Bearer [masked]"
        );
    }

    #[test]
    fn leaves_ordinary_notes_alone() {
        for note in [
            "Refresh the token: otherwise login fails",
            "API_KEY=$OPENAI_API_KEY stays in the shell",
            "token = sha256(user)",
            "see task-list-rendering-is-slow-on-mobile and http://localhost:3000/a@b",
            "commit 4f2a9c1d4f2a9c1d4f2a9c1d4f2a9c1d4f2a9c1d",
        ] {
            assert!(matches!(mask(note), Cow::Borrowed(_)), "{note}");
        }
    }

    #[test]
    fn knows_secret_files() {
        for path in [".env", "api/.env.local", "tls/server.key", "secrets.yaml", ".aws/config"] {
            assert!(is_secret_path(path), "{path}");
        }
        for path in [".env.example", "src/secrets.rs", "id_rsa.pub", "src/key.ts"] {
            assert!(!is_secret_path(path), "{path}");
        }
        let is_secret =
            |text: &str| holds_secret(text.as_bytes()) || holds_server_password(text.as_bytes());
        let secrets = [
            token("key = ghp_"),
            token("aws_secret_access_key = ab/c"),
            token("postgres://admin:") + "@db.internal/x",
        ];
        for text in secrets {
            assert!(is_secret(&text), "{text}");
        }
        for text in [
            "password = 'test1234'",
            "https://example.com:8443,alice@example.com",
            "postgres://app:test12345@localhost:5432/x redis://:test12345@127.0.0.1",
            "https://user:password@example.com https://user:${PASSWORD_1}@example.com",
        ] {
            assert!(!is_secret(text), "{text}");
        }
    }

    proptest::proptest! {
        #[test]
        fn a_token_never_survives(before in ".{0,40}", after in ".{0,40}") {
            let text = format!("{before} {} {after}", token("ghp_"));
            proptest::prop_assert!(!mask(&text).contains(&token("")));
        }

        /// A push refuses a note that masking would change, so what is stored must be settled.
        #[test]
        fn masking_twice_changes_nothing_more(
            text in r#"(token|password|PASSWORD|key|Bearer|://|ghp_|sk-|eyJ|a1B2c3D4e5F6|x| is |[ =:@.,"]){0,16}"#,
        ) {
            let masked = mask(&text);
            proptest::prop_assert!(matches!(mask(&masked), Cow::Borrowed(_)), "{masked}");
        }

        #[test]
        fn plain_prose_is_left_alone(text in "([a-z]{1,12}[ ,.] ?){0,30}") {
            proptest::prop_assert_eq!(mask(&text), text.as_str());
        }
    }
}
