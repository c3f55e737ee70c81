//! Tokens that vendors mark with a prefix.

use super::{Span, run_end, runs, values};

/// Only this much of a token is judged, which bounds the work at each position.
const JUDGED_BYTES: usize = 160;

/// Prefixes with spaces between, the least length of what follows, and its characters besides letters and digits.
struct Family(&'static str, usize, &'static str);

#[rustfmt::skip]
const FAMILIES: &[Family] = &[
    // Code hosts, registries and CI
    Family("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 20, "_"),
    Family("glpat- gldt- glrt- glptt- glcbt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941", 20, "_-."),
    Family("ATATT3 ATCTT3 ATBB BBDC-", 28, "_-=+/"),
    Family("npm_ rubygems_ CLOJARS_ AKCp cmVmdGtu bkua_ sqp_ squ_ sqa_ sgp_ tfp_ wxa_", 30, ""),
    Family("pypi-Ag dckr_pat_ dckr_oat_ CCIPAT_ CCIPRJ_ sgp_local_ sha256~", 20, "_-"),
    Family("oy2", 43, ""),
    // Models
    Family("sk-", 20, "_-"),
    Family("hf_ api_org_ gsk_ xai- pplx- r8_ csk- esecret_ sk_", 30, ""),
    Family("nvapi- lsv2_pt_ lsv2_sk_ pcsk_ tvly- tgp_v1_ jina_ wandb_v1_", 28, "_-"),
    Family("ABSK bedrock-api-key-", 60, "+/="),
    // Clouds and hosting
    Family("AIza ya29. 1//0", 30, "_-."),
    Family("GOCSPX- LTAI", 17, "_-"),
    Family("dop_v1_ doo_v1_ dor_v1_ dapi AKID sbp_ nfp_ rnd_ vcp_ napi_ pul- pnu_ pnb_", 28, ""),
    Family("HRKU- fo1_ sb_secret_ pscale_tkn_ pscale_pw_ pscale_oauth_ tskey- AVNS_ xau_", 16, "_-"),
    Family("fm1a_ fm1r_ fm2_ ops_eyJ", 60, "_-+/=,"),
    Family("hvs. hvb. hvr. dp.pt. dp.st. dp.ct. dp.sa. atlasv1.", 24, "_-."),
    // Payments and shops
    Family("sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ rzp_live_", 10, ""),
    Family("whsec_", 16, "+/="),
    Family("sq0atp- sq0csp- FLWSECK- FLWSECK_TEST- duffel_live_ duffel_test_ shippo_live_ shippo_test_", 20, "_-"),
    Family("shpat_ shpca_ shppa_ shpss_ EZAK EZTK", 32, ""),
    Family("access_token$production$", 16, "$"),
    // Chat and mail
    Family("xoxa- xoxb- xoxc- xoxd- xoxe- xoxe.xoxb- xoxe.xoxp- xoxo- xoxp- xoxr- xoxs- xapp-", 10, "-%"),
    Family("hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", 10, "/-"),
    Family("discord.com/api/webhooks/ discordapp.com/api/webhooks/ webhook.office.com/webhookb2/", 30, "/_-@"),
    Family("SG.", 33, "_-."),
    Family("xkeysib- xsmtpsib-", 40, "-"),
    Family("EAAA EAAB EAAC EAAG EAAM", 60, "_-"),
    // Monitoring and other services
    Family("glsa_ glc_ eyJrIjoi sntrys_ sntryu_", 30, "_+/="),
    Family("NRAK- NRII- NRJS- NRAA- PMAK- p8e- aio_ phx_ ico- s-s4t2ud- s-s4t2af-", 19, "-"),
    Family("lin_api_ lin_oauth_ ntn_ secret_ rdme_", 36, ""),
    Family("figd_ fio-u- CFPAT- dt0c01. pat-na1- pat-eu1- sl.u. apify_api_ dnkey- sk.eyJ", 30, "_-."),
    // The web inbox
    Family("pappra_", 43, "_-"),
    // An age key, and PEM private keys in base64
    Family("AGE-SECRET-KEY-1", 40, ""),
    Family("LS0tLS1CRUdJTiBQUklWQVRF LS0tLS1CRUdJTiBSU0EgUFJJVkFU LS0tLS1CRUdJTiBFQyBQUklWQVRF LS0tLS1CRUdJTiBPUEVOU1NI", 40, "+/="),
];

/// Every token is at least this long, and starts with this many characters of [`is_token_byte`].
const SHORTEST_TOKEN: usize = 15;

pub(super) fn find(text: &str) -> Vec<Span> {
    let mut found: Vec<Span> = Vec::new();
    let mut prefixes = Vec::new();
    for run in runs(text, is_token_byte).filter(|run| run.len() >= SHORTEST_TOKEN) {
        if prefixes.is_empty() {
            prefixes = prefixes_by_first_byte();
        }
        let mut start = run.start;
        while start + SHORTEST_TOKEN <= run.end {
            let candidates = &prefixes[usize::from(text.as_bytes()[start])];
            match token_end(text, start, candidates) {
                Some(end) => {
                    found.push(start..end);
                    start = end;
                }
                None => start += 1,
            }
        }
    }
    found.extend(find_named_keys(text));
    found
}

/// JSON Web Tokens. Many are public or have expired, so they are not among the certain secrets.
pub(super) fn find_json_web_tokens(text: &str) -> Vec<Span> {
    let mut found = Vec::new();
    for run in runs(text, |byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) {
        let Some(offset) = text[run.clone()].find("eyJ") else { continue };
        let start = run.start + offset;
        let token = text[start..run.end].trim_end_matches('.');
        if token.split('.').filter(|part| part.len() >= 8).count() >= 3 {
            found.push(start..start + token.len());
        }
    }
    found
}

fn prefixes_by_first_byte() -> Vec<Vec<(&'static str, &'static Family)>> {
    let mut table = vec![Vec::new(); 128];
    for family in FAMILIES {
        for prefix in family.0.split(' ') {
            table[usize::from(prefix.as_bytes()[0])].push((prefix, family));
        }
    }
    table
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.+/=~$%:@,".contains(&byte)
}

fn token_end(text: &str, start: usize, candidates: &[(&str, &Family)]) -> Option<usize> {
    if !starts_word(text, start) {
        return None;
    }
    let window = &text[..text.floor_char_boundary(start + JUDGED_BYTES)];
    for (prefix, Family(_, least, symbols)) in candidates {
        if !window[start..].starts_with(prefix) {
            continue;
        }
        let accepts = |byte: u8| byte.is_ascii_alphanumeric() || symbols.as_bytes().contains(&byte);
        let body_start = start + prefix.len();
        let body = &text[body_start..run_end(window, body_start, accepts)];
        // A prefix of letters alone also occurs by chance inside base64.
        let is_inside_base64 = text[..start].ends_with(['+', '/'])
            && prefix.starts_with(['E', 'A', 'o', '1'])
            && text.as_bytes()[start.saturating_sub(24)..start]
                .iter()
                .all(|&byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte));
        if body.len() >= *least && !values::is_filler(body) && !is_phrase(body) && !is_inside_base64
        {
            let token = &text[start..run_end(text, body_start, accepts)];
            return Some(start + token.trim_end_matches(['.', ',']).len());
        }
    }
    unprefixed_token_len(&window[start..]).map(|len| start + len)
}

