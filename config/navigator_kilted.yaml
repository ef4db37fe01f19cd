# yaml-language-server: $schema=manifest.schema.json
# What Nav2 Kilted's bt_navigator serves: codes of its own, and the status of each waypoint.
version: 1
include: [nav2_kilted.yaml, navigator.yaml]

parameters:
  error_code_name_prefixes:
    default: [assisted_teleop, backup, compute_path, dock_robot, drive_on_heading, follow_path,
      nav_thru_poses, nav_to_pose, spin, undock_robot, wait]
    description: A result has the smallest PREFIX_error_code apart from 0, and its PREFIX_error_msg
  waypoint_statuses_blackboard_id:
    {default: waypoint_statuses, description: The key of the waypoints' statuses. Read at a load.}

serve:
  navigate_to_pose:
    extends: navigate_to_pose
    memory: {first_code: 9000}
    on_result: &errors
      code: >-
        {ending == 'no_tree' ? first_code + 1 : ending == 'bad_goal' ? first_code + 2 : !has_run ? 0 :
        default(min([key(prefix + '_error_code') for prefix in error_code_name_prefixes
        if default(key(prefix + '_error_code'), 0) > 0]), 0)}
      messages: >-
        {[key(prefix + '_error_msg') for prefix in error_code_name_prefixes
        if has_run && code > 0 && default(key(prefix + '_error_code'), 0) == code &&
        default(key(prefix + '_error_msg'), '') != '']}
    result: &message {error_msg: "{default(messages[0], why)}"}

  navigate_through_poses:
    extends: navigate_through_poses
    memory: {first_code: 9100, blank: {}}
    on_goal: {robot_pose: "{locate(robot_base_frame, global_frame, max_pose_age)}"}
    goal:
      "{goals_blackboard_id}": "{with(goal.poses, 'goals', global_poses)}"
      "{waypoint_statuses_blackboard_id}": >-
        {[with(blank, 'waypoint_status', 0, 'waypoint_index', i, 'waypoint_pose', global_poses[i])
        for i in range(len(global_poses))]}
    feedback: {waypoint_statuses: "{key(waypoint_statuses_blackboard_id)}"}
    on_result: *errors
    result:
      <<: *message
      # Those that are still PENDING become COMPLETED on a success, and else FAILED.
      waypoint_statuses: >-
        {!has_run ? [] : [item.waypoint_status != 0 ? item :
        with(item, 'waypoint_status', ending == 'success' ? 1 : 3)
        for item in key(waypoint_statuses_blackboard_id)]}
