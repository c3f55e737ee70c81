//! The runtime's findings for `doctor`.

use pappra_base::{Check, Code, Context, Error};

use super::{INSTALL_HINT, Layout, State, Version, inspect, launcher};

const TITLE: &str = "Runtime";

/// Judges the runtime that the launcher would run, and gives its state. Writes and runs nothing.
pub fn checks(context: &Context) -> (Option<State>, Vec<Check>) {
    let layout = match Layout::of(context) {
        Ok(layout) => layout,
        Err(problem) => return (None, vec![Check::error("runtime.state", TITLE, problem)]),
    };
    let newest = layout.versions().pop();
    let version = newest.clone().max(Some(Version::running())).unwrap_or_else(Version::running);
    let found = inspect(context, &layout, &version);
    let state = match (found.state, found.problem) {
        (_, None) => Check::ok("runtime.state", TITLE, format!("{version} is intact")),
        (State::Missing, Some(problem)) => Check::warning("runtime.state", TITLE, problem),
        (_, Some(problem)) => Check::error("runtime.state", TITLE, problem),
    };
    let launcher = newest.filter(|newest| *newest == version).map(|v| launcher_check(&layout, &v));
    (Some(found.state), [state.of(&found.root)].into_iter().chain(launcher).collect())
}

fn launcher_check(layout: &Layout, newest: &Version) -> Check {
    let fault = match launcher::broken_script(layout) {
        Some(path) => format!("{} is missing or not executable", path.display()),
        None if layout.current().as_ref() != Some(newest) => {
            format!("the launcher is not set to the newest runtime, {newest}")
        }
        None => {
            let summary = format!("{} runs {newest}", layout.launcher().display());
            return Check::ok("runtime.launcher", "Launcher", summary).of(&layout.launcher());
        }
    };
    let problem = Error::failed(Code::LauncherBroken, fault).hint(INSTALL_HINT);
    Check::error("runtime.launcher", "Launcher", problem).of(&layout.launcher())
}