/// Also after an escaped line break or a percent-encoded character.
fn starts_word(text: &str, at: usize) -> bool {
    match &text.as_bytes()[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// Words joined like an identifier, as in `sk-learn-and-other-tools` or `xoxb-your-bot-token`.
fn is_phrase(body: &str) -> bool {
    let words =
        crate::names::words(body).filter(|word| word.len() > 2 && values::is_wordlike(word));
    words.count() >= 3 && values::is_identifier(body)
}

/// Tokens that are known by their length and alphabet, or by a mark that is not at their start.
fn unprefixed_token_len(text: &str) -> Option<usize> {
    let word = &text[..run_end(text, 0, |byte| byte.is_ascii_alphanumeric())];
    let rest = &text[word.len()..];
    let is_hex =
        |part: &str, len| part.len() == len && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let tail = |symbols: &[u8]| {
        let end = run_end(rest, 1, |byte| byte.is_ascii_alphanumeric() || symbols.contains(&byte));
        rest[1..end].trim_end_matches('.')
    };
    let is_aws = word.len() == 20
        && ["AKIA", "ASIA", "ABIA", "ACCA"].iter().any(|prefix| word.starts_with(prefix))
        && !word.contains(char::is_lowercase)
        && !values::is_filler(&word[4..]);
    let is_twilio = word.strip_prefix("SK").is_some_and(|id| is_hex(id, 32));
    if is_aws || is_twilio {
        return Some(word.len());
    }
    let body = match rest.as_bytes().first()? {
        // Telegram
        b':' if word.trim_start_matches("bot").parse::<u64>().is_ok_and(|id| id > 9_999_999) => {
            Some(tail(b"_-")).filter(|body| body.starts_with('A') && body.len() >= 34)
        }
        // Microsoft Entra
        b'~' if word.len() == 5 && word.ends_with('Q') => {
            Some(tail(b"_-~.")).filter(|body| body.len() >= 31)
        }
        // Mailgun
        b'-' if word == "key" => Some(tail(b"")).filter(|body| is_hex(body, 32)),
        // Mailchimp
        b'-' if is_hex(word, 32) => {
            Some(tail(b"")).filter(|body| body.starts_with("us") && body.len() <= 4)
        }
        // Resend
        b'_' if word == "re" => {
            Some(tail(b"_")).filter(|body| body.len() == 33 && values::looks_generated(body))
        }
        // Airtable
        b'.' if word.len() == 17 && word.starts_with("pat") => {
            Some(tail(b"")).filter(|body| is_hex(body, 64))
        }
        // Discord
        b'.' if (24..=28).contains(&word.len()) && word.starts_with(['M', 'N', 'O']) => {
            Some(tail(b"_-.")).filter(|body| {
                body.find('.') == Some(6) && body.len() >= 34 && values::looks_generated(body)
            })
        }
        _ => None,
    };
    body.map(|body| word.len() + 1 + body.len())
}

/// AWS's and Azure's secret keys have no prefix, but a fixed name and length.
fn find_named_keys(text: &str) -> Vec<Span> {
    const NAMES: [(&str, usize); 5] = [
        ("aws_secret_access_key", 40),
        ("aws_secret_key", 40),
        ("secretaccesskey", 40),
        ("sharedaccesskey", 44),
        ("accountkey", 86),
    ];
    let lowercase = text.to_ascii_lowercase();
    let mut found = Vec::new();
    for (name, least) in NAMES {
        for (at, _) in lowercase.match_indices(name) {
            let start = run_end(text, at + name.len(), |byte| b"\"' :=".contains(&byte));
            if start == at + name.len() {
                continue;
            }
            let unpadded =
                run_end(text, start, |byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte));
            let end = run_end(text, unpadded, |byte| byte == b'=');
            if end - start >= least && !values::is_filler(&text[start..unpadded]) {
                found.push(start..end);
            }
        }
    }
    found
}
