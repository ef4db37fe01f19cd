//! Puts the node together, runs it, and takes it apart.

mod arguments;
mod connect;
mod discovery;
mod driver;
mod effects;
mod endpoints;
mod exit;
mod job_store;
mod journal;
mod lifecycle;
mod logging;
mod navigator;
mod nudge;
mod parameters;
mod reload;
mod servers;
mod services;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, thread};

use futures::channel::oneshot;
use parking_lot::Mutex;
use rclrs::{
    Context, CreateBasicExecutor, Executor, InitOptions, IntoNodeOptions, Node, SpinOptions,
};

use self::arguments::Arguments;
use self::connect::ProgramLoader;
use self::discovery::GraphWatch;
pub(super) use self::driver::DriverHandle;
use self::endpoints::Endpoints;
use self::exit::{ExitDeadline, Signals};
use self::job_store::JobStore;
use self::journal::Journal;
use self::lifecycle::Lifecycle;
use self::logging::LogThread;
use self::parameters::{Overrides, Parameters};
use self::reload::ControlThread;
pub(super) use self::services::offer_raw;
use super::error::RosError;
use super::monitor::TreeLog;
use super::names::NameResolver;
use super::raw::check_distribution;
use super::threads::ThreadGuard;
use crate::base::{Diagnostic, Diagnostics, Source, package};
use crate::goals::Prefix;
use crate::report::record::{RecordSettings, default_folder, node_folder};
use crate::report::{Reporter, Sink};
use crate::run::RunInput;
use crate::tree::Registry;

const USAGE: &str = "\
Runs a behavior tree as a ROS 2 node.

Usage: bt_executor --ros-args -p tree_file:=TREE -p node_files:=[MANIFEST,...] [--params-file FILE]

config/bt_executor.yaml explains every parameter. `bt check` finds mistakes without a robot.";

/// What sets one program apart from another.
struct ProgramRole {
    name: &'static str,
    usage: &'static str,
    /// Changes the values that parameters are given, and gives the manifests that are built in.
    adapt: fn(&mut Overrides, &mut Diagnostics) -> Vec<Arc<Source>>,
}

/// Runs the ROS node with the node types of `registry`, until a signal or the tree ends it.
///
/// It reads the process's arguments, and handles SIGINT, SIGTERM and SIGHUP. Nodes are ticked by
/// one thread at a time, but not always by the same one. If a thread is still blocked when the
/// last goal has ended, this ends the process and does not return.
pub fn run(registry: Registry) -> ExitCode {
    run_as(&ProgramRole { name: "bt_executor", usage: USAGE, adapt: |_, _| Vec::new() }, registry)
}

/// As [`run`], in the place of Nav2's `bt_navigator`: a managed node with Nav2's nodes, actions and
/// parameters.
pub fn run_navigator(registry: Registry) -> ExitCode {
    let role =
        ProgramRole { name: "bt_navigator", usage: navigator::USAGE, adapt: navigator::adapt };
    run_as(&role, registry)
}

fn run_as(role: &ProgramRole, registry: Registry) -> ExitCode {
    let words: Vec<_> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    match words.get(1).map(String::as_str) {
        Some("-h" | "--help") => println!("{}", role.usage),
        Some("-V" | "--version") => println!("{} {}", role.name, env!("CARGO_PKG_VERSION")),
        _ => match join_ros(role, words, registry) {
            Ok(deadline) => return deadline.met(),
            Err(why) => {
                eprintln!("error: {why}");
                return ExitCode::FAILURE;
            }
        },
    }
    ExitCode::SUCCESS
}

fn join_ros(
    role: &ProgramRole,
    words: Vec<String>,
    registry: Registry,
) -> Result<ExitDeadline, RosError> {
    check_distribution()?;
    let signals = Signals::catch()?;
    let arguments = Arguments::split(words);
    let context = Context::new(arguments.for_rcl.clone(), InitOptions::new())?;
    let spinner = context.create_basic_executor();
    // rclrs's own parameter services could neither refuse a request whole nor wait for a load.
    let node = spinner.create_node(role.name.start_parameter_services(false))?;
    let log = LogThread::start(&node)?;
    let deadline = serve(role, &node, spinner, &signals, &arguments, registry);
    log.finish();
    deadline
}

