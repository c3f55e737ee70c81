//! Installs small stand-in packages, and runs them through the real launcher and a real Node.
#![cfg(unix)]

mod support;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Output;

use pappra_base::{CheckStatus, Code, VERSION};
use pappra_hosts::runtime::{self, InstallStatus, Layout, Source, State, Version};
use support::{Machine, write};

impl Machine {
    fn install(&self, source: &Source) -> InstallStatus {
        runtime::install(&self.context, source).unwrap().status
    }

    fn layout(&self) -> Layout {
        Layout::of(&self.context).unwrap()
    }

    /// Runs a program with nothing but a useless `PATH`, as a host may.
    fn run(&self, program: &Path, args: &[&str]) -> Output {
        let mut command = self.context.command(program);
        command.env_clear().env("PATH", "/nowhere").env("HOME", &self.home);
        command.args(args).output().unwrap()
    }

    fn launched(&self) -> String {
        let output = self.run(&self.layout().launcher(), &[]);
        String::from_utf8(output.stdout).unwrap().split(' ').next().unwrap().to_owned()
    }

    fn tarball(&self, version: &str) -> PathBuf {
        let addon = fs::read_dir(self.layout().root(&Version::running()).join(PACKAGE))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .find(|name| name.ends_with(".node"))
            .unwrap();
        let dir = self.home.join(version);
        support::package(&dir.join("package"), version);
        write(&dir.join("package").join(addon), "addon");
        let packed =
            self.context.in_dir(&dir).command("tar").args(["czf", "p.tgz", "package"]).status();
        assert!(packed.unwrap().success());
        dir.join("p.tgz")
    }
}

const PACKAGE: &str = "node_modules/@phyzess/pappra";

#[test]
fn the_launcher_outlives_the_package_and_knows_its_place_through_links() {
    let machine = Machine::new();
    assert_eq!(machine.install(&Source::Running), InstallStatus::Installed);
    assert_eq!(machine.install(&Source::Running), InstallStatus::Reused);
    fs::remove_dir_all(&machine.context.package.as_ref().unwrap().root).unwrap();

    let link = runtime::link(&machine.context).unwrap().path;
    symlink(".local/bin/pappra", machine.home.join("relative")).unwrap();
    symlink(machine.layout().data.join("bin"), machine.home.join("bin")).unwrap();
    for launcher in [link, machine.home.join("relative"), machine.home.join("bin/pappra")] {
        let output = machine.run(&launcher, &["a b", "$c"]);
        let expected = format!("{VERSION} {} a b|$c\n", machine.layout().data.display());
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    }
}

#[test]
fn the_launcher_finds_another_node_when_its_own_is_gone() {
    let machine = Machine::new();
    machine.install(&Source::Running);
    write(&machine.layout().data.join("node-path"), "/gone/bin/node\n");
    let nvm = machine.home.join(".nvm/versions/node");
    write(&nvm.join("v16.0.0/bin/node"), "#!/bin/sh\necho v16.0.0\n");
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(nvm.join("v16.0.0/bin/node"), executable).unwrap();
    fs::create_dir_all(nvm.join("v22.0.0/bin")).unwrap();
    symlink(machine.context.find_program("node").unwrap(), nvm.join("v22.0.0/bin/node")).unwrap();
    assert_eq!(machine.launched(), VERSION);
}

#[test]
fn the_newest_version_runs_and_older_ones_stay() {
    let machine = Machine::new();
    machine.install(&Source::Running);
    for version in ["0.10.0", "0.9.0", "0.10.0-beta.1"] {
        assert_eq!(
            machine.install(&Source::Tarball(machine.tarball(version))),
            InstallStatus::Installed
        );
    }
    assert_eq!(machine.launched(), "0.10.0");
    assert!(runtime::remove(&machine.context, &"0.10.0".parse().unwrap()).unwrap());
    assert_eq!(machine.launched(), "0.10.0-beta.1");

    let link = runtime::link(&machine.context).unwrap().path;
    for version in machine.layout().versions() {
        runtime::remove(&machine.context, &version).unwrap();
    }
    assert!(!link.is_symlink() && !machine.layout().launcher().exists());
}

#[test]
fn damage_is_named_and_mended() {
    let machine = Machine::new();
    assert_eq!(runtime::checks(&machine.context).0, Some(State::Missing));
    machine.install(&Source::Running);
    write(&machine.layout().executable(&Version::running()), "(");

    let (state, checks) = runtime::checks(&machine.context);
    assert_eq!(state, Some(State::Corrupt));
    assert!(checks[0].summary.ends_with("dist/cli/main.js"), "{}", checks[0].summary);

    assert_eq!(machine.install(&Source::Running), InstallStatus::Installed);
    assert!(
        runtime::checks(&machine.context).1.iter().all(|check| check.status == CheckStatus::Ok)
    );
    assert_eq!(fs::read_dir(machine.layout().data.join("runtimes")).unwrap().count(), 1);
}

