//! Puts the node together, runs it, and takes it apart.

pub(super) mod arguments;
pub(super) mod connect;
pub(super) mod discovery;
pub(super) mod driver;
pub(super) mod effects;
pub(super) mod endpoints;
pub(super) mod executor;
pub(super) mod journal;
pub(super) mod logging;
pub(super) mod parameters;
pub(super) mod program;
pub(super) mod reload;
pub(super) mod services;
pub(super) mod signals;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;
use std::{env, thread};

use futures::channel::oneshot;
use parking_lot::Mutex;
use rclrs::{Context, CreateBasicExecutor, InitOptions, IntoPrimitiveOptions, Node, SpinOptions};

use self::arguments::Arguments;
use self::connect::Loader;
use self::discovery::GraphWatch;
use self::driver::Handle;
use self::effects::Dispatcher;
use self::endpoints::Endpoints;
use self::executor::Executor;
use self::journal::Journal;
use self::parameters::Parameters;
use self::reload::Control;
use self::signals::Signals;
use super::cause;
use super::messages::ClockMessage;
use super::send_queue::SendQueue;
use super::threads::ThreadGuard;
use crate::goals::requests::Requests;
use crate::goals::{Ledger, Prefix};
use crate::report::Reporter;
use crate::run::clock::Clock;
use crate::tree::Registry;

const USAGE: &str = "\
Runs a behavior tree as a ROS 2 node.

Usage: bt_executor --ros-args -p tree_file:=TREE -p node_files:=[MANIFEST,...] [--params-file FILE]

config/bt_executor.yaml explains every parameter. `bt check` finds mistakes without a robot.";

/// Runs the ROS node with the node types of `registry`, until a signal or the tree ends it.
///
/// It reads the process's arguments, and handles SIGINT, SIGTERM and SIGHUP. Nodes are ticked by
/// one thread at a time, but not always by the same one.
pub fn run(registry: Registry) -> ExitCode {
    let words: Vec<_> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    match words.get(1).map(String::as_str) {
        Some("-h" | "--help") => println!("{USAGE}"),
        Some("-V" | "--version") => println!("bt_executor {}", env!("CARGO_PKG_VERSION")),
        _ => {
            let outcome = join_ros(words, registry).map_err(|why| eprintln!("error: {why}"));
            return if outcome == Ok(true) { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        }
    }
    ExitCode::SUCCESS
}

fn join_ros(words: Vec<String>, registry: Registry) -> Result<bool, Box<dyn Error>> {
    let signals = Signals::catch()?;
    let context =
        Context::new(Arguments::mend(words)?.words.clone(), InitOptions::new()).map_err(cause)?;
    let spinner = context.create_basic_executor();
    let node = spinner.create_node("bt_executor").map_err(cause)?;
    logging::forward_to(node.logger());
    Ok(serve(&node, spinner, signals, registry).unwrap_or_else(|why| {
        tracing::error!("{why}");
        false
    }))
}

/// Tells whether the process ends in success.
fn serve(
    node: &Node,
    mut spinner: rclrs::Executor,
    signals: Signals,
    registry: Registry,
) -> Result<bool, Box<dyn Error>> {
    let started_at = Instant::now();
    let parameters = Parameters::declare(node)?;
    let (tree, wiring) =
        connect::read(&parameters.recipe, &registry).map_err(|_| "The tree cannot run")?;

    let prefix = Prefix::random();
    let (journal, inheritance) =
        Journal::open(state_folder(node, parameters.state_dir.clone()), prefix);
    let link = Requests::new(
        Ledger::new(prefix, parameters.settings.halt_timeout, started_at),
        started_at,
    );
    let (courier, monitor) = (SendQueue::start()?, Reporter::start(node, parameters.groot)?);
    let clock = Clock::new(parameters.use_sim_time);
    let executor = Handle::new(|waker| {
        let dispatcher = Dispatcher::new(link, journal.clone(), courier, waker);
        Executor::new(dispatcher, monitor, parameters.settings, clock)
    });

    let pool = Arc::new(Mutex::new(Endpoints::new(node, &executor)));
    let _clock = parameters
        .use_sim_time
        .then(|| follow_clock(&mut pool.lock(), executor.clone()))
        .transpose()?;
    let loader = Loader {
        registry,
        pool: Arc::clone(&pool),
        executor: executor.clone(),
        journal,
        started_at,
    };
    loader.inherit(inheritance);
    match loader.connect(tree, wiring) {
        Ok(program) => loader.swap(program),
        Err(_) => drop(executor.update(|executor| executor.fail("the tree cannot be connected"))),
    }
    let control = Arc::new(Mutex::new(Control::new(loader, parameters.recipe.clone())));
    parameters.connect(&control);
    let _services = services::offer(node, &executor, &control).map_err(cause)?;
    let _graph = GraphWatch::start(node, pool, ThreadGuard::new("the graph", &executor))?;
    signals.forward(executor.clone())?;

    let (commands, (stop, stopped)) = (Arc::clone(spinner.commands()), oneshot::channel());
    let vigil = ThreadGuard::new("services", &executor);
    let spin = move || {
        let _vigil = vigil;
        spinner.spin(SpinOptions::default().until_promise_resolved(stopped))
    };
    let spinning = thread::Builder::new().name("services".into()).spawn(spin)?;
    let done = executor.run();
    // A process that exits while rclrs spins ends in SIGSEGV. The promise reaches a thread that
    // has not yet begun to spin, and the halt reaches the workers of one that has died.
    stop.send(()).ok();
    commands.halt_spinning();
    let success = done.is_some_and(Executor::finish);
    spinning.join().into_iter().flatten().for_each(|error| tracing::warn!("{}", cause(error)));
    Ok(success)
}

/// The node has a subscription of its own, but nothing tells when that has had a message.
fn follow_clock(pool: &mut Endpoints, executor: Handle) -> Result<impl Sized + use<>, String> {
    let on_clock = move |_: &mut (), ClockMessage { clock }: ClockMessage| {
        let ros = i64::from(clock.sec) * 1_000_000_000 + i64::from(clock.nanosec);
        executor.update(|executor| executor.set_sim_time(ros));
    };
    pool.workers
        .for_topic(false)
        .create_subscription("/clock".qos(rclrs::QOS_PROFILE_CLOCK), on_clock)
        .map_err(cause)
}

/// Where the processes of this node's name and domain keep their records.
fn state_folder(node: &Node, state_dir: Option<PathBuf>) -> PathBuf {
    let state_dir = state_dir.unwrap_or_else(|| {
        let ros_home = env::var_os("ROS_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
        ros_home
            .unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".ros"))
            .join("bt_executor")
    });
    // No ROS name has a dot, so no two names give one folder.
    let name = node.fully_qualified_name().trim_start_matches('/').replace('/', ".");
    state_dir.join(format!("domain_{}", node.domain_id())).join(name)
}
