# yaml-language-server: $schema=manifest.schema.json
# Nav2's nodes as Nav2 Lyrical has them.
version: 1
include: nav2_kilted.yaml

port_defaults:
  RoundRobin: {wrap_around: false}

# Every action has the code 1 for a goal that its server rejects.
actions:
  NavigateToPose:
    extends: NavigateToPose
    result: &errors
      error_code_id: >-
        {outcome == 'unanswered' ? timeout_code : outcome == 'rejected' ? 1 : result.error_code}
      error_msg: >-
        {outcome == 'unanswered' ? 'The server did not answer in time' :
        outcome == 'rejected' ? 'The server rejected the goal' : default(result.error_msg, '')}
  NavigateThroughPoses: {extends: NavigateThroughPoses, result: *errors}
  SmoothPath: {extends: SmoothPath, result: *errors}
  ComputeRoute: {extends: ComputeRoute, result: *errors}
  ComputeAndTrackRoute: {extends: ComputeAndTrackRoute, result: *errors}
  Spin: {extends: Spin, result: *errors}
  BackUp: {extends: BackUp, result: *errors}
  DriveOnHeading: {extends: DriveOnHeading, result: *errors}
  Wait: {extends: Wait, result: *errors}
  AssistedTeleop: {extends: AssistedTeleop, result: *errors}
  DockRobot: {extends: DockRobot, result: *errors}
  UndockRobot: {extends: UndockRobot, result: *errors}

  ComputePathToPose:
    extends: ComputePathToPose
    ports: {viapoints: []}
    goal: {viapoints: "{viapoints}"}
    result: *errors

  ComputePathThroughPoses:
    extends: ComputePathThroughPoses
    result:
      <<: *errors
      last_reached_index: "{outcome == 'succeeded' ? result.last_reached_index : -1}"
    on_halt: {last_reached_index: -1}

  FollowPath:
    extends: FollowPath
    ports: {path_handler_id: ""}
    goal: {path_handler_id: "{path_handler_id}"}
    memory:
      on_track: {position_tracking_error: 0.0, heading_tracking_error: 0.0}
    feedback: {tracking_feedback: tracking_feedback}
    result: {<<: *errors, tracking_feedback: "{on_track}"}
    on_halt: {tracking_feedback: "{on_track}"}

  FollowObject:
    description: Follow the poses of a topic, or a frame.
    extends: Wait
    without: [wait_duration, time, "@number_recoveries"]
    type: nav2_msgs/action/FollowObject
    ports: {pose_topic: dynamic_pose, tracked_frame: "", max_duration: 0.0, server_name: follow_object}
    memory: {timeout_code: 904}
    goal:
      pose_topic: "{pose_topic}"
      tracked_frame: "{tracked_frame}"
      max_duration: "{max_duration}"
    result: {total_elapsed_time: total_elapsed_time}
    resource: base

cancels:
  CancelFollowObject:
    extends: CancelControl
    type: nav2_msgs/action/FollowObject
    ports: {server_name: follow_object}

services:
  ClearEntireCostmap:
    extends: ClearEntireCostmap
    <<: &clearing
      ports: {plugins: []}
      request: {plugins: "{plugins}"}
      success_if: response.success
  ClearCostmapAroundRobot: {extends: ClearCostmapAroundRobot, <<: *clearing}
  ClearCostmapExceptRegion: {extends: ClearCostmapExceptRegion, <<: *clearing}
  ClearCostmapAroundPose:
    description: Make a costmap forget the obstacles near a pose.
    extends: ClearCostmapAroundRobot
    type: nav2_msgs/srv/ClearCostmapAroundPose
    ports: {pose: null}
    request: {pose: "{pose}"}

  ValidatePath:
    extends: IsPathValid
    ports:
      max_cost: 254
      layer_name: ""
      footprint: ""
      stop_at_first_collision: true
      max_lookahead_distance: -1.0
    request:
      layer_name: "{layer_name}"
      footprint: "{footprint}"
      stop_at_first_collision: "{stop_at_first_collision}"
      max_lookahead_distance: "{max_lookahead_distance}"
    on_send: {all: "{poses(path)}"}
    success_if: response.success && response.is_valid
    response:
      collision_poses: "{[all[i] for i in response.invalid_pose_indices if 0 <= i < len(all)]}"
  IsPathValid: null

  CheckPoseOccupancy:
    description: The costmap has an obstacle at the pose.
    extends: RemoveInCollisionGoals
    without: [input_goals, input_waypoint_statuses, output_goals, output_waypoint_statuses, all]
    ports: {pose: null}
    request: {poses: ["{pose}"]}
    success_if: >-
      response.success && response.costs[0] >= cost_threshold &&
      (response.costs[0] != 255 || consider_unknown_as_obstacle)

  ToggleCollisionMonitor:
    description: Switch the collision monitor on or off.
    extends: ReinitializeGlobalLocalization
    type: nav2_msgs/srv/Toggle
    ports: {enable: true}
    request: {enable: "{enable}"}

