//! Every route in the table, against every kind of caller, on a real socket.

use std::thread::JoinHandle;

use pappra_base::{Context, Env};
use pappra_postbox::access::DeviceKind;
use pappra_postbox::{CLIENT_PROTOCOL_HEADER, Postbox, Profile, ProfileChoice, Retention};
use serde_json::Value;

use crate::Server;
use crate::guard::Audience;
use crate::routes::{self, Route};

#[test]
fn every_route_turns_away_all_but_its_audience() {
    let inbox = Inbox::start();
    let token = |kind, name| inbox.postbox.admit(kind, name, None).unwrap().token;
    let person = token(DeviceKind::Paired, "phone");
    let agent = token(DeviceKind::Agent, "ci");
    let revoked = [token(DeviceKind::Paired, "lost"), token(DeviceKind::Agent, "retired")];
    for name in ["lost", "retired"] {
        inbox.postbox.revoke(name).unwrap();
    }
    let code = inbox.postbox.invite(DeviceKind::Paired, None).unwrap().code;

    for route in routes::table() {
        let expect = |token: Option<&str>, header, status: u16, code: &str| {
            let got = inbox.call(&route, token, header);
            assert_eq!(got, (status, code.into()), "{} {} {header:?}", route.method, route.path);
        };
        let is_for_agents = route.audience == Audience::Agent;
        let (own, other) = if is_for_agents { (&agent, &person) } else { (&person, &agent) };
        for origin in ["https://elsewhere.test", "http://127.0.0.1:1", "null"] {
            expect(Some(own), Some(("origin", origin)), 403, "forbidden_origin");
        }
        for host in ["elsewhere.test", "127.0.0.1.elsewhere.test", "192.0.2.1"] {
            expect(Some(own), Some(("host", host)), 403, "forbidden_host");
        }
        let holds_data = ["/api", "/media", "/admin"].iter().any(|it| route.path.starts_with(it));
        assert_eq!(route.audience == Audience::Anyone, !holds_data, "{}", route.path);
        assert_eq!(is_for_agents, route.path.starts_with("/api/agent"), "{}", route.path);
        if !holds_data {
            continue;
        }

        expect(None, None, 401, "unauthorized");
        for token in &revoked {
            expect(Some(token), None, 401, "unauthorized");
        }
        expect(Some(other), None, 403, "forbidden_token");
        expect(Some(own), Some((CLIENT_PROTOCOL_HEADER, "0")), 426, "protocol_mismatch");
        if route.audience != Audience::Invited {
            expect(Some(&code), None, 401, "unauthorized");
        }
        if route.path == "/admin/shutdown" {
            expect(Some(own), Some(("x-forwarded-for", "192.0.2.1")), 403, "forbidden_remote");
            continue;
        }
        let (status, code) = inbox.call(&route, Some(own), Some(("origin", &inbox.url)));
        let is_let_in = !matches!(status, 401 | 403 | 405 | 426) && code != "route_unknown";
        assert!(is_let_in, "{} {}: {status} {code}", route.method, route.path);
    }
}

#[test]
fn a_pairing_code_lets_one_browser_in_however_it_is_typed() {
    let inbox = Inbox::start();
    let code = inbox.postbox.invite(DeviceKind::Paired, None).unwrap().code;
    let typed = code.to_lowercase().replace('-', " ").replace('0', "o");

    let admitted = inbox.postbox.redeem(&typed, "Phone", None).unwrap().unwrap();
    assert!(inbox.postbox.redeem(&code, "Second", None).unwrap().is_none());
    assert_eq!(inbox.postbox.authenticate(&admitted.token).unwrap().unwrap().name, "Phone");

    let stored = std::fs::read(&inbox.postbox.profile().database).unwrap();
    let stored = String::from_utf8_lossy(&stored);
    assert!(!stored.contains(&admitted.token) && !stored.contains(&code));
}

struct Inbox {
    postbox: Postbox,
    url: String,
    context: Context,
    server: Option<JoinHandle<()>>,
    _dir: tempfile::TempDir,
}

impl Inbox {
    fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let env =
            [("PAPPRA_DATA_HOME", dir.path().to_str().unwrap()), ("PAPPRA_POSTBOX_PORT", "0")];
        let context = Context::new(dir.path(), Env::from_iter(env));
        let postbox = Postbox::new(Profile::resolve(&context, ProfileChoice::default()).unwrap());
        let server = Server::bind(&context, postbox.clone(), Retention::default()).unwrap();
        let url = server.running.url.clone();
        let server = Some(std::thread::spawn(|| server.run().unwrap()));
        Self { postbox, url, context, server, _dir: dir }
    }

    /// The status, and a failure's code.
    fn call(
        &self,
        route: &Route,
        token: Option<&str>,
        header: Option<(&str, &str)>,
    ) -> (u16, String) {
        let url = format!("{}{}", self.url, route.path.replace(['{', '}'], ""));
        let mut request = axum::http::Request::builder().method(&route.method).uri(url);
        let bearer = token.map(|token| format!("Bearer {token}"));
        for (name, value) in
            header.into_iter().chain(bearer.as_deref().map(|it| ("authorization", it)))
        {
            request = request.header(name, value);
        }
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let mut reply = config.build().new_agent().run(request.body(()).unwrap()).unwrap();
        if reply.status().is_success() {
            return (reply.status().as_u16(), String::new());
        }
        let failure: Value = serde_json::from_reader(reply.body_mut().as_reader()).unwrap();
        (reply.status().as_u16(), failure["code"].as_str().unwrap().into())
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.context.cancellation.cancel();
        _ = self.server.take().map(JoinHandle::join);
    }
}
