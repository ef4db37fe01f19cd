//! Finds an executor in the ROS graph and subscribes to its topics.

use std::any::Any;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rclrs::{
    Context, CreateBasicExecutor, ExecutorCommands, IntoNodeOptions, Node, QoSProfile, RclrsError,
    SpinOptions, SubscriptionOptions,
};
use serde::de::DeserializeOwned;

use super::topics::{events_qos, latched_qos};
use crate::base::interface::is_relative_name;
use crate::report::structure::Structure;
use crate::report::wire::{BlackboardView, EventView, Snapshot, decode};
use crate::ros::messages::{DiagnosticStatus, Text};

/// How long discovery gets to bring up all the executors that run already.
const SETTLING_TIME: Duration = Duration::from_secs(1);
const SEARCH_PERIOD: Duration = Duration::from_millis(200);
/// How often to look for further executors, beside the one that is followed.
const LOOKOUT_PERIOD: Duration = Duration::from_secs(1);
const MAX_QUEUED_UPDATES: usize = 8192;

/// A message or a discovery.
pub(crate) enum Update {
    /// The only executor, which is followed since the user has named none.
    Found(String),
    /// The executors that run beside the one that is followed.
    Others(Vec<String>),
    Tree(Structure),
    Snapshot(Snapshot),
    Blackboard(BlackboardView),
    Event(EventView),
    Heartbeat {
        tick: u64,
        /// Earlier releases send none.
        stamp: Option<f64>,
    },
    Unreadable(String),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ListenError {
    #[error("several executors run; name one of them: {}", .0.join(", "))]
    Several(Vec<String>),
    #[error("cannot use ROS: {0}")]
    Ros(#[from] RclrsError),
}

#[derive(Debug, thiserror::Error)]
#[error("expected a ROS node name, such as /robot1/bt_executor")]
pub(crate) struct NotANodeName;

/// The fully qualified form of a node's name, as typed by a user.
pub(crate) fn node_name(text: &str) -> Result<String, NotANodeName> {
    let name = text.strip_prefix('/').unwrap_or(text);
    if is_relative_name(name) { Ok(format!("/{name}")) } else { Err(NotANodeName) }
}

pub(crate) struct Listener {
    node: Node,
    commands: Arc<ExecutorCommands>,
    spinner: Option<JoinHandle<()>>,
    sender: mpsc::SyncSender<Update>,
    updates: mpsc::Receiver<Update>,
    subscriptions: Vec<Box<dyn Any>>,
    followed: Option<String>,
    next_search: Instant,
}

impl Listener {
    /// Follows `wanted`, or else the only executor, as soon as it appears.
    pub(crate) fn open(wanted: Option<&str>) -> Result<Self, ListenError> {
        let mut executor = Context::default_from_env()?.create_basic_executor();
        let name = format!("_bt_watch_{}", std::process::id());
        let options = name.as_str().start_parameter_services(false).enable_rosout(false);
        let node = executor.create_node(options)?;
        let commands = Arc::clone(executor.commands());
        let (sender, updates) = mpsc::sync_channel(MAX_QUEUED_UPDATES);
        let spinner = thread::spawn(move || drop(executor.spin(SpinOptions::default())));
        let mut listener = Self {
            node,
            commands,
            spinner: Some(spinner),
            sender,
            updates,
            subscriptions: Vec::new(),
            followed: None,
            next_search: Instant::now() + SETTLING_TIME,
        };
        wanted.into_iter().try_for_each(|name| listener.subscribe(name))?;
        Ok(listener)
    }

    pub(crate) fn domain(&self) -> usize {
        self.node.domain_id()
    }

    /// What has arrived since the last call.
    pub(crate) fn poll(&mut self) -> Result<Vec<Update>, ListenError> {
        let found = if self.next_search <= Instant::now() { self.search()? } else { None };
        Ok(found.into_iter().chain(self.updates.try_iter().take(MAX_QUEUED_UPDATES)).collect())
    }

    fn search(&mut self) -> Result<Option<Update>, ListenError> {
        let mut executors = self.executors()?;
        if let Some(followed) = &self.followed {
            self.next_search = Instant::now() + LOOKOUT_PERIOD;
            executors.retain(|name| name != followed);
            return Ok(Some(Update::Others(executors)));
        }
        self.next_search = Instant::now() + SEARCH_PERIOD;
        if executors.len() > 1 {
            return Err(ListenError::Several(executors));
        }
        let Some(only) = executors.pop() else { return Ok(None) };
        self.subscribe(&only)?;
        Ok(Some(Update::Found(only)))
    }

    /// The names under which the monitor topics are published, by an executor or by a bag.
    fn executors(&self) -> Result<Vec<String>, RclrsError> {
        let topics = self.node.get_topic_names_and_types()?;
        let is_published = |topic: String| {
            topics.get(&topic).is_some_and(|types| types.iter().any(|t| t == "std_msgs/msg/String"))
                && self.node.count_publishers(&topic).is_ok_and(|count| count > 0)
        };
        let mut names: Vec<String> = (topics.keys())
            .filter_map(|topic| topic.strip_suffix("/snapshot"))
            .filter(|name| ["tree", "snapshot"].iter().all(|t| is_published(format!("{name}/{t}"))))
            .map(str::to_owned)
            .collect();
        names.sort();
        Ok(names)
    }

    fn subscribe(&mut self, executor: &str) -> Result<(), RclrsError> {
        self.followed = Some(executor.to_owned());
        self.follow_json(format!("{executor}/tree"), latched_qos(), Update::Tree)?;
        self.follow_json(format!("{executor}/snapshot"), latched_qos(), Update::Snapshot)?;
        self.follow_json(format!("{executor}/blackboard"), latched_qos(), Update::Blackboard)?;
        self.follow_json(format!("{executor}/events"), events_qos(), Update::Event)?;
        self.follow(&format!("{executor}/status"), latched_qos(), |status: DiagnosticStatus| {
            let value = |key| Some(&status.values.iter().find(|pair| pair.key == key)?.value);
            let stamp = value("stamp").and_then(|stamp| stamp.parse::<f64>().ok());
            Update::Heartbeat {
                tick: value("tick").and_then(|tick| tick.parse().ok()).unwrap_or(0),
                stamp: stamp.filter(|stamp| stamp.is_finite()),
            }
        })
    }

    fn follow_json<T: DeserializeOwned + 'static>(
        &mut self,
        topic: String,
        qos: QoSProfile,
        update: fn(T) -> Update,
    ) -> Result<(), RclrsError> {
        self.follow(&topic.clone(), qos, move |text: Text| match decode(&text.data) {
            Ok(message) => update(message),
            Err(why) => Update::Unreadable(format!("Cannot read {topic}: {why}")),
        })
    }

    fn follow<M: rosidl_runtime_rs::Message>(
        &mut self,
        topic: &str,
        qos: QoSProfile,
        read: impl Fn(M) -> Update + Send + Sync + 'static,
    ) -> Result<(), RclrsError> {
        let sender = self.sender.clone();
        let mut options = SubscriptionOptions::new(topic);
        options.qos = qos;
        // The queue is full only while the output is blocked. The next snapshot makes up for it.
        let forward = move |message: M| drop(sender.try_send(read(message)));
        self.subscriptions.push(Box::new(self.node.create_subscription(options, forward)?));
        Ok(())
    }
}

impl Drop for Listener {
    /// Leaving the process while rclrs spins would crash it.
    fn drop(&mut self) {
        let Some(spinner) = self.spinner.take() else { return };
        // A halt that comes before the spinning has begun is forgotten, so it is repeated.
        while !spinner.is_finished() {
            self.commands.halt_spinning();
            thread::sleep(Duration::from_millis(5));
        }
        drop(spinner.join());
    }
}
