//! Every parameter of the node itself, and the values that it takes.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use crate::base::Value;
use crate::base::package::{self, PackageError};
use crate::run::{OnFinish, Settings, TreeFiles};

const USUAL_RECORD_MB: i64 = 200;
const TICK_RATES: RangeInclusive<f64> = 0.001..=10_000.0;
const BOND_HEARTBEAT_PERIOD: Duration = Duration::from_millis(100);

/// What the parameters say.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeConfig {
    pub files: TreeFiles,
    pub settings: Settings,
    pub state_dir: Option<PathBuf>,
    pub record_dir: Option<PathBuf>,
    record_max_mb: Option<f64>,
    pub use_sim_time: bool,
    pub lifecycle: bool,
    pub autostart_node: bool,
    pub behavior_tree_log: bool,
    bond_heartbeat_period: Option<Duration>,
    groot_port: u16,
    groot_address: Option<IpAddr>,
}

impl NodeConfig {
    /// How much the flight record may take. With 0 there is none.
    pub fn record_bytes(&self) -> u64 {
        (self.record_max_mb.unwrap_or(USUAL_RECORD_MB as f64) * 1e6) as u64
    }

    pub fn bond_heartbeat_period(&self) -> Duration {
        self.bond_heartbeat_period.unwrap_or(BOND_HEARTBEAT_PERIOD)
    }

    /// Where Groot2 is served, if it is.
    pub fn groot(&self) -> Option<SocketAddr> {
        let address = self.groot_address.unwrap_or(Ipv4Addr::LOCALHOST.into());
        (self.groot_port != 0).then_some(SocketAddr::new(address, self.groot_port))
    }
}

/// What a value should have been.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Expected {
    #[error("must be of type string")]
    Text,
    #[error("must be of type bool: `true` or `false`")]
    Flag,
    #[error("must be a list of paths")]
    Paths,
    #[error("must be a number from {} to {}", TICK_RATES.start(), TICK_RATES.end())]
    TickRate,
    #[error("must be a number of seconds, and not negative")]
    Seconds,
    #[error("must be `stop`, `repeat` or `exit`, not `{0:.60}`")]
    OnFinish(String),
    #[error("must be an integer from 0 to 65535")]
    Port,
    #[error("must be a number of megabytes from 0 to 1000000")]
    Megabytes,
    #[error("must be an IP address, such as 0.0.0.0")]
    Address,
    #[error(transparent)]
    Folder(#[from] PackageError),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TakesEffect {
    AtStart,
    AtOnce,
    /// So that a list can be set ahead of the tree that needs it.
    AtNextLoad,
    BySwap,
}

pub(super) struct ParameterDefinition {
    pub name: &'static str,
    pub description: &'static str,
    /// As [`NodeConfig::default`] has it.
    pub default: fn() -> Value,
    pub takes_effect: TakesEffect,
    pub set: fn(&mut NodeConfig, &Value) -> Result<(), Expected>,
}

