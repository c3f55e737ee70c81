//! Paths that stay inside their root, through symlinks too.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use crate::{Code, Error, IoContext, Result, limits, text};

/// A normalised, forward-slash path below some root. The root itself is `.`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath(String);

impl RelPath {
    pub fn root() -> Self {
        Self(".".into())
    }

    /// Where `path` lies below `root`, judged by their text alone.
    pub fn between(root: &Path, path: &Path) -> Option<Self> {
        let normal = normalise(path);
        let below = normal.strip_prefix(root).ok()?.to_str()?;
        if below.is_empty() {
            Some(Self::root())
        } else {
            below.replace(std::path::MAIN_SEPARATOR, "/").parse().ok()
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0 == "."
    }

    /// Whether `path` is this path or lies below it.
    pub fn contains(&self, path: &str) -> bool {
        self.is_root()
            || path
                .strip_prefix(&self.0)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Joins this to `root`, which must be a real path, and refuses a symlink that leads out.
    /// The path need not exist yet.
    pub fn inside(&self, root: &Path) -> Result<PathBuf> {
        if self.is_root() {
            return Ok(root.to_owned());
        }
        let path = root.join(&self.0);
        let existing =
            path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()).unwrap_or(root);
        if !dunce::canonicalize(existing).is_ok_and(|real| real.starts_with(root)) {
            let message = format!(
                "`{self}` goes through a symlink that does not end inside {}",
                root.display()
            );
            return Err(Error::invalid(Code::PathOutsideRoot, message)
                .hint("replace the symlink with a real file or directory"));
        }
        Ok(path)
    }
}

/// The path with every symlink resolved, in the form that other programs accept.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    dunce::canonicalize(path).at("find", path)
}

fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}

impl FromStr for RelPath {
    type Err = Error;

    fn from_str(path: &str) -> Result<Self> {
        let refuse = |why: &str| {
            Error::invalid(Code::PathInvalid, format!("`{}` {why}", text::clip(path, 120)))
                .hint("give a relative path with forward slashes, inside the workspace")
        };
        let has_drive =
            path.starts_with(|c: char| c.is_ascii_alphabetic()) && path[1..].starts_with(':');
        if path.is_empty() || path.chars().count() > limits::PATH_CHARS {
            return Err(refuse(&format!("must have 1 to {} characters", limits::PATH_CHARS)));
        }
        if path.starts_with('/') || has_drive {
            return Err(refuse("is an absolute path"));
        }
        if path.contains(['\\', '\0']) {
            return Err(refuse("holds a backslash or a NUL"));
        }
        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop().ok_or_else(|| refuse("leads above the root"))?,
                name => parts.push(name),
            }
        }
        match parts.join("/") {
            normal if normal.is_empty() => Ok(Self::root()),
            normal if normal == path => Ok(Self(normal)),
            // Dropping `./` can uncover a drive.
            normal => normal.parse(),
        }
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0)
    }
}

crate::string_type!(RelPath);

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn an_accepted_path_only_descends(path in r"[a./\\:]{0,12}") {
            if let Ok(path) = path.parse::<RelPath>() {
                let descends = Path::new(path.as_str()).components().all(|part| matches!(part, Component::Normal(_)));
                proptest::prop_assert!(path.is_root() || descends);
                proptest::prop_assert!(!path.as_str().starts_with("a:"));
            }
        }
    }

    #[test]
    fn a_prefix_is_whole_components() {
        let dist: RelPath = "./dist/".parse().unwrap();
        assert!(dist.contains("dist") && dist.contains("dist/a") && !dist.contains("distant"));
    }

    #[cfg(unix)]
    proptest::proptest! {
        #[test]
        fn no_maze_of_links_lets_a_write_out(
            links in proptest::collection::vec(("[ab](/[ab])?", r"(\.\.|a|b|root)(/(\.\.|a|b|root)){0,2}"), 0..4),
            path in r"(\.\.|a|b)(/(\.\.|a|b)){0,3}",
        ) {
            let dir = tempfile::tempdir().unwrap();
            let root = real_path(dir.path()).unwrap().join("1/2/3/4/5/6/root");
            std::fs::create_dir_all(root.join("a")).unwrap();
            std::fs::create_dir(root.with_file_name("b")).unwrap();
            for (link, target) in links {
                _ = std::os::unix::fs::symlink(target, root.join(link));
            }
            if let Ok(path) = path.parse::<RelPath>().and_then(|path| path.inside(&root))
                && std::fs::create_dir_all(&path).is_ok()
            {
                proptest::prop_assert!(real_path(&path).unwrap().starts_with(&root));
            }
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_symlink_cannot_lead_out() {
        let dir = tempfile::tempdir().unwrap();
        let root = real_path(dir.path()).unwrap().join("root");
        std::fs::create_dir(&root).unwrap();
        std::os::unix::fs::symlink("..", root.join("up")).unwrap();
        std::os::unix::fs::symlink("../nothing", root.join("dangling")).unwrap();
        let inside = |path: &str| path.parse::<RelPath>().unwrap().inside(&root).is_ok();
        assert!(inside("new/file") && !inside("up/file") && !inside("dangling"));
    }
}
