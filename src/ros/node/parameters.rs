//! Declares the node's parameters, and checks each value that they are given.

use std::any::Any;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use rclrs::{DeclarationError, Node, ParameterValue, ParameterVariant};

use super::reload::Control;
use crate::run::settings::{OnFinish, Settings, TreeFiles};

const TICK_RATES: std::ops::RangeInclusive<f64> = 0.001..=10_000.0;

type Text = Arc<str>;
/// Reads a value, or says what it should have been.
type Parse<P, T> = fn(&P) -> Result<T, String>;

/// The values at the start. The parameters stay declared while this lives.
pub(crate) struct Parameters {
    pub recipe: TreeFiles,
    pub settings: Settings,
    pub state_dir: Option<PathBuf>,
    pub groot: Option<SocketAddr>,
    pub use_sim_time: bool,
    declarer: Declarer,
}

impl Parameters {
    pub fn declare(node: &Node) -> Result<Self, String> {
        let mut it =
            Declarer { node: Arc::clone(node), control: Arc::default(), declared: Vec::new() };
        let no_paths = || ParameterValue::StringArray([].into());
        let recipe = TreeFiles {
            tree_file: it.recipe(
                "tree_file",
                "A path or package:// URL. Setting it swaps the tree.",
                "".into(),
                text,
                |recipe, file| {
                    // The newer of the two counts.
                    if !file.trim().is_empty() {
                        recipe.tree_xml.clear();
                    }
                    recipe.tree_file = file;
                },
            )?,
            tree_xml: it.recipe(
                "tree_xml",
                "The tree as text, in place of a file.",
                "".into(),
                text,
                |recipe, xml| recipe.tree_xml = xml,
            )?,
            tree_id: it.recipe(
                "tree_id",
                "The tree to run, where the file has several.",
                "".into(),
                text,
                |recipe, id| recipe.tree_id = id,
            )?,
            tree_dirs: it.recipe(
                "tree_dirs",
                "Folders whose trees can be used as subtrees.",
                no_paths(),
                paths,
                |recipe, dirs| recipe.tree_dirs = dirs,
            )?,
            node_files: it.recipe(
                "node_files",
                "The manifests.",
                no_paths(),
                paths,
                |recipe, files| recipe.node_files = files,
            )?,
        };
        let settings = Settings {
            tick_rate: it.setting(
                "tick_rate",
                "Ticks a second.",
                ParameterValue::Double(100.0),
                tick_rate,
                |settings, rate| settings.tick_rate = rate,
            )?,
            tick_on_event: it.setting(
                "tick_on_event",
                "Also tick at once when an input changes or a goal ends.",
                true,
                flag,
                |settings, on| settings.tick_on_event = on,
            )?,
            autostart: it.fixed("autostart", "With false, wait for ~/start.", true, flag)?,
            on_finish: it.setting(
                "on_finish",
                "stop, repeat or exit.",
                "stop".into(),
                on_finish,
                |settings, it| settings.on_finish = it,
            )?,
            halt_timeout: it.setting(
                "halt_timeout",
                "The longest wait, in seconds, for a cancelled goal to end.",
                ParameterValue::Double(2.0),
                seconds,
                |settings, it| settings.halt_timeout = it,
            )?,
        };
        let state_dir = it.fixed(
            "state_dir",
            "Where live goal ids are kept. Default: under $ROS_HOME.",
            "".into(),
            folder,
        )?;
        let port = it.fixed("groot_port", "The port for Groot2; 0 is off.", 0, port)?;
        let address = it.fixed(
            "groot_address",
            "The address that Groot2 is served on.",
            "127.0.0.1".into(),
            address,
        )?;
        Ok(Self {
            recipe,
            settings,
            state_dir,
            groot: (port != 0).then_some(SocketAddr::new(address, port)),
            use_sim_time: matches!(node.get_clock().clock_type(), rclrs::ClockType::RosTime),
            declarer: it,
        })
    }

    /// Passes later changes on to `control`.
    pub fn connect(&self, control: &Arc<Mutex<Control>>) {
        self.declarer.control.get_or_init(|| Arc::downgrade(control));
    }
}

struct Declarer {
    node: Node,
    control: Arc<OnceLock<Weak<Mutex<Control>>>>,
    declared: Vec<Box<dyn Any>>,
}