subscribers:
  PathHandlerSelector:
    description: The path handler that was last named on a topic, or else the default.
    extends: PlannerSelector
    without: [default_planner, selected_planner]
    ports: {default_path_handler: "", topic_name: path_handler_selector}
    message: {selected_path_handler: data}
    otherwise: {selected_path_handler: "{default_path_handler}"}

conditions:
  IsWithinPathTrackingBounds:
    description: The robot is near enough to its path, or the controller has not said.
    no_value: default
    no_data: success
    ports:
      max_error_left: 0.5
      max_error_right: 0.5
      max_error_heading: 3.14
      tracking_feedback: {position_tracking_error: 0.0, heading_tracking_error: 0.0}
    when: >-
      -abs(max_error_right) <= tracking_feedback.position_tracking_error <= abs(max_error_left) &&
      abs(tracking_feedback.heading_tracking_error) <= abs(max_error_heading)

scripts:
  CheckStopStatus: {extends: IsStopped}
  IsStopped: null

  TruncatePathLocal:
    extends: TruncatePathLocal
    without: robot_frame
    ports: {robot_base_frame: "{@robot_base_frame}"}
    on_tick:
      base: "{robot_base_frame}"
      ahead: "{distance_forward < 0 ? far : distance_forward}"

  IsGoalNearby:
    description: Less than `proximity_threshold` of the path remains.
    no_value: default
    ports:
      path: {header: {frame_id: ""}, poses: []}
      proximity_threshold: 1.0
      max_robot_pose_search_dist: -1.0
      global_frame: "{@global_frame}"
      robot_base_frame: "{@robot_base_frame}"
    memory: {seen: null, closest: 0, far: .inf}
    on_tick:
      reach: "{max_robot_pose_search_dist < 0 ? far : max_robot_pose_search_dist}"
      first: "{reach < far && same(path, default(seen, 0)) ? closest : 0}"
      seen: "{path}"
      closest: >-
        {len(path.poses) == 0 ? 0 : nearest(path, locate(robot_base_frame, frame(path), max_pose_age),
        along(path, first, reach), first)}
      remaining: "{len(path.poses) == 0 ? far : path_length(path, closest)}"
    success_if: remaining < proximity_threshold

controls:
  PauseResumeController:
    description: Run the first child, or the second while paused. The third and the fourth run at a pause and at a resume.
    ports: {pause_service_name: null, resume_service_name: null}
    topics:
      pause: {topic: "{pause_service_name}", type: std_srvs/srv/Trigger, optional: true}
      resume: {topic: "{resume_service_name}", type: std_srvs/srv/Trigger, optional: true}
    memory: {RESUMED: 0, PAUSED: 1, ON_PAUSE: 2, ON_RESUME: 3}
    on_start: {since: "{now()}", branch: "{RESUMED}"}
    on_tick:
      is_paused: "{age(pause) < min(age(resume), now() - since + 1e-6)}"
      branch: >-
        {is_paused && (branch == RESUMED || branch == ON_RESUME) ?
        (children > ON_PAUSE ? ON_PAUSE : PAUSED) :
        !is_paused && branch == PAUSED ? (children > ON_RESUME ? ON_RESUME : RESUMED) : branch}
    child: branch
    otherwise: running
    on_success:
      is_done: "{branch == RESUMED}"
      branch: "{branch == ON_PAUSE ? PAUSED : branch == ON_RESUME ? RESUMED : branch}"
    running_if: "!is_done"
