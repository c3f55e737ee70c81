//! The few Git settings that change what a scan sees.

use std::path::PathBuf;

use pappra_base::Context;

use crate::{GitDirs, ObjectFormat};

#[derive(Default)]
pub(crate) struct Settings {
    pub format: ObjectFormat,
    /// The file system's executable bits and symlinks mean nothing; the index has the truth.
    pub modes_from_index: bool,
    pub ignore_case: bool,
    /// Ignore files that apply to the whole checkout, weakest first.
    pub exclude_files: Vec<PathBuf>,
}

impl Settings {
    /// Opens the files by name, because libgit2 would find the user's through the process's own environment.
    pub fn read(context: &Context, dirs: &GitDirs) -> Self {
        let home = context.home();
        let xdg = context
            .env
            .path("XDG_CONFIG_HOME")
            .or_else(|| Some(home.as_ref()?.join(".config")))
            .map(|dir| dir.join("git"));
        let global = context
            .env
            .path("GIT_CONFIG_GLOBAL")
            .or_else(|| Some(home.as_ref()?.join(".gitconfig")));
        let strongest_first: Vec<git2::Config> =
            [Some(dirs.common.join("config")), global, xdg.as_ref().map(|dir| dir.join("config"))]
                .into_iter()
                .flatten()
                .filter(|file| file.is_file())
                .filter_map(|file| git2::Config::open(&file).ok())
                .collect();
        let text = |key| strongest_first.iter().find_map(|config| config.get_string(key).ok());
        let flag = |key| strongest_first.iter().find_map(|config| config.get_bool(key).ok());

        let user_excludes = match text("core.excludesFile") {
            Some(file) => file
                .strip_prefix("~/")
                .map_or(Some(file.clone().into()), |rest| Some(home.as_ref()?.join(rest))),
            None => xdg.map(|dir| dir.join("ignore")),
        };
        let is_sha256 = text("extensions.objectFormat").as_deref() == Some("sha256");
        Self {
            format: if is_sha256 { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 },
            modes_from_index: flag("core.fileMode") == Some(false),
            ignore_case: flag("core.ignoreCase") == Some(true),
            exclude_files: user_excludes
                .into_iter()
                .filter(|file| file.is_absolute())
                .chain([dirs.common.join("info/exclude")])
                .collect(),
        }
    }
}
