//! What makes the node Nav2's `bt_navigator`: built-in manifests, and Nav2's names for its settings.

mod plugins;

use std::sync::Arc;

use super::parameters::{Override, Overrides};
use crate::base::{Diagnostic, Diagnostics, Source, Span, Value, package};

pub(super) const USAGE: &str = "\
Serves navigate_to_pose and navigate_through_poses, in the place of Nav2's bt_navigator.

Usage: bt_navigator --ros-args --params-file nav2_params.yaml

It is a managed node, and takes the parameters of Nav2's and of bt_executor.";

/// Every message and every reply brings a tick anyway, so the timer only has to keep the time.
const FASTEST_TIMER: f64 = 20.0;

/// The actions, each with the class that serves it in Nav2 and the parameter of its default tree.
const NAVIGATORS: [(&str, &str, &str); 2] = [
    ("navigate_to_pose", "NavigateToPoseNavigator", "default_nav_to_pose_bt_xml"),
    ("navigate_through_poses", "NavigateThroughPosesNavigator", "default_nav_through_poses_bt_xml"),
];

/// Nav2's parameters that mean nothing here, at the top or under a navigator's name.
const UNUSED: [&str; 12] = [
    "default_server_timeout",
    "default_cancel_timeout",
    "wait_for_service_timeout",
    "service_introspection_mode",
    "introspection_mode",
    "bt_log_idle_transitions",
    "allow_navigator_preemption",
    "navigator_preemption_timeout",
    "allow_parameter_qos_overrides",
    "search_window",
    "groot_server_port",
    "plugin",
];

macro_rules! config_files {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../config/", $name)))),*]
    };
}

/// The names and texts of a distribution's manifests, each after those that it includes.
fn manifests_of(distribution: &str) -> &'static [(&'static str, &'static str)] {
    match distribution {
        "humble" => {
            config_files![
                "nav2.yaml",
                "nav2_humble.yaml",
                "navigator.yaml",
                "navigator_humble.yaml"
            ]
        }
        "jazzy" => config_files!["nav2.yaml", "navigator.yaml"],
        "kilted" => {
            config_files![
                "nav2.yaml",
                "nav2_kilted.yaml",
                "navigator.yaml",
                "navigator_kilted.yaml"
            ]
        }
        _ => config_files![
            "nav2.yaml",
            "nav2_kilted.yaml",
            "nav2_lyrical.yaml",
            "navigator.yaml",
            "navigator_kilted.yaml",
            "navigator_lyrical.yaml"
        ],
    }
}

/// Turns Nav2's parameters into the node's own, and gives the manifests to read before any other.
pub(super) fn adapt(given: &mut Overrides, found: &mut Diagnostics) -> Vec<Arc<Source>> {
    let Some(origin) = found.keep(Source::from_text("bt_navigator", "")) else { return Vec::new() };
    let mut adapter = Adapter { given, found, origin: Span::new(&origin, 0..0) };
    adapter.suggest("lifecycle", true.into());
    adapter.suggest("behavior_tree_log", true.into());
    adapter.translate_loop_duration();
    if let Some(folders) = adapter.given.take("bt_search_directories") {
        adapter.given.set_default("tree_dirs", folders);
    }
    let libraries = adapter.given.take("plugin_lib_names");
    adapter.found.extend(libraries.iter().flat_map(plugins::unknown_libraries));
    let changes = adapter.served_actions();
    for name in UNUSED {
        adapter.given.take(name);
    }
    let files = manifests_of(env!("ROS_DISTRO")).iter().copied();
    let files = files.chain([("the parameters of bt_navigator", changes.as_str())]);
    files.filter_map(|(name, text)| found.keep(Source::from_text(name, text))).collect()
}

struct Adapter<'a> {
    given: &'a mut Overrides,
    found: &'a mut Diagnostics,
    /// Where a value is said to come from that no user has given.
    origin: Span,
}

