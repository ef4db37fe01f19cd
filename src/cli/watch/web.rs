//! The read-only page: its assets, its diagram and a stream of the executor's state.

use std::collections::HashSet;
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::ops::ControlFlow;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response, Sse, sse};
use axum::routing::get;
use serde_json::{Map, Value as Json, json};
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::live::{Contact, Live};
use super::{Error, Front};
use crate::report::draw::svg::{self, Diagram};

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const SVG: &str = "image/svg+xml; charset=utf-8";

const ASSETS: [(&str, &str, &str); 9] = [
    ("/", HTML, include_str!("page/index.html")),
    ("/icon.svg", SVG, include_str!("page/icon.svg")),
    ("/page.css", CSS, include_str!("page/page.css")),
    ("/diagram.css", CSS, svg::STYLE),
    ("/main.js", SCRIPT, include_str!("page/main.js")),
    ("/camera.js", SCRIPT, include_str!("page/camera.js")),
    ("/diagram.js", SCRIPT, include_str!("page/diagram.js")),
    ("/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/panels.js", SCRIPT, include_str!("page/panels.js")),
];

/// Even if some text were taken for markup, it could neither run nor load anything.
const POLICY: &str = "default-src 'self'; base-uri 'none'; frame-ancestors 'none'";

type Shared = watch::Receiver<Live>;

pub(super) struct Web {
    live: watch::Sender<Live>,
}

impl Web {
    /// Serves on the current runtime, and prints the page's address.
    pub(super) async fn serve(address: SocketAddr, names: Vec<String>) -> Result<Self, Error> {
        let listener = TcpListener::bind(address).await.map_err(|e| Error::Serve(address, e))?;
        writeln!(io::stdout(), "Serving http://{}/", listener.local_addr()?)?;
        let (live, shared) = watch::channel(Live::new(None));
        let hosts = Arc::new(Hosts { names, loopback_only: address.ip().is_loopback() });
        let mut router =
            Router::new().route("/stream", get(stream)).route("/diagram", get(diagram));
        for (path, kind, body) in ASSETS {
            router = router.route(path, get(([(header::CONTENT_TYPE, kind)], body)));
        }
        let router = router.layer(middleware::from_fn_with_state(hosts, guard)).with_state(shared);
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self { live })
    }
}

impl Front for Web {
    fn refresh(&mut self, live: &Live) -> io::Result<ControlFlow<()>> {
        self.live.send_replace(live.clone());
        Ok(ControlFlow::Continue(()))
    }
}

/// The names by which the page may be asked for. Any other could be a foreign site's own name,
/// pointed at this machine so that its scripts can read the page.
struct Hosts {
    names: Vec<String>,
    loopback_only: bool,
}

impl Hosts {
    fn allow(&self, host: &HeaderValue) -> bool {
        let Ok(authority) = Authority::try_from(host.as_bytes()) else { return false };
        let host = authority.host();
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() || !self.loopback_only => true,
            _ => (self.names.iter().map(String::as_str).chain(["localhost"]))
                .any(|name| name.eq_ignore_ascii_case(host)),
        }
    }
}

async fn guard(State(hosts): State<Arc<Hosts>>, request: Request, next: Next) -> Response {
    if !request.headers().get(header::HOST).is_some_and(|host| hosts.allow(host)) {
        let help = "This host name is not allowed. Name it in `bt watch --web --allow-host`.\n";
        return (StatusCode::FORBIDDEN, help).into_response();
    }
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, next.run(request).await).into_response()
}

/// `/diagram?INSTANCE,3,17` draws that tree instance with nodes 3 and 17 folded.
async fn diagram(State(live): State<Shared>, uri: Uri) -> Response {
    let mut words = uri.query().unwrap_or_default().split(',');
    let instance = words.next();
    let run = live.borrow().run.clone();
    let Some(run) = run.filter(|run| Some(&*run.structure.instance) == instance) else {
        return StatusCode::NO_CONTENT.into_response();
    };
    let folded: HashSet<usize> = words.filter_map(|id| id.parse().ok()).collect();
    ([(header::CONTENT_TYPE, SVG)], Diagram::new(&run.structure, &folded).to_string())
        .into_response()
}

/// Sends everything, and from then on what has changed. A slow browser skips states.
async fn stream(State(live): State<Shared>) -> impl IntoResponse {
    let next = |(mut live, sent): (Shared, Option<Live>)| async move {
        loop {
            let now = live.borrow_and_update().clone();
            let parts = changes(sent.as_ref(), &now);
            if !parts.is_empty() {
                let event = sse::Event::default().data(Json::from(parts).to_string());
                return Some((io::Result::Ok(event), (live, Some(now))));
            }
            live.changed().await.ok()?;
        }
    };
    Sse::new(futures::stream::unfold((live, None), next)).keep_alive(sse::KeepAlive::new())
}

fn changes(old: Option<&Live>, new: &Live) -> Map<String, Json> {
    let mut parts = Map::new();
    if old.is_none_or(|old| {
        (&old.contact, &old.doubt, old.tick) != (&new.contact, &new.doubt, new.tick)
    }) {
        let trouble = (new.contact != Contact::Live).then(|| new.contact.to_string());
        parts.insert(
            "link".into(),
            json!({"name": new.name, "tick": new.tick, "trouble": trouble, "doubt": new.doubt}),
        );
    }
    if let Some(run) = &new.run {
        let old = old.and_then(|old| old.run.as_ref());
        if old.is_none_or(|old| !Arc::ptr_eq(&old.structure, &run.structure)) {
            parts.insert("tree".into(), json!(run.structure));
        }
        if old.is_none_or(|old| !Arc::ptr_eq(&old.snapshot, &run.snapshot)) {
            parts.insert("snapshot".into(), json!(run.snapshot));
        }
    }
    if old.is_none_or(|old| !Arc::ptr_eq(&old.blackboard, &new.blackboard)) {
        parts.insert("blackboard".into(), json!(new.blackboard));
    }
    let unsent = new.journalled - old.map_or(0, |old| old.journalled);
    if unsent > 0 {
        let events = new.journal.iter().skip(new.journal.len().saturating_sub(unsent));
        let entries = events.map(|event| json!({"event": event, "text": event.what.to_string()}));
        parts.insert("journal".into(), entries.collect());
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(loopback_only: bool, host: &'static str) -> bool {
        Hosts { names: vec!["robot.lan".into()], loopback_only }
            .allow(&HeaderValue::from_static(host))
    }

    #[test]
    fn only_known_names_reach_the_page() {
        for host in ["localhost:9000", "127.0.0.1:8080", "[::1]:8080", "Robot.LAN"] {
            assert!(allowed(true, host), "{host}");
        }
        for host in ["example.com", "localhost.example.com", "127.0.0.1.example.com", "", "a b"] {
            assert!(!allowed(false, host), "{host}");
        }
    }

    #[test]
    fn other_addresses_need_a_wider_binding() {
        assert!(!allowed(true, "192.0.2.7:8080"));
        assert!(allowed(false, "192.0.2.7:8080"));
    }
}
