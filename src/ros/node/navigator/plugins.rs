//! What to say of the C++ plugins that Nav2's parameters name.

use crate::base::Diagnostic;
use crate::ros::node::parameters::Override;

/// Nav2's own libraries of nodes, which Humble's parameters list. Each is without its affixes.
const STOCK_LIBRARIES: &str = "\
    append_goal_pose_to_goals are_error_codes_active are_poses_near assisted_teleop back_up \
    check_pose_occupancy check_stop_status clear_costmap compute_and_track_route \
    compute_path_through_poses compute_path_to_pose compute_route concatenate_paths controller \
    controller_selector distance_controller distance_traveled dock drive_on_heading \
    extract_route_nodes_as_goals follow follow_path get_current_pose get_next_few_goals \
    get_pose_from_path globally_updated_goal goal_checker_selector goal_reached goal_updated \
    goal_updated_controller goal_updater initial_pose_received is_battery_charging \
    is_battery_low is_goal_nearby is_path_valid is_stopped is_stuck \
    is_within_path_tracking_bounds navigate_through_poses navigate_to_pose nonblocking_sequence \
    path_expiring_timer path_handler_selector path_longer_on_approach pause_resume_controller \
    persistent_sequence pipeline_sequence planner_selector progress_checker_selector \
    rate_controller recovery reinitialize_global_localization remove_in_collision_goals \
    remove_passed_goals round_robin single_trigger smooth_path smoother_selector \
    speed_controller spin time_expired toggle_collision_monitor transform_available \
    truncate_path truncate_path_local undock validate_path wait would_a_controller_recovery_help \
    would_a_planner_recovery_help would_a_route_recovery_help would_a_smoother_recovery_help";
const PREFIXES: [&str; 2] = ["nav2_", "opennav_"];
const KINDS: [&str; 5] = ["_action", "_condition", "_service", "_node", "_cancel"];

fn is_stock_library(name: &str) -> bool {
    let Some(name) = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)) else {
        return false;
    };
    let name = name.strip_suffix("_bt_node").unwrap_or(name);
    let name = KINDS.iter().find_map(|kind| name.strip_suffix(kind)).unwrap_or(name);
    STOCK_LIBRARIES.split(' ').any(|stock| stock == name)
}

/// These are no errors, since a manifest may define their nodes already.
pub(super) fn unknown_libraries(listed: &Override) -> Vec<Diagnostic> {
    let names = listed.value.items().map(|name| name.to_string());
    let warning = |name| {
        Diagnostic::warning(format!("the C++ plugin `{name}` cannot be loaded"))
            .with_help(
                "describe its nodes in a manifest, name that in `node_files`, and take the plugin \
                 out of `plugin_lib_names`",
            )
            .at(&listed.span)
    };
    names.filter(|name| !name.is_empty() && !is_stock_library(name)).map(warning).collect()
}

/// Humble writes `package/Class`, and later distributions `package::Class`.
pub(super) fn is_stock_class(written: &str, class: &str) -> bool {
    let rest = written.trim().strip_prefix("nav2_bt_navigator");
    rest.is_some_and(|rest| rest.trim_start_matches([':', '/']) == class)
}

pub(super) fn unknown_navigator(name: &str) -> Diagnostic {
    Diagnostic::warning(format!("the navigator `{name}` is a C++ plugin, and cannot be loaded"))
        .with_help(
            "describe its action under `serve` in a manifest, name that in `node_files`, and take \
             the plugin out of `navigators`",
        )
}