impl Adapter<'_> {
    /// Gives a parameter a value, unless the user has.
    fn suggest(&mut self, name: &str, value: Value) {
        self.given
            .set_default(name, Override { value, span: self.origin.clone(), is_shared: true });
    }

    fn positive_number(&mut self, name: &str) -> Option<f64> {
        let given = self.given.take(name)?;
        let number = given.value.as_f64().filter(|number| *number > 0.0 && number.is_finite());
        let error =
            || Diagnostic::error(format!("`{name}` must be a number above 0")).at(&given.span);
        self.found.keep(number.ok_or_else(error))
    }

    fn translate_loop_duration(&mut self) {
        let rate = self.positive_number("bt_loop_duration").map(|millis| 1000.0 / millis);
        self.suggest("tick_rate", rate.unwrap_or(FASTEST_TIMER).min(FASTEST_TIMER).into());
    }

    /// A manifest that changes the built-in entries of `serve` as the parameters say.
    fn served_actions(&mut self) -> String {
        let wanted = self.navigators();
        let timeout = self.positive_number("action_server_result_timeout");
        let mut changes = String::from("serve:\n");
        for (action, _, parameter) in NAVIGATORS {
            if !wanted.contains(&action) {
                changes += &format!("  {action}: null\n");
                continue;
            }
            self.find_default_tree(action, parameter);
            if let Some(seconds) = timeout {
                changes +=
                    &format!("  {action}: {{extends: {action}, result_timeout: {seconds}}}\n");
            }
        }
        changes
    }

    /// The actions of the navigators that the parameters list.
    fn navigators(&mut self) -> Vec<&'static str> {
        let listed = self.given.take("navigators");
        let names: Vec<_> = match &listed {
            Some(listed) => listed.value.items().map(|name| name.to_string()).collect(),
            None => NAVIGATORS.map(|(action, ..)| action.to_owned()).into(),
        };
        let mut actions = Vec::new();
        for name in names {
            let plugin = self.given.take(&format!("{name}.plugin"));
            let class = plugin.as_ref().map(|plugin| plugin.value.to_string());
            let known = NAVIGATORS.iter().find(|(action, own, _)| match &class {
                Some(class) => plugins::is_stock_class(class, own),
                None => name == *action,
            });
            match (known, plugin.as_ref().or(listed.as_ref())) {
                (Some((action, ..)), _) => actions.push(*action),
                (None, given) => {
                    let span = given.map_or(&self.origin, |given| &given.span);
                    self.found.push(plugins::unknown_navigator(&name).at(span));
                }
            }
            self.translate_settings_of(&name);
        }
        actions
    }

    fn translate_settings_of(&mut self, navigator: &str) {
        let mut take = |name: &str| self.given.take(&format!("{navigator}.{name}"));
        let has_groot = take("enable_groot_monitoring").is_some_and(|on| on.value == true.into());
        let port = take("groot_server_port").map_or(1667.into(), |port| port.value);
        let keys = ["goal", "goals", "path", "waypoint_statuses", "tracking_feedback"]
            .map(|key| format!("{key}_blackboard_id"))
            .map(|name| take(&name).map(|given| (name, given)));
        for name in UNUSED {
            take(name);
        }
        for (name, given) in keys.into_iter().flatten() {
            self.given.set_default(&name, given);
        }
        if has_groot {
            self.suggest("groot_port", port);
        }
    }

    /// As in Nav2, the default is a plain path, which a goal may name too.
    fn find_default_tree(&mut self, action: &str, parameter: &str) {
        if self.given.get(parameter).is_some() {
            return;
        }
        let file = format!("behavior_trees/{action}_w_replanning_and_recovery.xml");
        let path = package::share("nav2_bt_navigator").map(|share| share.join(file));
        let path = path.inspect_err(|why| {
            let warning = Diagnostic::warning(format!("`{action}` has no default tree: {why}"));
            self.found.push(warning.with_help(format!("set `{parameter}`")));
        });
        self.suggest(parameter, path.unwrap_or_default().display().to_string().into());
    }
}
