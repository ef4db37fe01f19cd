# yaml-language-server: $schema=manifest.schema.json
# Nav2's nodes, under the node and port names of Nav2 Jazzy. See docs/nav2.md.
version: 1

parameters:
  global_frame: {default: map, description: The frame of goals and paths}
  robot_base_frame: {default: base_link, description: The frame of the robot}
  max_pose_age:
    default: 1.0
    min: 0.0
    description: Seconds after which the robot's pose in TF counts as unknown; 0 is never
  goal_reached_tol: {default: 0.25, description: Metres within which GoalReached holds}
  odom_topic: {default: odom, description: Where the robot's speed comes from. Read at a load.}
  goal_updater_topic: {default: goal_update, description: What GoalUpdater hears. Read at a load.}
  filter_duration: {default: 0.3, description: Seconds of odometry that the speed is the mean of}

topics:
  # A tree that reads {goal} waits for RViz's "2D Goal Pose", and runs again for each later one.
  # Being volatile, it never sets off for a goal that was published before the node started.
  goal:
    topic: goal_pose
    type: geometry_msgs/msg/PoseStamped
    qos: reliable
    required: true
    restarts: true

# What went wrong on the way to the last goal must not call for a recovery on the way to this one.
each_run:
  compute_path_error_code: 0
  compute_route_error_code: 0
  follow_path_error_code: 0
  number_recoveries: 0

actions:
  NavigateToPose:
    description: Have Nav2's navigator drive to a pose.
    type: nav2_msgs/action/NavigateToPose
    ports: {goal: null, behavior_tree: "", server_name: navigate_to_pose, server_timeout: 5000}
    goal: {pose: "{goal}", behavior_tree: "{behavior_tree}"}
    <<: &action
      <<: &server
        no_value: default
        server: "{server_name}"
        # Nav2's trees give this in milliseconds, often as few as 10, for a server that was found
        # beforehand. Here it also covers finding the server, so it is never less than 5 s.
        server_timeout: "{max(server_timeout / 1000, 5)}"
      result: {error_code_id: error_code}
      on_halt: {error_code_id: 0}
      # A Nav2 server can accept a goal that comes right after another's end, and never start it.
      resend_if_silent: 1.0
    # All that moves the robot takes turns: the next goal leaves once the halted one has ended.
    resource: base

  NavigateThroughPoses:
    description: Have Nav2's navigator drive through a list of poses.
    type: nav2_msgs/action/NavigateThroughPoses
    <<: *action
    ports:
      goals: null
      behavior_tree: ""
      server_name: navigate_through_poses
      server_timeout: 5000
    goal: {poses: "{goals}", behavior_tree: "{behavior_tree}"}
    resource: base

  ComputePathToPose:
    description: Plan a path to a pose, from the robot or else from `start`.
    type: nav2_msgs/action/ComputePathToPose
    <<: &planner
      <<: *server
      memory:
        no_path: &no_path {header: {stamp: {sec: 0, nanosec: 0}, frame_id: ""}, poses: []}
      result:
        path: &planned "{outcome == 'succeeded' ? result.path : no_path}"
        error_code_id: error_code
      on_halt: {path: *no_path, error_code_id: 0}
      resend_if_silent: 2.0  # A planner sends no feedback, so this is to outlast its planning.
    ports:
      goal: null
      start: {}
      use_start: true
      planner_id: ""
      server_name: compute_path_to_pose
      server_timeout: 5000
    goal:
      goal: "{goal}"
      start: "{start}"
      use_start: "{use_start && len(start) > 0}"
      planner_id: "{planner_id}"

  ComputePathThroughPoses:
    description: Plan a path through a list of poses, from the robot or else from `start`.
    type: nav2_msgs/action/ComputePathThroughPoses
    <<: *planner
    ports:
      goals: null
      start: {}
      planner_id: ""
      server_name: compute_path_through_poses
      server_timeout: 5000
    goal:
      goals: "{goals}"
      start: "{start}"
      use_start: "{len(start) > 0}"
      planner_id: "{planner_id}"

  SmoothPath:
    description: Smooth a path. A failure leaves the outputs as they were.
    type: nav2_msgs/action/SmoothPath
    <<: *action
    ports:
      unsmoothed_path: null
      smoother_id: ""
      max_smoothing_duration: 3.0
      check_for_collisions: false
      server_name: smooth_path
      server_timeout: 5000
    goal:
      path: "{unsmoothed_path}"
      smoother_id: "{smoother_id}"
      max_smoothing_duration: "{max_smoothing_duration}"
      check_for_collisions: "{check_for_collisions}"
    result:
      smoothed_path: path
      smoothing_duration: "{seconds(result.smoothing_duration)}"
      was_completed: was_completed
      error_code_id: error_code
    success_only: [smoothed_path, smoothing_duration, was_completed]
    resend_if_silent: 4.0

  ComputeRoute:
    description: Plan a route through the graph, between two of its nodes or two poses.
    type: nav2_msgs/action/ComputeRoute
    <<: *planner
    ports:
      <<: &route_ports
        use_poses: false
        use_start: false
        start_id: 0
        goal_id: 0
        start: {}
        goal: {}
        server_timeout: 5000
      server_name: compute_route
    memory: &route_memory
      no_pose: {}
      no_path: *no_path
      no_route: &no_route {header: {frame_id: ""}, route_cost: 0.0, nodes: [], edges: []}
    goal: &route_goal
      use_poses: "{use_poses}"
      use_start: "{use_poses && use_start}"
      start_id: "{use_poses ? 0 : start_id}"
      goal_id: "{use_poses ? 0 : goal_id}"
      start: "{use_poses && use_start ? start : no_pose}"
      goal: "{use_poses ? goal : no_pose}"
    result:
      route: &routed "{outcome == 'succeeded' ? result.route : no_route}"
      path: *planned
      planning_time: planning_time
      error_code_id: error_code
    on_halt: {route: *no_route, path: *no_path, planning_time: null, error_code_id: 0}

  ComputeAndTrackRoute:
    description: Plan a route through the graph, and report the progress along it.
    type: nav2_msgs/action/ComputeAndTrackRoute
    <<: *server
    ports: {<<: *route_ports, server_name: compute_and_track_route}
    memory: *route_memory
    goal: *route_goal
    resend: true
    feedback:
      last_node_id: last_node_id
      next_node_id: next_node_id
      current_edge_id: current_edge_id
      route: route
      path: path
      rerouted: rerouted
    result:
      <<: &untracked
        last_node_id: "{0}"
        next_node_id: "{0}"
        current_edge_id: "{0}"
        route: "{no_route}"
        path: "{no_path}"
        rerouted: "{false}"
      execution_duration: execution_duration
      error_code_id: error_code
    on_halt: {<<: *untracked, error_code_id: 0}

  FollowPath:
    description: Follow a path, and change to each new one without stopping.
    type: nav2_msgs/action/FollowPath
    <<: *action
    ports:
      path: null
      controller_id: ""
      goal_checker_id: ""
      progress_checker_id: ""
      server_name: follow_path
      server_timeout: 5000
    goal:
      path: "{path}"
      controller_id: "{controller_id}"
      goal_checker_id: "{goal_checker_id}"
      progress_checker_id: "{progress_checker_id}"
    # A planner that fails leaves an empty path. The robot keeps to the old one meanwhile.
    resend: len(path.poses) > 0
    resource: base

  Spin:
    description: Turn on the spot, by an angle in radians.
    type: nav2_msgs/action/Spin
    <<: *action
    ports:
      spin_dist: 1.57
      time_allowance: 10.0
      is_recovery: true
      server_name: spin
      server_timeout: 5000
    goal: {target_yaw: "{spin_dist}", time_allowance: "{time_allowance}"}
    on_send: &count_if_recovery
      "@number_recoveries": "{number_recoveries + (is_recovery ? 1 : 0)}"
    resource: base

  BackUp:
    description: Reverse by a distance in metres.
    type: nav2_msgs/action/BackUp
    <<: *action
    ports:
      backup_dist: 0.15
      backup_speed: 0.025
      time_allowance: 10.0
      server_name: backup
      server_timeout: 5000
    goal:
      target: {x: "{backup_dist}"}
      speed: "{backup_speed}"
      time_allowance: "{time_allowance}"
    on_send: &count_recovery {"@number_recoveries": "{number_recoveries + 1}"}
    resource: base

  DriveOnHeading:
    description: Drive straight on by a distance in metres.
    type: nav2_msgs/action/DriveOnHeading
    <<: *action
    ports:
      dist_to_travel: 0.15
      speed: 0.025
      time_allowance: 10.0
      server_name: drive_on_heading
      server_timeout: 5000
    goal:
      target: {x: "{dist_to_travel}"}
      speed: "{speed}"
      time_allowance: "{time_allowance}"
    resource: base

  Wait:
    description: Have the behavior server wait for some seconds.
    type: nav2_msgs/action/Wait
    <<: *server
    ports: {wait_duration: 1.0, server_name: wait, server_timeout: 5000}
    goal: {time: "{abs(wait_duration)}"}
    on_send: *count_recovery
    resend_if_silent: 1.0

  AssistedTeleop:
    description: Let a person drive, and keep the robot off obstacles.
    type: nav2_msgs/action/AssistedTeleop
    <<: *action
    ports:
      time_allowance: 10.0
      is_recovery: false
      server_name: assisted_teleop
      server_timeout: 5000
    goal: {time_allowance: "{time_allowance}"}
    on_send: *count_if_recovery
    succeed_anyway_if: outcome == 'aborted' && !is_recovery
    resource: base

  DockRobot:
    description: Dock, at a dock of the database or at a pose.
    type: nav2_msgs/action/DockRobot
    <<: *action
    ports:
      use_dock_id: true
      dock_id: ""
      dock_pose: {}
      dock_type: ""
      max_staging_time: 1000.0
      navigate_to_staging_pose: true
      server_name: dock_robot
      server_timeout: 5000
    memory: {no_pose: {}}
    goal:
      use_dock_id: "{use_dock_id}"
      dock_id: "{use_dock_id ? dock_id : ''}"
      dock_pose: "{use_dock_id ? no_pose : dock_pose}"
      dock_type: "{use_dock_id ? '' : dock_type}"
      max_staging_time: "{use_dock_id ? 1000.0 : max_staging_time}"
      navigate_to_staging_pose: "{navigate_to_staging_pose}"
    result: {success: success, num_retries: num_retries, error_code_id: error_code}
    resource: base

  UndockRobot:
    description: Leave the dock.
    type: nav2_msgs/action/UndockRobot
    <<: *action
    ports: {dock_type: "", max_undocking_time: 30.0, server_name: undock_robot, server_timeout: 5000}
    goal: {dock_type: "{dock_type}", max_undocking_time: "{max_undocking_time}"}
    result: {success: success, error_code_id: error_code}
    resend_if_silent: 0  # It sends no feedback.
    resource: base

cancels:
  CancelControl:
    description: Cancel the goals that this tree has on the server.
    type: nav2_msgs/action/FollowPath
    server: "{server_name}"
    ports: {server_name: follow_path, server_timeout: 5000}
  CancelSpin: {extends: CancelControl, type: nav2_msgs/action/Spin, ports: {server_name: spin}}
  CancelWait: {extends: CancelControl, type: nav2_msgs/action/Wait, ports: {server_name: wait}}
  CancelBackUp:
    {extends: CancelControl, type: nav2_msgs/action/BackUp, ports: {server_name: backup}}
  CancelDriveOnHeading:
    extends: CancelControl
    type: nav2_msgs/action/DriveOnHeading
    ports: {server_name: drive_on_heading}
  CancelAssistedTeleop:
    extends: CancelControl
    type: nav2_msgs/action/AssistedTeleop
    ports: {server_name: assisted_teleop}
  CancelComputeAndTrackRoute:
    extends: CancelControl
    type: nav2_msgs/action/ComputeAndTrackRoute
    ports: {server_name: compute_and_track_route}

services:
  ClearEntireCostmap:
    description: Make a costmap forget its obstacles.
    type: nav2_msgs/srv/ClearEntireCostmap
    <<: &service {<<: *server, server: "{service_name}"}
    ports: {service_name: null, server_timeout: 5000}
    on_send: *count_recovery

  ClearCostmapAroundRobot:
    description: Make a costmap forget the obstacles near the robot.
    extends: ClearEntireCostmap
    type: nav2_msgs/srv/ClearCostmapAroundRobot
    ports: {reset_distance: 1.0}
    request: {reset_distance: "{reset_distance}"}

  ClearCostmapExceptRegion:
    description: Make a costmap forget the obstacles that are not near the robot.
    extends: ClearCostmapAroundRobot
    type: nav2_msgs/srv/ClearCostmapExceptRegion

  ClearCostmapAroundPose:
    description: Make a costmap forget the obstacles near a pose.
    extends: ClearCostmapAroundRobot
    type: nav2_msgs/srv/ClearCostmapAroundPose
    ports: {pose: null}
    request: {pose: "{pose}"}

  ReinitializeGlobalLocalization:
    description: Have the localization spread its particles over the whole map.
    type: std_srvs/srv/Empty
    <<: *service
    ports: {service_name: null, server_timeout: 5000}

  IsPathValid:
    description: The planner finds no obstacle on the path.
    type: nav2_msgs/srv/IsPathValid
    <<: *service
    ports: {path: *no_path, service_name: is_path_valid, server_timeout: 5000}
    request: {path: "{path}"}
    success_if: response.is_valid
    poll: 0.05

# As in Nav2, a selector hears only publishers that are reliable and transient local.
subscribers:
  ControllerSelector:
    description: The controller that was last named on a topic, or else the default.
    <<: &selector
      {topic: "{topic_name}", type: std_msgs/msg/String, qos: latched, no_value: default}
    ports: {default_controller: "", topic_name: controller_selector}
    message: {selected_controller: data}
    otherwise: {selected_controller: "{default_controller}"}

  PlannerSelector:
    description: The planner that was last named on a topic, or else the default.
    <<: *selector
    ports: {default_planner: "", topic_name: planner_selector}
    message: {selected_planner: data}
    otherwise: {selected_planner: "{default_planner}"}

  SmootherSelector:
    description: The smoother that was last named on a topic, or else the default.
    <<: *selector
    ports: {default_smoother: "", topic_name: smoother_selector}
    message: {selected_smoother: data}
    otherwise: {selected_smoother: "{default_smoother}"}

  GoalCheckerSelector:
    description: The goal checker that was last named on a topic, or else the default.
    <<: *selector
    ports: {default_goal_checker: "", topic_name: goal_checker_selector}
    message: {selected_goal_checker: data}
    otherwise: {selected_goal_checker: "{default_goal_checker}"}

  ProgressCheckerSelector:
    description: The progress checker that was last named on a topic, or else the default.
    <<: *selector
    ports: {default_progress_checker: "", topic_name: progress_checker_selector}
    message: {selected_progress_checker: data}
    otherwise: {selected_progress_checker: "{default_progress_checker}"}

conditions:
  # As in Nav2, these three accept error_codes_to_check and ignore it. Without a code they fail.
  WouldAControllerRecoveryHelp:
    description: The controller ran out of patience, progress or valid controls, or does not know why it failed.
    ports: &code {error_code: null, error_codes_to_check: ""}
    when: error_code == 100 || error_code == 104 || error_code == 105 || error_code == 106

  WouldAPlannerRecoveryHelp:
    description: The planner timed out, found no path, or does not know why it failed.
    ports: *code
    when: >-
      error_code == 200 || error_code == 207 || error_code == 208 ||
      error_code == 300 || error_code == 307 || error_code == 308

  WouldASmootherRecoveryHelp:
    description: The smoother timed out, collided, gave up, or does not know why it failed.
    ports: *code
    when: error_code == 500 || error_code == 502 || error_code == 503 || error_code == 504

  GoalReached:
    description: The robot is within the parameter goal_reached_tol of the goal.
    <<: &answers {no_value: default, no_data: failure}
    ports:
      goal: "{goal}"
      <<: &frames {global_frame: "{@global_frame}", robot_base_frame: "{@robot_base_frame}"}
    when: distance_xy(locate(robot_base_frame, frame(goal), max_pose_age), goal) <= goal_reached_tol

  ArePosesNear:
    description: Two poses are at most `tolerance` apart.
    <<: *answers
    ports: {ref_pose: null, target_pose: null, tolerance: 0.5, global_frame: "{@global_frame}"}
    when: >-
      (frame(ref_pose) == frame(target_pose) ? distance_xy(ref_pose, target_pose) :
      distance_xy(transform(ref_pose, global_frame), transform(target_pose, global_frame)))
      <= tolerance

  InitialPoseReceived:
    description: The port, or else the key of its name, is true.
    <<: *answers
    ports: {initial_pose_received: "{initial_pose_received}"}
    when: initial_pose_received

  IsBatteryLow:
    description: The battery's percentage, or its voltage, is at or below `min_battery`.
    <<: *answers
    ports: {min_battery: 0.0, battery_topic: /battery_status, is_voltage: false}
    topics: &battery
      battery: {topic: "{battery_topic}", type: sensor_msgs/msg/BatteryState}
    when: "(is_voltage ? battery.voltage : battery.percentage) <= min_battery"

  IsBatteryCharging:
    description: The battery is charging. A full one is not.
    <<: *answers
    ports: {battery_topic: /battery_status}
    topics: *battery
    when: battery.power_supply_status == 1

  IsStuck:
    description: The robot has slowed by more than 10 m/s² between its last two odometry messages.
    <<: *answers
    topics:
      odom: {type: nav_msgs/msg/Odometry, history: 3}
    when: >-
      len(odom) == 3 && odom[-2].twist.twist.linear.x - odom[-1].twist.twist.linear.x
      > 10 * (seconds(odom[-1]) - seconds(odom[-2]))

scripts:
  AreErrorCodesPresent:
    description: The code is one of `error_codes_to_check`, as in `104;105`.
    no_value: default
    ports: {error_code: -1, error_codes_to_check: null}
    memory: {given: "", codes: []}
    on_tick:
      codes: "{same(given, error_codes_to_check) ? codes : numbers(error_codes_to_check)}"
      given: "{error_codes_to_check}"
    success_if: has(codes, error_code + 0)

  TransformAvailable:
    description: TF has had a transform between the two frames.
    ports: {child: null, parent: null}
    memory: {is_found: false}
    on_tick: {is_found: "{is_found ? true : known(locate(child, parent))}"}
    success_if: is_found

  DistanceTraveled:
    description: The robot is `distance` from where it was at the start, or at the last success.
    no_value: default
    ports: {distance: 1.0, <<: *frames}
    on_start: {start: &here "{locate(robot_base_frame, global_frame, max_pose_age)}"}
    on_tick: &travel {here: *here, traveled: "{distance_xy(here, start)}"}
    success_if: traveled >= distance
    on_success: {start: "{here}"}

  TimeExpired:
    description: So many seconds have passed since the start, or since the last success.
    no_value: default
    ports: {seconds: 1.0}
    on_start: {since: "{now()}"}
    on_tick: {waited: &waited "{round((now() - since) * 1e6) / 1e6}"}
    success_if: waited >= seconds
    on_success: {since: "{now()}"}

  PathExpiringTimer:
    description: So many seconds have passed since the path changed, or since the last success.
    no_value: default
    ports: {seconds: 1.0, path: *no_path}
    memory: {since: null, seen: null}
    on_tick:
      since: "{same(path, default(seen, 0)) ? since : now()}"
      seen: "{path}"
      waited: *waited
    success_if: waited >= seconds
    on_success: {since: "{now()}"}

  GlobalUpdatedGoal:
    description: It is the first tick, or the goal has changed since the last.
    no_value: default
    ports: &goals {goal: "{goal}", goals: "{goals}"}
    memory: &goal_memory {seen_goal: never, seen_goals: never}
    on_tick: &watch_goal
      is_new_goal: "{!same(default(goal, 0), seen_goal) || !same(default(goals, 0), seen_goals)}"
      seen_goal: "{default(goal, 0)}"
      seen_goals: "{default(goals, 0)}"
    success_if: is_new_goal

  GetCurrentPose:
    description: The robot's pose.
    no_value: default
    ports: *frames
    on_tick: {here: *here}
    outputs: {current_pose: "{here}"}

  GetPoseFromPath:
    description: The pose at an index of a path. A negative index counts from the end.
    no_value: default
    ports: {path: *no_path, index: 0}
    on_tick: {all: "{poses(path)}"}
    success_if: -len(all) <= index < len(all)
    outputs:
      pose: >-
        {frame(all[index]) != '' ? all[index] :
        with(all[index], 'header', with(header(all[index]), 'frame_id', frame(path)))}

  RemovePassedGoals:
    description: Drop the first goals while they are within `radius` of the robot, but never the last.
    no_value: default
    ports: {input_goals: [], radius: 0.5, <<: *frames}
    on_tick:
      all: "{poses(input_goals)}"
      here: "{len(all) > 0 ? locate(robot_base_frame, frame(all[0]), max_pose_age) : 0}"
      passed: >-
        {min([i for i in range(len(all)) if distance_xy(all[i], here) > radius],
        max(len(all) - 1, 0))}
    outputs: {output_goals: "{passed > 0 ? slice(all, passed) : input_goals}"}

  ConcatenatePaths:
    description: One path after another.
    no_value: default
    ports: {input_path1: *no_path, input_path2: *no_path}
    on_tick: {all: "{concat(poses(input_path1), poses(input_path2))}"}
    success_if: len(all) > 0
    outputs:
      output_path:
        header: "{header(frame(input_path1) != '' ? input_path1 : input_path2)}"
        poses: "{all}"

  TruncatePath:
    description: End a path `distance` short of its end, facing that end.
    no_value: default
    ports: {input_path: *no_path, distance: 1.0}
    on_tick:
      all: "{poses(input_path)}"
      last: >-
        {min(max([i for i in range(len(all)) if distance_xy(all[i], all[-1]) >= distance], 1),
        len(all) - 1)}
      heading: >-
        {atan2(all[-1].pose.position.y - all[last].pose.position.y,
        all[-1].pose.position.x - all[last].pose.position.x)}
    outputs:
      output_path:
        header: "{header(input_path)}"
        poses: >-
          {last < 0 ? all : append(slice(all, 0, last),
          with(all[last], 'pose', with(all[last].pose, 'orientation', quaternion(heading))))}

  TruncatePathLocal:
    description: The part of a path that is around the robot, or around `pose`.
    no_value: default
    ports:
      input_path: *no_path
      distance_forward: 8.0
      distance_backward: 4.0
      robot_frame: base_link
      transform_tolerance: 0.2
      pose: {}
      angular_distance_weight: 0.0
      max_robot_pose_search_dist: .inf
    memory: {seen: null, closest: 0, far: .inf}
    on_tick:
      base: "{robot_frame}"
      ahead: "{distance_forward}"
      here: "{len(pose) > 0 ? pose : locate(base, frame(input_path), max_pose_age)}"
      first: >-
        {max_robot_pose_search_dist < far && same(input_path, default(seen, 0)) ? closest : 0}
      seen: "{input_path}"
      closest: >-
        {nearest(input_path, here, along(input_path, first, max_robot_pose_search_dist), first,
        angular_distance_weight)}
    outputs:
      output_path:
        header: "{header(input_path)}"
        poses: >-
          {slice(poses(input_path), along(input_path, closest, -1.0 * distance_backward),
          along(input_path, closest, ahead) + 1)}

# The first three hold their child back only under a parent that does not reset them.
decorators:
  DistanceController:
    description: Start the child again once the robot has moved `distance` since its last success.
    no_value: default
    ports: {distance: 1.0, <<: *frames}
    on_start: {start: *here, is_first: true}
    on_tick:
      <<: *travel
      is_due: "{is_first || traveled >= distance}"
      is_first: false
    tick_if: is_due
    otherwise: running
    on_success: {start: "{here}"}

  GoalUpdatedController:
    description: Start the child again when the goal has changed.
    no_value: default
    ports: *goals
    on_start: *goal_memory
    on_tick: *watch_goal
    tick_if: is_new_goal
    otherwise: running

  SpeedController:
    description: Start the child again at a rate that follows the robot's speed.
    no_value: default
    ports: {min_rate: 0.1, max_rate: 1.0, min_speed: 0.0, max_speed: 0.5, <<: *goals}
    topics:
      odom: {topic: "{odom_topic}", type: nav_msgs/msg/Odometry, history: 32, optional: true}
    memory: {since: 0.0, period: 0.0}
    on_start: *goal_memory
    on_tick:
      <<: *watch_goal
      waited: *waited
      is_due: "{is_new_goal || waited >= period}"
      since: "{is_due ? now() : since}"
      recent: >-
        {is_due && known(odom) ? [message.twist.twist.linear for message in odom
        if seconds(odom[-1]) - seconds(message) <= filter_duration] : []}
      speed: >-
        {len(recent) > 0 ? hypot(mean([v.x for v in recent]), mean([v.y for v in recent])) : 0}
      rate: >-
        {is_new_goal ? max_rate : clamp(min_rate + (max_rate - min_rate) *
        (speed - min_speed) / max(max_speed - min_speed, 1e-9), min_rate, max_rate)}
      period: "{is_due ? 1 / rate : period}"
    tick_if: is_due
    otherwise: running

  GoalUpdater:
    description: Pass on the goal, or a later one from the topic goal_update.
    ports: {input_goal: null}
    topics:
      update: {topic: "{goal_updater_topic}", type: geometry_msgs/msg/PoseStamped, optional: true}
    outputs:
      output_goal: >-
        {default(seconds(update), 0) > default(seconds(input_goal), 0) ? update : input_goal}

  SingleTrigger:
    description: Run the child once, and then fail until reset.
    on_start: {has_run: false}
    tick_if: "!has_run"
    on_end: {has_run: true}

  PathLongerOnApproach:
    description: Run the child when a short path to the goal has become much longer, and else succeed.
    no_value: default
    ports: {path: *no_path, prox_len: 3.0, length_factor: 2.0}
    memory: {old: *no_path}
    on_tick:
      is_longer: >-
        {len(old.poses) == 0 || len(path.poses) == 0 || len(old.poses) == len(path.poses) ? false :
        same(old.poses[-1].pose, path.poses[-1].pose) && path_length(old) < prox_len &&
        path_length(path) > length_factor * path_length(old)}
      old: "{is_longer ? old : path}"
    tick_if: is_longer
    halt_if: "!is_longer"
    otherwise: success
    on_end: {old: "{path}"}