#[test]
fn a_bad_tarball_changes_nothing() {
    let machine = Machine::new();
    machine.install(&Source::Running);
    let tarball = machine.tarball("9.0.0");
    let whole = fs::read(&tarball).unwrap();
    for bytes in [&whole[..whole.len() - 6], b"not gzip", b""] {
        fs::write(&tarball, bytes).unwrap();
        let refused = runtime::install(&machine.context, &Source::Tarball(tarball.clone()));
        assert_eq!(refused.unwrap_err().code, Code::RuntimeTarballInvalid);
    }
    assert_eq!(machine.launched(), VERSION);
}

#[test]
fn with_logging_on_the_hook_launcher_keeps_why_it_could_not_start() {
    let mut machine = Machine::new();
    machine.install(&Source::Running);
    machine.context.env = machine.context.env.with("PAPPRA_LOG", "debug");
    let layout = machine.layout();
    let reason = || {
        let output = machine.context.command(layout.hook_launcher()).output().unwrap();
        assert_eq!((output.status.code(), output.stdout, output.stderr), (Some(0), vec![], vec![]));
        fs::read_to_string(layout.data.join("launcher.log")).unwrap()
    };
    let hook = layout.root(&Version::running()).join(PACKAGE).join("dist/hosts/hook.cjs");
    write(&hook, "(");
    assert!(reason().contains("SyntaxError"));
    fs::remove_file(&hook).unwrap();
    assert!(reason().starts_with("nothing to say: no Pappra runtime"));
}

#[test]
fn the_hook_launcher_is_silent_whatever_is_wrong() {
    let machine = Machine::new();
    machine.install(&Source::Running);
    let hook = machine.layout().root(&Version::running()).join(PACKAGE).join("dist/hosts/hook.cjs");
    for script in [Some("("), Some("process.kill(process.pid, 'SIGKILL')"), None] {
        script.map_or_else(|| fs::remove_file(&hook).unwrap(), |script| write(&hook, script));
        let output = machine.run(&machine.layout().hook_launcher(), &["claude"]);
        assert_eq!((output.status.code(), output.stdout, output.stderr), (Some(0), vec![], vec![]));
    }
}

#[test]
fn a_foreign_command_is_not_replaced() {
    let machine = Machine::new();
    machine.install(&Source::Running);
    let theirs = machine.home.join(".local/bin/pappra");
    write(&theirs, "mine");
    assert_eq!(runtime::link_offer(&machine.context), None);
    assert_eq!(runtime::link(&machine.context).unwrap_err().code, Code::LinkConflict);
    assert_eq!(fs::read_to_string(theirs).unwrap(), "mine");
}

#[test]
fn the_suggested_command_is_one_that_lasts() {
    let machine = Machine::new();
    let root = &machine.context.package.as_ref().unwrap().root;
    let npx = root.ancestors().nth(3).unwrap();
    fs::create_dir_all(npx.join("node_modules/.bin")).unwrap();
    symlink(root.join("dist/cli/main.js"), npx.join("node_modules/.bin/pappra")).unwrap();
    let path = format!("{}/node_modules/.bin:{}/.local/bin", npx.display(), machine.home.display());
    let context = machine.context.with_env(machine.context.env.with("PATH", &path));

    assert_eq!(
        runtime::command(&context),
        "node ~/.npm/_npx/1/node_modules/@phyzess/pappra/dist/cli/main.js"
    );
    write(&npx.join("package.json"), r#"{"dependencies":{"@phyzess/pappra":"^0.2.0"}}"#);
    assert_eq!(runtime::command(&context), format!("npx -y @phyzess/pappra@{VERSION}"));
    write(&machine.home.join("p.tgz"), "");
    write(
        &npx.join("package.json"),
        r#"{"dependencies":{"@phyzess/pappra":"file:../../../p.tgz"}}"#,
    );
    assert!(runtime::command(&context).ends_with("/p.tgz' pappra"));

    machine.install(&Source::Running);
    assert_eq!(runtime::command(&context), "~/data/bin/pappra");
    assert_eq!(runtime::link(&context).unwrap().next_action, None);
    assert_eq!(runtime::command(&context), "pappra");
}
