//! Embeds the web app that `scripts/bundle.mjs` made. Cargo alone still builds, without the page.

// A build script talks to Cargo through its environment and standard output.
#![allow(clippy::disallowed_methods, clippy::print_stdout)]

use std::path::PathBuf;
use std::{env, fs};

fn main() -> std::io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("Cargo sets it"));
    let bundle = variable("CARGO_MANIFEST_DIR").join("bundle");
    println!("cargo::rerun-if-changed={}", bundle.display());

    let mut entries = Vec::new();
    for entry in fs::read_dir(&bundle).into_iter().flatten() {
        let entry = entry?;
        entries.push(format!("({:?}, include_bytes!({:?})),", entry.file_name(), entry.path()));
    }
    entries.sort();
    fs::write(variable("OUT_DIR").join("assets.rs"), format!("&[{}]", entries.concat()))
}
