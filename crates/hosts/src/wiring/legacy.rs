//! The files that 0.1.0-beta.10 left in a host's root, by its own manifest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pappra_base::{Digest, RelPath, files, json, limits};

const MANIFEST: &str = "pappra-host.json";
/// The manifest may have come with a clone, so it is believed only about these.
const ITS_PLACES: [&str; 6] = [
    "skills/pappra/",
    "hooks/pappra-hook.mjs",
    "templates/claude/",
    "templates/codex/",
    "templates/pi/",
    "extensions/pappra/",
];

/// Each file with the digest that it was installed with, the manifest among them.
pub(super) fn installed_files(host_root: &Path) -> BTreeMap<PathBuf, Digest> {
    read(host_root).unwrap_or_default()
}

fn read(host_root: &Path) -> Option<BTreeMap<PathBuf, Digest>> {
    let path = host_root.join(MANIFEST);
    let bytes = files::read(&path, limits::JSON_BYTES).ok()??;
    let manifest =
        json::parse(&bytes, MANIFEST).ok().filter(|it| it["schema"] == "pappra/host-install/1")?;
    let first_root = Path::new(manifest["hostRoot"].as_str().unwrap_or_default());
    let listed = manifest["files"].as_array()?.iter().filter_map(|file| {
        let name = RelPath::between(first_root, &first_root.join(file["path"].as_str()?))?;
        let is_its_own = name.as_str() == "runtime.mjs"
            || ITS_PLACES.iter().any(|it| name.as_str().starts_with(it));
        is_its_own
            .then_some((host_root.join(name.as_str()), file["digest"].as_str()?.parse().ok()?))
    });
    Some(listed.chain([(path, Digest::of(&bytes))]).collect())
}