impl Declarer {
    /// A parameter that is read once.
    fn fixed<P: ParameterVariant + 'static, T>(
        &mut self,
        name: &str,
        about: &str,
        default: P,
        parse: Parse<P, T>,
    ) -> Result<T, String> {
        let builder = self.node.declare_parameter(name).default(default).description(about);
        let parameter = builder.read_only().map_err(|why| refusal::<P>(name, why))?;
        let value = parse(&parameter.get()).map_err(|why| format!("`{name}` {why}"));
        self.declared.push(Box::new(parameter));
        value
    }

    /// A parameter that takes effect at once.
    fn setting<P: ParameterVariant + 'static, T: 'static>(
        &mut self,
        name: &'static str,
        about: &str,
        default: P,
        parse: Parse<P, T>,
        set: fn(&mut Settings, T),
    ) -> Result<T, String> {
        let apply = move |control: &mut Control, value| control.configure(|it| set(it, value));
        self.changeable(name, about, default, parse, |_, _| Ok(()), apply)
    }

    /// A parameter that says which tree to run. The lists wait for the next swap or reload, so
    /// that they can be set ahead of the tree that needs them.
    fn recipe<P: ParameterVariant + 'static, T: 'static>(
        &mut self,
        name: &'static str,
        about: &str,
        default: P,
        parse: Parse<P, T>,
        set: fn(&mut TreeFiles, T),
    ) -> Result<T, String> {
        let swaps = !matches!(name, "tree_dirs" | "node_files");
        let commands = Arc::clone(self.node.commands());
        let propose = move |control: &Arc<Mutex<Control>>, value| {
            // This runs once the request has been answered, on the same thread.
            let late = Arc::clone(control);
            drop(commands.run(async move { late.lock().discard() }));
            control.lock().propose(swaps, |recipe| set(recipe, value))
        };
        self.changeable(name, about, default, parse, propose, |control, _| control.commit())
    }

    fn changeable<P: ParameterVariant + 'static, T: 'static>(
        &mut self,
        name: &'static str,
        about: &str,
        default: P,
        parse: Parse<P, T>,
        check: impl Fn(&Arc<Mutex<Control>>, T) -> Result<(), String> + Send + Sync + 'static,
        apply: impl Fn(&mut Control, T) + Send + Sync + 'static,
    ) -> Result<T, String> {
        let slot = Arc::clone(&self.control);
        let control = move || slot.get().and_then(Weak::upgrade);
        let parse = move |value: &P| parse(value).map_err(|why| format!("`{name}` {why}"));
        let (builder, checker) = (self.node.declare_parameter(name), control.clone());
        let validate = move |value: &P| {
            let value = parse(value)?;
            checker().map_or(Ok(()), |control| check(&control, value))
        };
        let builder = builder.default(default).description(about).validate(validate);
        let parameter = builder.mandatory().map_err(|why| refusal::<P>(name, why))?;
        parameter.on_change(move |value| {
            if let (Some(control), Ok(value)) = (control(), parse(value)) {
                apply(&mut control.lock(), value);
            }
        });
        let value = parse(&parameter.get());
        self.declared.push(Box::new(parameter));
        value
    }
}

fn refusal<P: ParameterVariant>(name: &str, why: DeclarationError) -> String {
    match why {
        DeclarationError::InitialValueRejected(why) => why,
        DeclarationError::OverrideValueTypeMismatch => {
            format!("`{name}` must be of type {}", format!("{:?}", P::kind()).to_lowercase())
        }
        other => format!("`{name}`: {other}"),
    }
}

fn text(value: &Text) -> Result<String, String> {
    Ok(value.to_string())
}

fn folder(value: &Text) -> Result<Option<PathBuf>, String> {
    let resolve =
        || crate::base::package::resolve(value.trim().as_ref()).map_err(|why| why.to_string());
    (!value.trim().is_empty()).then(resolve).transpose()
}

fn flag(value: &bool) -> Result<bool, String> {
    Ok(*value)
}

/// A list, or a single path. Empty items are left out, as ROS cannot read an empty list.
fn paths(value: &ParameterValue) -> Result<Vec<PathBuf>, String> {
    let items = match value {
        ParameterValue::StringArray(items) => items,
        ParameterValue::String(item) => std::slice::from_ref(item),
        _ => return Err("must be a list of paths".into()),
    };
    Ok(items
        .iter()
        .map(|item| item.trim())
        .filter(|item| !item.is_empty())
        .map(PathBuf::from)
        .collect())
}

fn number(value: &ParameterValue) -> Option<f64> {
    match *value {
        ParameterValue::Double(real) => Some(real),
        ParameterValue::Integer(whole) => Some(whole as f64),
        _ => None,
    }
}

fn tick_rate(value: &ParameterValue) -> Result<f64, String> {
    let (least, most) = TICK_RATES.into_inner();
    number(value)
        .filter(|rate| TICK_RATES.contains(rate))
        .ok_or(format!("must be a number from {least} to {most}"))
}

fn seconds(value: &ParameterValue) -> Result<Duration, String> {
    let number = number(value).ok_or("must be a number of seconds")?;
    crate::base::Value::from(number).to_duration().map_err(|why| format!("is out of range: {why}"))
}

fn on_finish(value: &Text) -> Result<OnFinish, String> {
    match value.trim() {
        "stop" => Ok(OnFinish::Stop),
        "repeat" => Ok(OnFinish::Repeat),
        "exit" => Ok(OnFinish::Exit),
        other => Err(format!("must be `stop`, `repeat` or `exit`, not `{other:.60}`")),
    }
}

fn port(value: &i64) -> Result<u16, String> {
    u16::try_from(*value).map_err(|_| "must be from 0 to 65535".into())
}

fn address(value: &Text) -> Result<IpAddr, String> {
    value.trim().parse().map_err(|_| "must be an IP address, such as 0.0.0.0".into())
}
