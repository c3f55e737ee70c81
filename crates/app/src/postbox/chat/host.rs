//! Chooses the host for a chat, and says how it is confined.

use pappra_base::files::{self, Access};
use pappra_base::{Context, Error, Result, Uuid};
use pappra_hosts::Host;
use pappra_hosts::headless::{self, Confinement, Launch, Models};
use pappra_postbox::chat::{ChatSettings, Seats, Transcript, limits, prompt};
use pappra_postbox::{Owner, Profile};

use super::tools;

/// On the asker's own host if it can serve, else on another that is installed. No model is called.
pub(super) fn begin(
    context: &Context,
    asker: &Owner,
    settings: &ChatSettings,
) -> Result<Transcript> {
    settings.check()?;
    let mut hosts = installed(context);
    hosts.sort_by_key(|host| !asker.harness.starts_with(host.name()));
    let mut first_problem = None;
    for host in hosts {
        let problem = match (greet(context, host, settings), &settings.model) {
            (Ok(models), Some(wanted)) if !models.available.contains(wanted) => Error::unavailable(
                "chat_model_unavailable",
                format!("{} has no model {wanted}", host.title()),
            )
            .hint("choose another in the inbox's settings"),
            (Ok(Models { available, .. }), None) if available.is_empty() => Error::unavailable(
                "chat_model_unavailable",
                format!("{} has no model", host.title()),
            )
            .hint(format!("sign in with `{host}`")),
            (Ok(Models { chosen, effort, .. }), _) => {
                return Ok(Transcript::new(host.id(), chosen, effort));
            }
            (Err(problem), _) => problem,
        };
        first_problem.get_or_insert(problem);
    }
    Err(first_problem.unwrap_or_else(|| {
        let titles: Vec<_> = headless::confinable_hosts().into_iter().map(Host::title).collect();
        Error::unavailable(
            "chat_host_missing",
            format!("chat needs one of {} on the asking machine's PATH", titles.join(", ")),
        )
        .hint("install one; the question can be answered without chat")
    }))
}

/// What this machine's hosts offer, as `provider/model-id`.
pub fn models(context: &Context, profile: &Profile) -> Vec<String> {
    let context = &context.in_dir(Seats::root(profile));
    let offered = installed(context)
        .into_iter()
        .filter_map(|host| greet(context, host, &ChatSettings::default()).ok());
    let mut models: Vec<_> = offered.flat_map(|models| models.available).collect();
    models.sort();
    models.dedup();
    models
}

fn installed(context: &Context) -> Vec<Host> {
    headless::confinable_hosts()
        .into_iter()
        .filter(|host| context.find_program(host.name()).is_some())
        .collect()
}

fn greet(context: &Context, host: Host, settings: &ChatSettings) -> Result<Models> {
    let env = context.env.with(tools::SEAT_VARIABLE, &context.cwd.to_string_lossy());
    let context = &context.with_env(env).within(limits::OPENING_TIME);
    headless::models(context, host, launch(context, settings, None)?)
}

pub(super) fn launch(
    context: &Context,
    settings: &ChatSettings,
    prompt: Option<String>,
) -> Result<Launch> {
    let package = context
        .package
        .as_ref()
        .ok_or_else(|| Error::unavailable("package_unknown", "chat needs the installed package"))?;
    files::create_dirs(&context.cwd, Access::Private)?;
    // OpenCode loads us into a program that is no Node.
    let is_node = package.node.file_stem().is_some_and(|name| name == "node");
    let node = if is_node { Some(package.node.clone()) } else { context.find_program("node") };
    let confinement = Confinement {
        instructions: prompt::INSTRUCTIONS.into(),
        tools: tools::table().iter().map(|tool| tool.define().name).collect(),
        modules: package.root.join("dist/hosts"),
        server: [
            node.unwrap_or("node".into()),
            package.root.join("dist/cli/main.js"),
            "mcp".into(),
        ]
        .into(),
        model: settings.model.clone(),
        effort: settings.effort.map(|effort| effort.word()),
    };
    let run_id = Uuid::random().to_string();
    Ok(Launch {
        cwd: context.cwd.clone(),
        may_write: false,
        run_id,
        session: None,
        prompt,
        confinement: Some(confinement),
    })
}
