//! Serves the page: its assets, the news, the diagram and the past.

use std::collections::HashSet;
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value as Json, json};
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::board::{Board, ShapedTree};
use super::{PageArgs, PageError, Past, PastPoint, PastView};
use crate::report::draw::svg::{self, Diagram};

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const SVG: &str = "image/svg+xml; charset=utf-8";

const ASSETS: [(&str, &str, &str); 13] = [
    ("/", HTML, include_str!("assets/index.html")),
    ("/icon.svg", SVG, include_str!("assets/icon.svg")),
    ("/page.css", CSS, include_str!("assets/page.css")),
    ("/diagram.css", CSS, svg::STYLE),
    ("/main.js", SCRIPT, include_str!("assets/main.js")),
    ("/camera.js", SCRIPT, include_str!("assets/camera.js")),
    ("/diagram.js", SCRIPT, include_str!("assets/diagram.js")),
    ("/dom.js", SCRIPT, include_str!("assets/dom.js")),
    ("/link.js", SCRIPT, include_str!("assets/link.js")),
    ("/timeline.js", SCRIPT, include_str!("assets/timeline.js")),
    ("/values.js", SCRIPT, include_str!("assets/values.js")),
    ("/view.js", SCRIPT, include_str!("assets/view.js")),
    ("/panels.js", SCRIPT, include_str!("assets/panels.js")),
];

/// Even if some text were taken for markup, it could neither run nor load anything.
const POLICY: &str = "default-src 'self'; base-uri 'none'; frame-ancestors 'none'";

/// A request for news is answered after this long even if there is none. So the page can tell a
/// quiet robot from a dead link, and no tab keeps one of a browser's six connections to itself.
const LONGEST_WAIT: Duration = Duration::from_millis(400);

#[derive(Clone)]
struct Site {
    board: watch::Sender<Board>,
    past: Arc<dyn Past>,
}

impl PageArgs {
    /// Serves on the current runtime, prints the page's address, and gives the board to fill.
    pub(in crate::cli) async fn serve(
        &self,
        past: Arc<dyn Past>,
    ) -> Result<watch::Sender<Board>, PageError> {
        let address = SocketAddr::new(self.bind, self.port);
        let listener = TcpListener::bind(address).await;
        let listener = listener.map_err(|why| PageError::Bind(address, why))?;
        writeln!(io::stdout(), "Serving http://{}/", listener.local_addr()?)?;
        let hosts =
            Hosts { names: self.allow_host.clone(), loopback_only: self.bind.is_loopback() };
        let mut router = Router::new()
            .route("/stream", get(stream))
            .route("/past", get(past_view))
            .route("/diagram", post(diagram));
        for (path, kind, body) in ASSETS {
            router = router.route(path, get(([(header::CONTENT_TYPE, kind)], body)));
        }
        let board = watch::Sender::new(Board::new());
        let router = router
            .layer(middleware::from_fn_with_state(Arc::new(hosts), guard))
            .with_state(Site { board: board.clone(), past });
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(board)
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
        let help = "This host name is not allowed. Name it in `--allow-host`.\n";
        return (StatusCode::FORBIDDEN, help).into_response();
    }
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, next.run(request).await).into_response()
}

fn json_response(json: &Json) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], json.to_string()).into_response()
}

/// `/stream?BOOKMARK` gives what has changed since, and without one everything.
async fn stream(State(site): State<Site>, uri: Uri) -> Response {
    let bookmark = uri.query().unwrap_or_default();
    let mut changes = site.board.subscribe();
    let has_news = changes.wait_for(|board| board.bookmark() != bookmark);
    drop(tokio::time::timeout(LONGEST_WAIT, has_news).await);
    json_response(&site.board.borrow().news(bookmark))
}

/// `/past?TIME,TICK,SHAPE` gives a view, with its tree unless that has this shape. The last two
/// may be empty.
async fn past_view(State(site): State<Site>, uri: Uri) -> Response {
    let mut words = uri.query().unwrap_or_default().split(',');
    let Some(at) = words.next().and_then(|at| at.parse().ok()) else {
        return (StatusCode::BAD_REQUEST, "the time is no whole number").into_response();
    };
    let point = PastPoint { at, tick: words.next().and_then(|tick| tick.parse().ok()) };
    let past = Arc::clone(&site.past);
    let view = match tokio::task::spawn_blocking(move || past.view(point)).await {
        Ok(Ok(view)) => view,
        Ok(Err(why)) => return json_response(&json!({"refusal": why.to_string()})),
        Err(why) => return json_response(&json!({"refusal": why.to_string()})),
    };
    let PastView { at, tick, picture, earlier, later, caveat } = view;
    let tree = ShapedTree::new(picture.structure);
    site.board.send_modify(|board| board.keep_drawable(&tree));
    let is_known = words.next() == Some(&tree.shape);
    json_response(&json!({
        "at": at,
        "tick": tick,
        "earlier": earlier,
        "later": later,
        "caveat": caveat,
        "tree": (!is_known).then_some(tree),
        "snapshot": picture.snapshot,
        "blackboard": picture.blackboard,
    }))
}

/// The body `SHAPE,3,17` draws that tree with nodes 3 and 17 folded. No URL would hold them all.
async fn diagram(State(site): State<Site>, body: String) -> Response {
    let mut words = body.split(',');
    let Some(structure) = words.next().and_then(|shape| site.board.borrow().structure(shape))
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let folded: HashSet<usize> = words.filter_map(|id| id.parse().ok()).collect();
    ([(header::CONTENT_TYPE, SVG)], Diagram::new(&structure, &folded).to_string()).into_response()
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
