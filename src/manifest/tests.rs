//! Manifests under real trees, with a few made-up types in place of ROS.

mod conditions;
mod mistakes;
mod requests;

use std::sync::Arc;
use std::time::Duration;

use super::{Manifest, Wiring};
use crate::base::interface::samples::{DOUBLE, TEXT, message, stamped_point, time};
use crate::base::interface::{Length, MessageType, Part, Sort, Type, TypeName};
use crate::base::{Diagnostic, Diagnostics, Source, Time, Value};
use crate::goals::requests::{Connection, Requests, Target};
use crate::goals::{Address, Event, Ledger, PeerId, Prefix, Route, ServerId};
use crate::tree::{LoadOptions, Registry, Status, Tree};

fn describe(name: &TypeName, part: Part) -> Result<Arc<MessageType>, Diagnostic> {
    let fields = match (&*name.name, part) {
        ("Reading", _) => {
            vec![("level", DOUBLE), ("note", TEXT), ("all", Type::List(DOUBLE.into(), Length::Any))]
        }
        ("Go", Part::Goal) => {
            vec![("to", stamped_point()), ("limit", time("Duration")), ("note", TEXT)]
        }
        ("Go", Part::Feedback) => vec![("left", DOUBLE)],
        ("Go", _) => vec![("code", Type::Integer { signed: false, bits: 8 })],
        ("Ask", _) => vec![("ok", Type::Bool)],
        _ => return Err(Diagnostic::error(format!("unknown interface type `{name}`"))),
    };
    let Type::Message(described) = message(&name.to_string(), &fields) else { unreachable!() };
    Ok(described)
}

/// A tree whose servers are all there, and whose messages the test brings.
struct Rig {
    tree: Tree,
    wiring: Wiring,
    requests: Requests,
    now: Time,
    route: Route,
}

impl Rig {
    fn load(manifests: &[&str], body: &str) -> Result<(Self, Diagnostics), Diagnostics> {
        let source = |(index, text)| Source::from_text(&format!("{index}.yaml"), text);
        let sources = manifests.iter().copied().enumerate().map(source);
        let (mut registry, mut options, mut found) =
            (Registry::new(), LoadOptions::default(), Diagnostics::default());
        let binding = Manifest::from_sources(sources, Some(describe), &mut found)
            .bind(&mut registry, &mut options);
        let xml =
            format!(r#"<root BTCPP_format="4"><BehaviorTree ID="T">{body}</BehaviorTree></root>"#);
        let loaded = Tree::load(&Source::from_text("tree.xml", xml).unwrap(), &registry, &options);
        let tree = loaded.map(|(tree, _)| tree).map_err(|errors| found.extend(errors)).ok();
        let wiring = binding.finish(tree.as_ref(), &mut found);
        let Some(tree) = tree.filter(|_| !found.has_errors()) else { return Err(found) };

        let mut ledger = Ledger::new(Prefix::random(), Duration::from_secs(2), Time::ZERO);
        let route = ledger.route(ServerId(0), &Address::sample("base", "base"));
        ledger.handle(route.server, Event::Ready);
        let mut requests = Requests::new(ledger, Time::ZERO);
        let connections = wiring.endpoints.keys().map(|endpoint| Connection {
            name: endpoint.name.as_str().into(),
            reply_type: None,
            target: match endpoint.type_name.sort {
                Sort::Action => Target::Action(route.clone()),
                Sort::Service => Target::Service(PeerId(0)),
                Sort::Message => Target::Publisher(PeerId(0)),
            },
        });
        requests.connect(connections.collect());
        Ok((Self { tree, wiring, requests, now: Time::ZERO, route }, found))
    }

    fn new(manifest: &str, body: &str) -> Self {
        Self::load(&[manifest], body).unwrap_or_else(|found| panic!("{found}")).0
    }

    fn set(&mut self, key: &str, json: serde_json::Value) {
        self.put(key, (&json).into());
    }

    fn put(&mut self, key: &str, value: Value) {
        let slot = self.tree.blackboard_mut().ensure_root_slot(key);
        self.tree.blackboard_mut().set(slot, value, self.now);
    }

    fn get(&self, key: &str) -> serde_json::Value {
        let blackboard = self.tree.blackboard();
        blackboard.value(blackboard.root_slot(key).unwrap()).to_json()
    }

    /// Ticks after `seconds` have passed.
    fn tick(&mut self, seconds: f64) -> Status {
        self.now += Duration::from_secs_f64(seconds);
        for topic in &self.wiring.topics {
            topic.expire(self.tree.blackboard_mut(), self.now);
        }
        self.requests.take_reports();
        self.tree.tick(self.now, &mut self.requests).unwrap()
    }
}