/// At the start they are set in this order, so that `tree_xml` wins over `tree_file`.
pub(super) const DEFINITIONS: &[ParameterDefinition] = &[
    ParameterDefinition {
        name: "tree_file",
        description: "A path or package:// URL. Setting it swaps the tree.",
        default: || "".into(),
        takes_effect: TakesEffect::BySwap,
        set: |config, value| {
            config.files.tree_file = text(value)?;
            // The newer of the two counts.
            if !config.files.tree_file.trim().is_empty() {
                config.files.tree_xml.clear();
            }
            Ok(())
        },
    },
    ParameterDefinition {
        name: "tree_xml",
        description: "The tree as text, in place of a file.",
        default: || "".into(),
        takes_effect: TakesEffect::BySwap,
        set: |config, value| text(value).map(|new| config.files.tree_xml = new),
    },
    ParameterDefinition {
        name: "tree_id",
        description: "The tree to run, where the file has several.",
        default: || "".into(),
        takes_effect: TakesEffect::BySwap,
        set: |config, value| text(value).map(|new| config.files.tree_id = new),
    },
    ParameterDefinition {
        name: "tree_dirs",
        description: "Folders whose trees can be used as subtrees.",
        default: || Vec::new().into(),
        takes_effect: TakesEffect::AtNextLoad,
        set: |config, value| paths(value).map(|new| config.files.tree_dirs = new),
    },
    ParameterDefinition {
        name: "node_files",
        description: "The manifests.",
        default: || Vec::new().into(),
        takes_effect: TakesEffect::AtNextLoad,
        set: |config, value| paths(value).map(|new| config.files.node_files = new),
    },
    ParameterDefinition {
        name: "tick_rate",
        description: "Ticks a second.",
        default: || Settings::default().tick_rate.into(),
        takes_effect: TakesEffect::AtOnce,
        set: |config, value| tick_rate(value).map(|new| config.settings.tick_rate = new),
    },
    ParameterDefinition {
        name: "tick_on_event",
        description: "Also tick at once when an input changes or a goal ends.",
        default: || Settings::default().tick_on_event.into(),
        takes_effect: TakesEffect::AtOnce,
        set: |config, value| flag(value).map(|new| config.settings.tick_on_event = new),
    },
    ParameterDefinition {
        name: "autostart",
        description: "With false, wait for ~/start.",
        default: || Settings::default().autostart.into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| flag(value).map(|new| config.settings.autostart = new),
    },
    ParameterDefinition {
        name: "on_finish",
        description: "stop, repeat or exit.",
        default: || "stop".into(),
        takes_effect: TakesEffect::AtOnce,
        set: |config, value| on_finish(value).map(|new| config.settings.on_finish = new),
    },
    ParameterDefinition {
        name: "halt_timeout",
        description: "The longest wait, in seconds, for a cancelled goal to end.",
        default: || Settings::default().halt_timeout.as_secs_f64().into(),
        takes_effect: TakesEffect::AtOnce,
        set: |config, value| seconds(value).map(|new| config.settings.halt_timeout = new),
    },
    ParameterDefinition {
        name: "remember_halt",
        description: "~/halt and ~/pause hold across a restart. Default: if the tree persists.",
        default: || Value::Empty,
        takes_effect: TakesEffect::AtStart,
        set: |config, value| flag(value).map(|new| config.settings.remember_halt = Some(new)),
    },
    ParameterDefinition {
        name: "state_dir",
        description: "Where goal ids and jobs are kept. Default: under $ROS_HOME.",
        default: || "".into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| folder(value).map(|new| config.state_dir = new),
    },
    ParameterDefinition {
        name: "lifecycle",
        description: "Be a managed node: configure loads the tree, and activate starts it.",
        default: || false.into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| flag(value).map(|new| config.lifecycle = new),
    },
    ParameterDefinition {
        name: "autostart_node",
        description: "A managed node configures and activates itself.",
        default: || false.into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| flag(value).map(|new| config.autostart_node = new),
    },
    ParameterDefinition {
        name: "bond_heartbeat_period",
        description: "Seconds between a managed node's heartbeats on Nav2's bond; 0 is off.",
        default: || BOND_HEARTBEAT_PERIOD.as_secs_f64().into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| seconds(value).map(|new| config.bond_heartbeat_period = Some(new)),
    },
    ParameterDefinition {
        name: "behavior_tree_log",
        description: "Publish Nav2's topic of this name. It needs nav2_msgs.",
        default: || false.into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| flag(value).map(|new| config.behavior_tree_log = new),
    },
    ParameterDefinition {
        name: "record_dir",
        description: "Where the flight record is kept. Default: under $ROS_HOME.",
        default: || "".into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| folder(value).map(|new| config.record_dir = new),
    },
    ParameterDefinition {
        name: "record_max_mb",
        description: "The most that this node's flight records may take; 0 is off.",
        default: || USUAL_RECORD_MB.into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| megabytes(value).map(|new| config.record_max_mb = Some(new)),
    },
    ParameterDefinition {
        name: "groot_port",
        description: "The port for Groot2; 0 is off.",
        default: || 0.into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| port(value).map(|new| config.groot_port = new),
    },
    ParameterDefinition {
        name: "groot_address",
        description: "The address that Groot2 is served on.",
        default: || "127.0.0.1".into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| address(value).map(|new| config.groot_address = Some(new)),
    },
    ParameterDefinition {
        name: "use_sim_time",
        description: "Take the time from /clock.",
        default: || false.into(),
        takes_effect: TakesEffect::AtStart,
        set: |config, value| flag(value).map(|new| config.use_sim_time = new),
    },
];

fn text(value: &Value) -> Result<String, Expected> {
    value.as_str().map(str::to_owned).ok_or(Expected::Text)
}

fn folder(value: &Value) -> Result<Option<PathBuf>, Expected> {
    match text(value)?.trim() {
        "" => Ok(None),
        location => Ok(Some(package::resolve(location.as_ref())?)),
    }
}

fn flag(value: &Value) -> Result<bool, Expected> {
    if let Value::Bool(flag) = value { Ok(*flag) } else { Err(Expected::Flag) }
}

/// A list, or a single path. Empty items are left out, as most of ROS cannot write an empty list.
fn paths(value: &Value) -> Result<Vec<PathBuf>, Expected> {
    let items = if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
    let texts: Option<Vec<_>> = items.iter().map(|item| item.as_str().map(str::trim)).collect();
    let texts = texts.ok_or(Expected::Paths)?.into_iter();
    Ok(texts.filter(|text| !text.is_empty()).map(PathBuf::from).collect())
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().filter(|_| !matches!(value, Value::Bool(_)))
}

fn tick_rate(value: &Value) -> Result<f64, Expected> {
    number(value).filter(|rate| TICK_RATES.contains(rate)).ok_or(Expected::TickRate)
}

fn megabytes(value: &Value) -> Result<f64, Expected> {
    number(value).filter(|megabytes| (0.0..=1e6).contains(megabytes)).ok_or(Expected::Megabytes)
}

fn seconds(value: &Value) -> Result<Duration, Expected> {
    number(value).and_then(|_| value.to_duration().ok()).ok_or(Expected::Seconds)
}

fn on_finish(value: &Value) -> Result<OnFinish, Expected> {
    let word = text(value)?;
    OnFinish::parse(&word).ok_or(Expected::OnFinish(word))
}

fn port(value: &Value) -> Result<u16, Expected> {
    let Value::Int(port) = value else { return Err(Expected::Port) };
    u16::try_from(*port).map_err(|_| Expected::Port)
}

fn address(value: &Value) -> Result<IpAddr, Expected> {
    text(value)?.trim().parse().map_err(|_| Expected::Address)
}
