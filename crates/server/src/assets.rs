//! The web app, which is embedded whole.

use std::sync::LazyLock;

use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use pappra_base::{Code, Digest, Error, VERSION};

use crate::guard::Audience;
use crate::http::Failure;
use crate::routes::Route;

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

/// The addresses of the app's screens. Each serves the same page, which holds no data.
const SCREENS: [&str; 6] =
    ["/", "/q/{id}", "/history", "/tasks", "/tasks/{project}/{task}", "/settings"];

const STATIC: [(&str, &str); 7] = [
    ("/app.js", "text/javascript; charset=utf-8"),
    ("/app.css", "text/css; charset=utf-8"),
    ("/worker.js", "text/javascript; charset=utf-8"),
    ("/manifest.webmanifest", "application/manifest+json"),
    ("/icon.svg", "image/svg+xml"),
    ("/icon-192.png", "image/png"),
    ("/icon-512.png", "image/png"),
];

pub fn routes() -> Vec<Route> {
    let screens = SCREENS.map(|path| (path, "index.html", "text/html; charset=utf-8"));
    let others = STATIC.map(|(path, kind)| (path, &path[1..], kind));
    let route = |(path, name, kind)| {
        let handler = move |headers: HeaderMap| async move { file(name, kind, &headers) };
        Route::new(&Method::GET, path, Audience::Anyone, handler)
    };
    screens.into_iter().chain(others).map(route).collect()
}

/// A fingerprint of the version and the web app.
pub fn build_id() -> &'static str {
    static ID: LazyLock<String> = LazyLock::new(|| {
        let digests: String = FILES.iter().map(|(_, bytes)| Digest::of(bytes).hex()).collect();
        format!("{:.16}", Digest::of(format!("{VERSION}{digests}")).hex())
    });
    &ID
}

fn file(name: &str, kind: &str, headers: &HeaderMap) -> Result<Response, Failure> {
    let (_, bytes) = FILES.iter().find(|(found, _)| *found == name).ok_or_else(|| {
        Error::unavailable(Code::PageMissing, "this build has no web app")
            .hint("build with `npm run build`, not with Cargo alone")
    })?;
    Ok(cached(headers, build_id(), "no-cache", ([(header::CONTENT_TYPE, kind)], *bytes)))
}

/// `content`, unless the client has this version of it.
pub fn cached(
    request: &HeaderMap,
    version: &str,
    policy: &str,
    content: impl IntoResponse,
) -> Response {
    let tag = format!("\"{version}\"");
    let headers = [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, policy)];
    let held = request.get(header::IF_NONE_MATCH).and_then(|held| held.to_str().ok());
    if held.is_some_and(|held| held.contains(&tag)) {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    (headers, content).into_response()
}
