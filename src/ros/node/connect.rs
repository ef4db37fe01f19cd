//! Turns files into a program, and connects it to ROS, away from the tick.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::driver::Handle;
use super::endpoints::Endpoints;
use super::journal::Journal;
use super::program::{Input, Peers, Program};
use crate::base::interface::{Sort, TypeName};
use crate::base::{Diagnostic, Diagnostics, Severity, Source, Span};
use crate::goals::requests::{Connection, Target};
use crate::goals::{Address, Record, Route};
use crate::manifest::{Endpoint, Manifest, Wiring};
use crate::ros::installed_types;
use crate::run::schedule::TopicBudget;
use crate::run::settings::TreeFiles;
use crate::tree::{LoadOptions, Registry, Tree};

/// How long a first tick waits at most for other processes to be discovered, and how long for
/// a new topic of processes that are known already.
const DISCOVERY: Duration = Duration::from_secs(1);
const MATCHING: Duration = Duration::from_millis(200);

/// Reads and checks everything, without a word to the robot. All findings are logged.
pub(crate) fn read(recipe: &TreeFiles, registry: &Registry) -> Result<(Tree, Wiring), Diagnostics> {
    let mut found = Diagnostics::default();
    let manifest = Manifest::load(&recipe.node_files, installed_types(), &mut found);
    let tree_id = Some(recipe.tree_id.clone()).filter(|id| !id.is_empty());
    let mut options =
        LoadOptions { tree_id, dirs: recipe.tree_dirs.clone(), ..LoadOptions::default() };
    let mut registry = registry.clone();
    let binding = manifest.bind(&mut registry, &mut options);
    let tree = found.keep(source(recipe)).and_then(|source| {
        let (tree, more) = match Tree::load(&source, &registry, &options) {
            Ok((tree, warnings)) => (Some(tree), warnings),
            Err(errors) => (None, errors),
        };
        found.extend(more);
        tree
    });
    let wiring = binding.finish(tree.as_ref(), &mut found);
    log(&found);
    tree.filter(|_| !found.has_errors()).map(|tree| (tree, wiring)).ok_or(found)
}

fn source(recipe: &TreeFiles) -> Result<Arc<Source>, Diagnostic> {
    match (recipe.tree_xml.trim(), recipe.tree_file.trim()) {
        ("", "") => Err(Diagnostic::error("no tree is given").with_help(
            "set `tree_file` or `tree_xml`; in a parameter file, under `/**` or the node's full name",
        )),
        ("", file) => Source::read(file),
        _ => Source::from_text("tree_xml", &*recipe.tree_xml),
    }
}

pub(crate) fn log(found: &Diagnostics) {
    for diagnostic in found.iter() {
        match diagnostic.severity {
            Severity::Error => tracing::error!("{}", diagnostic.render(false)),
            Severity::Warning => tracing::warn!("{}", diagnostic.render(false)),
        }
    }
}

pub(crate) struct Loader {
    pub registry: Registry,
    pub pool: Arc<Mutex<Endpoints>>,
    pub executor: Handle,
    pub journal: Journal,
    pub started_at: Instant,
}

impl Loader {
    pub fn prepare(&self, recipe: &TreeFiles) -> Result<Program, Diagnostics> {
        let (tree, wiring) = read(recipe, &self.registry)?;
        self.connect(tree, wiring)
    }

    /// Subscribes, and makes the clients and publishers. The running tree notices nothing.
    pub fn connect(&self, tree: Tree, wiring: Wiring) -> Result<Program, Diagnostics> {
        let (mut pool, mut found) = (self.pool.lock(), Diagnostics::default());
        let refusal = |endpoint: &Endpoint, span: &Span, why| {
            Diagnostic::error(format!("cannot use `{}`: {why}", endpoint.name)).at(span)
        };
        let mut inputs = Vec::new();
        for topic in wiring.topics {
            let feed = pool
                .feed(&topic.endpoint)
                .map_err(|why| refusal(&topic.endpoint, &topic.span, why));
            inputs.extend(found.keep(feed).map(|feed| Input {
                topic,
                feed,
                share: TopicBudget::new(Instant::now()),
            }));
        }
        let (mut peers, mut addresses) = (Peers::default(), Vec::new());
        for (endpoint, span) in &wiring.endpoints {
            let connection = connect(endpoint, &mut pool, &mut peers, &mut addresses);
            peers
                .connections
                .extend(found.keep(connection.map_err(|why| refusal(endpoint, span, why))));
        }
        let discovered_at = (self.started_at + DISCOVERY).max(pool.grew_at + MATCHING);
        drop(pool);
        if found.has_errors() {
            log(&found);
            return Err(found);
        }
        self.journal.add_routes(addresses);
        let Wiring { each_run, blind, .. } = wiring;
        Ok(Program { tree, each_run, inputs, peers, blind, discovered_at })
    }

    pub fn swap(&self, program: Program) {
        drop(self.executor.update(|executor| executor.swap(program)));
    }

    /// Has the ledger cancel the goals that dead processes left.
    pub fn inherit(&self, record: Record) {
        let route = |address: &Address| -> Option<Route> {
            let of = TypeName::parse(&address.type_name, Sort::Action).map_err(|why| why.message);
            let route =
                of.and_then(|of| self.pool.lock().route(&address.server, &of, &address.resource));
            let server = &address.server;
            route.map_err(|why| tracing::warn!("Cannot look for old goals on {server}: {why}")).ok()
        };
        let routes: Vec<_> = record.routes.iter().filter_map(route).collect();
        let goals: Vec<_> =
            record.goals.iter().filter_map(|(id, it)| Some((*id, route(it)?))).collect();
        self.executor.update(|executor| {
            let ledger = &mut executor.dispatcher.link.ledger;
            record.prefixes.into_iter().for_each(|prefix| ledger.inherit_prefix(prefix));
            routes.into_iter().for_each(|it| ledger.inherit_route(it, record.upcoming.clone()));
            goals.into_iter().for_each(|(id, route)| ledger.inherit_goal(id, route));
        });
    }
}

fn connect(
    endpoint: &Endpoint,
    pool: &mut Endpoints,
    peers: &mut Peers,
    addresses: &mut Vec<Address>,
) -> Result<Connection, String> {
    Ok(match endpoint.type_name.sort {
        Sort::Action => {
            let name = pool.action_name(&endpoint.name)?;
            let resource = endpoint.resource.as_deref().map_or(Arc::clone(&name), Arc::from);
            let route = pool.route(&name, &endpoint.type_name, &resource)?;
            let type_name = endpoint.type_name.to_string().into();
            addresses.push(Address { server: Arc::clone(&name), type_name, resource });
            Connection { target: Target::Action(route), name }
        }
        Sort::Service => {
            let caller = pool.service(endpoint)?;
            let name = Arc::clone(&caller.name);
            peers.services.push(caller);
            Connection { target: Target::Service(peers.services.len() - 1), name }
        }
        Sort::Message => {
            peers.outlets.push(pool.outlet(endpoint)?);
            Connection {
                target: Target::Publisher(peers.outlets.len() - 1),
                name: endpoint.name.as_str().into(),
            }
        }
    })
}
