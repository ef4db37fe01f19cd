# yaml-language-server: $schema=manifest.schema.json
# Nav2's nodes, under the node and port names of Nav2 Jazzy. See docs/nav2.md.
version: 1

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
  follow_path_error_code: 0

actions:
  NavigateToPose:
    description: Have Nav2's navigator drive to a pose.
    type: nav2_msgs/action/NavigateToPose
    ports: {goal: null, behavior_tree: "", server_name: navigate_to_pose, server_timeout: 5000}
    goal: {pose: "{goal}", behavior_tree: "{behavior_tree}"}
    # Nav2's trees give server_timeout in milliseconds, often as few as 10, for a server that was
    # found beforehand. Here it also covers finding the server, so it is never less than 5 s.
    <<: &server
      server: "{server_name}"
      server_timeout: "{max(server_timeout / 1000, 5)}"
    result: {error_code_id: error_code}
    # All that moves the robot takes turns: the next goal leaves once the halted one has ended.
    resource: base

  NavigateThroughPoses:
    description: Have Nav2's navigator drive through a list of poses.
    type: nav2_msgs/action/NavigateThroughPoses
    <<: *server
    ports:
      goals: null
      behavior_tree: ""
      server_name: navigate_through_poses
      server_timeout: 5000
    goal: {poses: "{goals}", behavior_tree: "{behavior_tree}"}
    result: {error_code_id: error_code}
    resource: base

  ComputePathToPose:
    description: Plan a path to a pose, from the robot or else from `start`.
    type: nav2_msgs/action/ComputePathToPose
    <<: *server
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
    result: {path: path, error_code_id: error_code}

  ComputePathThroughPoses:
    description: Plan a path through a list of poses, from the robot or else from `start`.
    type: nav2_msgs/action/ComputePathThroughPoses
    <<: *server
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
    result: {path: path, error_code_id: error_code}

  FollowPath:
    description: Follow a path, and change to each new one without stopping.
    type: nav2_msgs/action/FollowPath
    <<: *server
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
    result: {error_code_id: error_code}
    resource: base

  Spin:
    description: Turn on the spot, by an angle in radians.
    type: nav2_msgs/action/Spin
    <<: *server
    ports:
      spin_dist: 1.57
      time_allowance: 10.0
      is_recovery: true  # Accepted and unused: recoveries are not counted.
      server_name: spin
      server_timeout: 5000
    goal: {target_yaw: "{spin_dist}", time_allowance: "{time_allowance}"}
    result: {error_code_id: error_code}
    resource: base

  BackUp:
    description: Reverse by a distance in metres.
    type: nav2_msgs/action/BackUp
    <<: *server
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
    result: {error_code_id: error_code}
    resource: base

  DriveOnHeading:
    description: Drive straight on by a distance in metres.
    type: nav2_msgs/action/DriveOnHeading
    <<: *server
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
    result: {error_code_id: error_code}
    resource: base

  Wait:
    description: Have the behavior server wait for some seconds.
    type: nav2_msgs/action/Wait
    <<: *server
    ports: {wait_duration: 1.0, server_name: wait, server_timeout: 5000}
    goal: {time: "{abs(wait_duration)}"}

services:
  ClearEntireCostmap:
    description: Make a costmap forget its obstacles.
    type: nav2_msgs/srv/ClearEntireCostmap
    <<: *server
    server: "{service_name}"
    ports: {service_name: null, server_timeout: 5000}

# As in Nav2, a selector hears only publishers that are reliable and transient local.
subscribers:
  ControllerSelector:
    description: The controller that was last named on a topic, or else the default.
    <<: &selector {topic: "{topic_name}", type: std_msgs/msg/String, qos: latched}
    ports: {default_controller: "", topic_name: controller_selector}
    message: {selected_controller: data}
    otherwise: {selected_controller: "{default_controller}"}

  PlannerSelector:
    description: The planner that was last named on a topic, or else the default.
    <<: *selector
    ports: {default_planner: "", topic_name: planner_selector}
    message: {selected_planner: data}
    otherwise: {selected_planner: "{default_planner}"}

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

# As in Nav2, these accept error_codes_to_check and ignore it. Without a code they fail.
conditions:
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
