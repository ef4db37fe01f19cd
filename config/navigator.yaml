# yaml-language-server: $schema=manifest.schema.json
# What Nav2 Jazzy's bt_navigator serves. The program bt_navigator has this file built in.
version: 1
include: nav2.yaml

parameters:
  default_nav_to_pose_bt_xml:
    default: package://nav2_bt_navigator/behavior_trees/navigate_to_pose_w_replanning_and_recovery.xml
    description: The tree of a navigate_to_pose goal that names none
  default_nav_through_poses_bt_xml:
    default: package://nav2_bt_navigator/behavior_trees/navigate_through_poses_w_replanning_and_recovery.xml
    description: The tree of a navigate_through_poses goal that names none
  always_reload_bt_xml: {default: false, description: Read a goal's tree again though it is loaded}
  transform_tolerance:
    default: 0.1
    description: Seconds that a goal waits for TF, if that is more than 0.5
  error_code_names:
    default: [follow_path_error_code, compute_path_error_code]
    description: The keys whose smallest code, apart from 0, is a result's
  goal_blackboard_id: {default: goal, description: The key of the goal. Read at a load.}
  goals_blackboard_id: {default: goals, description: The key of the goals. Read at a load.}
  path_blackboard_id: {default: path, description: The key of the path}

blackboard:
  goal: null  # Not the topic that nav2.yaml has under this key.
  initial_pose_received: false
  goal_number: 0

topics:
  # It hears either reliability. Being volatile, it never sets off for a goal from before its time.
  goal_pose:
    type: geometry_msgs/msg/PoseStamped
    qos: {reliability: best_effort}
    optional: true

serve:
  navigate_to_pose:
    type: nav2_msgs/action/NavigateToPose
    goal_from: {goal_pose: {pose: "{goal_pose}"}}
    tree: "{goal.behavior_tree}"
    default_tree: "{default_nav_to_pose_bt_xml}"
    allow: [., /]
    reload_if: always_reload_bt_xml
    on_new_goal: update
    exclusive: true
    data_timeout: "{max(transform_tolerance, 0.5)}"
    result_timeout: 900
    topics:
      odometry:
        topic: "{odom_topic}"
        type: nav_msgs/msg/Odometry
        qos: {reliability: best_effort, depth: 32, batch: 0.1}
        history: 32
        optional: true
    on_goal:
      robot_pose: &here "{locate(robot_base_frame, global_frame, max_pose_age)}"
      given: ["{goal.pose}"]
      global_poses: "{[frame(p) == global_frame ? p : transform(p, global_frame) for p in given]}"
    goal:
      "{goal_blackboard_id}": "{global_poses[0]}"
      goal_number: "{goal_number + 1}"
      goal_time: "{now()}"
      number_recoveries: "{0}"
    again_if: 0 <= following_for < goal_number
    on_feedback:
      robot_pose: *here
      way: "{default(key(path_blackboard_id), [])}"
      remaining: "{path_length(way, nearest(way, robot_pose))}"
      newest: "{default(seconds(odometry[-1]), 0)}"
      recent: >-
        {default([message.twist.twist.linear for message in odometry
        if newest - seconds(message) <= filter_duration], [])}
      speed: "{hypot(mean([v.x for v in recent]), mean([v.y for v in recent]))}"
    feedback:
      current_pose: "{robot_pose}"
      navigation_time: "{now() - goal_time}"
      distance_remaining: "{remaining}"
      estimated_time_remaining: "{default(speed, 0) > 0.01 && remaining > 0.1 ? remaining / speed : 0}"
      number_of_recoveries: "{number_recoveries}"
    on_result:
      # Otherwise the blackboard speaks of another goal.
      has_run: "{has_begun && ending != 'replaced'}"
      code: >-
        {has_run ? default(min([key(name) for name in error_code_names if default(key(name), 0) > 0]), 0) : 0}
      why: "{has(['success', 'canceled', 'replaced'], ending) ? '' : reason()}"
    result:
      error_code: "{code}"
      error_msg: "{why}"

  navigate_through_poses:
    extends: navigate_to_pose
    without: [goal_pose, "{goal_blackboard_id}"]
    type: nav2_msgs/action/NavigateThroughPoses
    default_tree: "{default_nav_through_poses_bt_xml}"
    on_goal: {robot_pose: 0, given: "{poses(goal.poses)}"}
    goal: {"{goals_blackboard_id}": "{global_poses}"}
    feedback: {number_of_poses_remaining: "{len(poses(key(goals_blackboard_id)))}"}

# A new goal takes over a running tree, which may reach the old goal before it plans again. These
# follow the number of the goal that each route and path was made for, so that `again_if` can tell.
each_run: {routed_for: .inf, planned_for: -1, following_for: -1}

actions:
  ComputeRoute:
    extends: ComputeRoute
    on_send: {asked_for: "{goal_number}"}
    on_end: {"@routed_for": "{asked_for}", "@planned_for": "{asked_for}"}
  ComputePathToPose:
    extends: ComputePathToPose
    <<: &planning
      on_send: {asked_for: "{min(goal_number, routed_for)}"}
      on_end: {"@planned_for": "{asked_for}"}
  ComputePathThroughPoses: {extends: ComputePathThroughPoses, <<: *planning}
  FollowPath:
    extends: FollowPath
    on_send: {"@following_for": "{planned_for}"}
