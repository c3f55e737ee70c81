//! Every route, in one table. A route cannot be added without saying who may call it.

use std::net::SocketAddr;

use axum::Router;
use axum::extract::{ConnectInfo, DefaultBodyLimit, State};
use axum::handler::Handler;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodRouter, on};
use pappra_base::{Code, Error};
use pappra_postbox::server::Health;
use serde_json::{Value, json};

use crate::app::App;
use crate::guard::Audience::{self, Anyone, Invited, Person};
use crate::http::{Done, Failure};
use crate::{agent, assets, chat, devices, feed, guard, inbox, tasks};

const BODY_BYTES: usize = 2 << 20;

pub fn table() -> Vec<Route> {
    let get = &Method::GET;
    let post = &Method::POST;
    let delete = &Method::DELETE;
    let own = vec![
        Route::new(get, "/healthz", Anyone, health),
        Route::new(post, "/admin/shutdown", Invited, shutdown),
        Route::new(post, "/api/pair", Invited, devices::pair),
        Route::new(get, "/api/devices", Person, devices::list),
        Route::new(delete, "/api/devices/{id}", Person, devices::revoke),
        Route::new(get, "/api/push/config", Person, devices::push_config),
        Route::new(post, "/api/push/subscriptions", Person, devices::subscribe),
        Route::new(delete, "/api/push/subscriptions", Person, devices::unsubscribe),
        Route::new(get, "/api/state", Person, inbox::state),
        Route::new(get, "/api/state/events", Person, feed::events),
        Route::new(get, "/api/requests", Person, inbox::questions),
        Route::new(get, "/api/requests/{id}", Person, inbox::question),
        Route::new(get, "/api/requests/{id}/revisions", Person, inbox::revisions),
        Route::new(post, "/api/requests/{id}/answer", Person, inbox::answer),
        Route::new(post, "/api/requests/{id}/cancel", Person, inbox::cancel),
        Route::new(get, "/api/history", Person, inbox::history),
        Route::new(post, "/api/machines/{id}/rename", Person, inbox::rename_machine),
        Route::new(post, "/api/projects/{id}/rename", Person, inbox::rename_project),
        Route::new(get, "/api/tasks", Person, tasks::board),
        Route::new(get, "/api/projects/{id}/tasks", Person, tasks::list),
        Route::new(get, "/api/projects/{id}/tasks/{task}", Person, tasks::show),
        Route::new(get, "/media/images/{id}", Person, inbox::image),
    ];
    [own, agent::routes(), chat::routes(), assets::routes()].into_iter().flatten().collect()
}

pub struct Route {
    #[cfg_attr(not(test), expect(dead_code, reason = "the test of every route reads it"))]
    pub method: Method,
    pub path: &'static str,
    pub audience: Audience,
    body_bytes: usize,
    handler: MethodRouter<App>,
}

impl Route {
    pub fn new<T: 'static>(
        method: &Method,
        path: &'static str,
        audience: Audience,
        handler: impl Handler<T, App>,
    ) -> Self {
        let filter = method.clone().try_into().expect("the table has only standard methods");
        let handler = on(filter, handler);
        Self { method: method.clone(), path, audience, body_bytes: BODY_BYTES, handler }
    }

    pub fn body_limit(self, body_bytes: usize) -> Self {
        Self { body_bytes, ..self }
    }
}

pub fn router(app: &App) -> Router {
    let add = |router: Router<App>, route: Route| {
        let authorize = from_fn_with_state((app.clone(), route.audience), guard::authorize);
        let limited = route.handler.route_layer(DefaultBodyLimit::max(route.body_bytes));
        router.route(route.path, limited.route_layer(authorize))
    };
    let unknown = || Error::not_found(Code::RouteUnknown, "the inbox has no such route");
    let routes = table().into_iter().fold(Router::new(), add);
    routes
        .fallback(move || async move { Failure::from(unknown()) })
        .method_not_allowed_fallback(move || async move {
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, unknown())
        })
        .layer(from_fn_with_state(app.clone(), guard::check_origin_and_add_headers))
        .with_state(app.clone())
}

async fn health(State(app): State<App>) -> Done<Health> {
    Done(app.running.health())
}

async fn shutdown(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
) -> Result<(StatusCode, Done<Value>), Failure> {
    let is_here = peer.ip().to_canonical().is_loopback() || peer.ip() == app.address.local().ip();
    let is_forwarded = headers.keys().map(|name| name.as_str()).any(|name| {
        matches!(name, "forwarded" | "via" | "x-real-ip") || name.starts_with("x-forwarded-")
    });
    if !is_here || is_forwarded {
        let error =
            Error::invalid(Code::ForbiddenRemote, "the inbox stops only from its own machine")
                .hint("run `pappra postbox stop` there");
        return Err(Failure::new(StatusCode::FORBIDDEN, error));
    }
    // `stop` gets in with a pairing code, which must not stay good.
    let code = guard::bearer(&headers).unwrap_or_default();
    app.blocking(move |app| app.postbox.withdraw_invitation(&code)).await?;
    app.stop();
    Ok((StatusCode::ACCEPTED, Done(json!({}))))
}
