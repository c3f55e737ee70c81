//! Whatever a user's settings look like, installing and then uninstalling gives them back.
#![cfg(unix)]

mod support;

use std::fs;

use pappra_hosts::Host;
use pappra_hosts::wiring::{self, Scope, Target};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use support::Machine;

const JSON_MEMBERS: [&[&str]; 3] = [
    &[r#""model":~"é""#, r#""note":~"\"hooks\": {}""#],
    &[
        r#""hooks":~{~}"#,
        r#""hooks":~{~"Stop":~[~]~}"#,
        r#""hooks":~{"Stop":~[~{"hooks":~[{"type":"command","command":"mine"}]}~,~]~,~}"#,
    ],
    &[r#""mcpServers":~{~}"#, r#""mcpServers":~{~"mine":~{"command":"mine"}~}"#],
];
const JSON_GAPS: [&str; 6] = ["", " ", "\n", "\n\t", "\n  // mine\n  ", " /* } */ "];

const TOML_PARTS: [&str; 7] = [
    "# mine\n",
    "model = 'é'   # why\n",
    "note = \"\"\"\n[mcp_servers.pappra]\n\"\"\"\n",
    "\n\n[features]\nmine = true\n",
    "[mcp_servers]\n",
    "\n[mcp_servers.mine]\n\tcommand = \"mine\"\n",
    "# last\n",
];

fn json_settings() -> impl Strategy<Value = String> {
    let members = JSON_MEMBERS.map(|choices| proptest::option::of(select(choices)));
    let gaps = proptest::collection::vec(select(&JSON_GAPS[..]), 40);
    (members, gaps).prop_map(|(members, gaps)| {
        let members: Vec<_> = members.into_iter().flatten().collect();
        let outline = format!("~{{~{}~}}~", members.join("~,~"));
        outline.split('~').zip(gaps).flat_map(|(part, gap)| [part, gap]).collect()
    })
}

fn toml_settings() -> impl Strategy<Value = String> {
    subsequence(&TOML_PARTS[..], 0..=TOML_PARTS.len()).prop_map(|parts| parts.concat())
}

/// With either line ending, with or without a last one, and with or without a byte order mark.
fn as_saved(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (text, select(&["\n", "\r\n"][..]), any::<bool>(), select(&["", "\u{feff}"][..])).prop_map(
        |(text, newline, is_trimmed, mark)| {
            let text = if is_trimmed { text.trim_end() } else { &text };
            format!("{mark}{}", text.replace('\n', newline))
        },
    )
}

fn assert_round_trip(host: Host, files: &[(&str, &str)]) {
    let machine = Machine::new();
    let project = machine.home.join("project");
    files.iter().for_each(|(name, text)| support::write(&project.join(name), text));
    let target = Target::new(&machine.context, host, Scope::Project, Some(&project), None).unwrap();
    let read = |name| fs::read_to_string(project.join(name)).unwrap();

    wiring::install(&machine.context, &target, false).unwrap();
    files.iter().for_each(|(name, text)| assert_ne!(read(name), *text));
    wiring::uninstall(&machine.context, &target, false).unwrap();
    files.iter().for_each(|(name, text)| assert_eq!(read(name), *text));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..Default::default() })]

    #[test]
    fn claude_s_settings_come_back(json in as_saved(json_settings())) {
        assert_round_trip(host("claude"), &[(".claude/settings.json", &json), (".mcp.json", &json)]);
    }

    #[test]
    fn codex_s_settings_come_back(json in as_saved(json_settings()), toml in as_saved(toml_settings())) {
        assert_round_trip(host("codex"), &[(".codex/hooks.json", &json), (".codex/config.toml", &toml)]);
    }
}

fn host(name: &str) -> Host {
    name.parse().unwrap()
}