/// Runs the node to its end. The rest of the exit has until the deadline that this returns.
///
/// Whatever is wrong with the parameters or the tree, the node gets as far as cancelling what
/// earlier processes have left, and fails only then.
fn serve(
    role: &ProgramRole,
    node: &Node,
    mut spinner: Executor,
    signals: &Signals,
    arguments: &Arguments,
    registry: Registry,
) -> Result<ExitDeadline, RosError> {
    let mut mistakes = Diagnostics::default();
    let full_name = node.fully_qualified_name();
    let mut overrides = Overrides::read(&arguments.overrides, &full_name, &mut mistakes);
    let built_in = (role.adapt)(&mut overrides, &mut mistakes);
    let parameters = Parameters::new(overrides, built_in, &full_name, &mut mistakes);
    let config = parameters.config();
    let prefix = Prefix::random();
    let state_dir = config.state_dir.clone();
    let folder =
        own_folder(node, state_dir.unwrap_or_else(|| package::ros_home().join("bt_executor")));
    let jobs = JobStore::new(folder.clone());
    let (journal, inheritance) = Journal::open(folder, prefix);
    let refusal = |why| Diagnostic::error(format!("cannot publish behavior_tree_log: {why}"));
    let tree_log = config.behavior_tree_log.then(|| TreeLog::new(node).map_err(refusal));
    let tree_log = tree_log.and_then(|made| Some(Box::new(mistakes.keep(made)?) as Box<dyn Sink>));
    let reporter = Reporter::start_with(node, config.groot(), tree_log).or_else(|why| {
        mistakes.push(Diagnostic::error(why.to_string()));
        Reporter::start(node, None)
    })?;
    let record = (config.record_bytes() > 0).then(|| RecordSettings {
        folder: own_folder(node, config.record_dir.clone().unwrap_or_else(default_folder)),
        max_bytes: config.record_bytes(),
        node: node.fully_qualified_name(),
        run: prefix.to_string(),
        is_live: true,
    });
    let driver =
        DriverHandle::new(config, prefix, reporter, journal.clone(), jobs.clone(), record)?;
    let lifecycle = config.lifecycle.then(|| Lifecycle::new(node, config.bond_heartbeat_period()));
    let refusal = |why| Diagnostic::error(format!("cannot be a managed node: {why}"));
    let lifecycle = lifecycle.and_then(|made| mistakes.keep(made.map_err(refusal)));
    if lifecycle.is_some() {
        driver.apply(RunInput::Deactivate);
    }
    let _replies = ThreadGuard::new("replies", &driver).over_node(node)?;

    let names = NameResolver::new(&node.name(), &node.namespace(), &arguments.remaps);
    let mut endpoints = Endpoints::new(node, names, &driver);
    endpoints.inherit(inheritance);
    if config.use_sim_time {
        endpoints.follow_clock()?;
    }
    let endpoints = Arc::new(Mutex::new(endpoints));
    let graph = GraphWatch::start(node, &endpoints, ThreadGuard::new("the graph", &driver))?;
    signals.forward_to(&driver);

    let loader =
        ProgramLoader::new(registry, endpoints, graph.waker(), &driver, journal, jobs.clone());
    let control = ControlThread::start(node, loader, parameters, lifecycle, mistakes, &driver)?;
    let _services = services::offer(node, &driver, &control, &jobs)?;

    let commands = Arc::clone(spinner.commands());
    let (stop, stopped) = oneshot::channel();
    let guard = ThreadGuard::new("services", &driver);
    let spin = move || {
        let _guard = guard;
        spinner.spin(SpinOptions::default().until_promise_resolved(stopped))
    };
    let spinning = thread::Builder::new().name("services".into()).spawn(spin)?;

    let (done, success) = driver.run();
    let deadline = ExitDeadline::set(success);
    if let Some(done) = &done {
        done.servers.wait_for_replies();
    }
    // A process that exits while rclrs spins ends in SIGSEGV. The promise reaches a thread that
    // has not yet begun to spin, and the halt reaches the workers of one that has died.
    stop.send(()).ok();
    commands.halt_spinning();
    if let Some(done) = done {
        done.finish();
    }
    for error in spinning.join().into_iter().flatten() {
        tracing::warn!("{}", RosError::from(error));
    }
    control.finish();
    Ok(deadline)
}

/// The folder under `root` for the processes of this node's name and domain.
fn own_folder(node: &Node, root: PathBuf) -> PathBuf {
    node_folder(&root, node.domain_id(), &node.fully_qualified_name())
}
