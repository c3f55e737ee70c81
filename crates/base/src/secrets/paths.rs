//! What a file's path says about the secrets in it.

use super::is_one_of;
use crate::names;

const SECRET_NAMES: &str = "env npmrc pypirc netrc _netrc pgpass htpasswd git-credentials credentials kubeconfig \
    id_rsa id_dsa id_ecdsa id_ed25519";
const SECRET_DOTFILES: &str = "envrc flaskenv dev.vars secret secrets my.cnf mylogin.cnf s3cfg boto dockercfg \
    vault-token vault_pass vault-pass terraformrc credentials.json";
const SECRET_EXTENSIONS: &str = "env pem key p8 p12 pfx pkcs12 jks keystore keytab kdbx ppk tfvars tfstate ovpn \
    htpasswd secret secrets";
const SECRET_DIRS: &str = ".ssh .aws .gnupg .kube";
const SECRET_DATA_STEMS: [&str; 6] = [
    "secret",
    "credential",
    "client_secret",
    "service-account",
    "service_account",
    "serviceaccount",
];
const DATA_EXTENSIONS: &str = "json yaml yml toml ini txt xml properties";
const TEMPLATE_WORDS: &str = "example examples sample template tmpl tpl dist schema pub";
const BACKUP_WORDS: &str =
    "bak bk bkp backup old orig original save saved copy tmp temp new prev swp swo swn rej";

const SOURCE_EXTENSIONS: &str = "c h cc cpp cxx hpp m mm cs fs vb go rs swift java kt kts scala groovy gradle dart \
    py pyi rb php pl pm lua r jl ex exs erl hs ml clj zig js jsx mjs cjs ts tsx mts cts vue svelte astro \
    html htm css scss sql ps1 ipynb tf hcl map";
const DOCUMENT_EXTENSIONS: &str = "md mdx markdown rst adoc txt log po pot";
const SETTINGS_EXTENSIONS: &str = "yaml yml ini cfg conf config cnf toml properties env";

/// Decides whether a value without quotes is a literal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileKind {
    /// Notes, commands, scripts, documents and unknown files. It may be a literal, a word or code.
    Prose,
    /// YAML, INI and the like. It is a literal.
    Settings,
    /// It is code, unless it lies inside a string.
    Source,
}

impl FileKind {
    pub(super) fn of(path: &str) -> Self {
        let name = original_name(path);
        // The last known extension counts, so that `app.yml.j2` is YAML.
        for extension in name.rsplit('.') {
            if is_one_of(extension, SOURCE_EXTENSIONS) {
                return Self::Source;
            } else if is_one_of(extension, SETTINGS_EXTENSIONS) {
                return Self::Settings;
            } else if is_one_of(extension, DOCUMENT_EXTENSIONS) {
                break;
            }
        }
        Self::Prose
    }
}

/// Tests, templates, manuals and translations are full of made-up passwords and of labels.
pub(super) fn holds_samples(path: &str) -> bool {
    const DIRS: &str = "doc docs example examples locale locales i18n l10n lang translations";
    let (dirs, name) = path.rsplit_once('/').unwrap_or(("", path));
    names::is_test_path(path)
        || dirs.split('/').any(|dir| is_one_of(dir, DIRS))
        || is_template(name)
}

/// Whether a file should be recorded by digest only, judged by its `/`-separated path.
pub fn is_secret_path(path: &str) -> bool {
    let name = original_name(path);
    if is_template(&name) {
        return false;
    }
    let is_in_secret_dir = path.split('/').any(|part| is_one_of(part, SECRET_DIRS));
    is_in_secret_dir || path.ends_with(".docker/config.json") || is_secret_name(&name)
}

fn is_secret_name(name: &str) -> bool {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    // `env.py` and `.env.d.ts` read settings, and `credentials.md` describes them.
    if is_one_of(extension, SOURCE_EXTENSIONS) || is_one_of(extension, "md mdx rst sh") {
        return name.starts_with(".env.") && !name.ends_with(".d.ts");
    }
    let undotted = name.trim_start_matches('.');
    let is_data = is_one_of(extension, DATA_EXTENSIONS);
    // `.env-prod`, `id_rsa_work` and `.npmrc.2`, but not `.environment` or conda's `env.yml`.
    let is_variant_of = |listed: &str| {
        undotted.strip_prefix(listed).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    let is_dotfile = name.starts_with('.');
    (SECRET_NAMES.split(' ').any(is_variant_of) && (is_dotfile || !is_data || extension == "txt"))
        || (is_dotfile && SECRET_DOTFILES.split(' ').any(is_variant_of))
        || is_one_of(extension, SECRET_EXTENSIONS)
        || stem.split('.').skip(1).any(|inner| is_one_of(inner, "env tfvars tfstate"))
        || (is_data && SECRET_DATA_STEMS.iter().any(|start| undotted.starts_with(start)))
}

fn is_template(name: &str) -> bool {
    name.split(['.', '-', '_']).any(|word| is_one_of(word, TEMPLATE_WORDS))
        && !name.ends_with(".key")
        && !name.ends_with(".pem")
}

/// The lowercase file name, without what editors and backups add: `#A.pem#` and `a.pem.bak.2` give `a.pem`.
fn original_name(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let mut name = name.trim_start_matches(".#").trim_start_matches('#');
    loop {
        name = name.trim_end_matches(['~', '#', ')', '(', ' ']);
        let Some((rest, last)) = name.rsplit_once(['.', '-', '_', ' ', '(', '~']) else { break };
        let word = last.trim_end_matches(|c: char| c.is_ascii_digit());
        if rest.is_empty() || !(word.is_empty() || is_one_of(word, BACKUP_WORDS)) {
            break;
        }
        name = rest;
    }
    name.to_owned()
}
