# yaml-language-server: $schema=manifest.schema.json
# Nav2's nodes as Nav2 Kilted has them. Its lists of poses are nav_msgs/Goals.
version: 1
include: nav2.yaml

parameters:
  goals_updater_topic: {default: goals_update, description: What GoalUpdater hears. Read at a load.}

# Every action gains `error_msg`, and has a code for a goal that its server does not answer.
actions:
  NavigateToPose:
    extends: NavigateToPose
    memory: {timeout_code: 9003}
    <<: &errors
      result:
        error_code_id: "{outcome == 'unanswered' ? timeout_code : result.error_code}"
        error_msg: >-
          {outcome == 'unanswered' ? 'The server did not answer in time' :
          default(result.error_msg, '')}
      on_halt: {error_code_id: 0, error_msg: ""}
  NavigateThroughPoses:
    {extends: NavigateThroughPoses, <<: *errors, memory: {timeout_code: 9103}}
  ComputePathToPose: {extends: ComputePathToPose, <<: *errors, memory: {timeout_code: 207}}
  ComputePathThroughPoses:
    {extends: ComputePathThroughPoses, <<: *errors, memory: {timeout_code: 307}}
  SmoothPath: {extends: SmoothPath, <<: *errors, memory: {timeout_code: 502}}
  ComputeRoute: {extends: ComputeRoute, <<: *errors, memory: {timeout_code: 404}}
  ComputeAndTrackRoute:
    {extends: ComputeAndTrackRoute, <<: *errors, memory: {timeout_code: 404}}
  FollowPath: {extends: FollowPath, <<: *errors, memory: {timeout_code: 107}}
  Wait: {extends: Wait, <<: *errors, memory: {timeout_code: 741}}
  AssistedTeleop: {extends: AssistedTeleop, <<: *errors, memory: {timeout_code: 731}}
  DockRobot: {extends: DockRobot, <<: *errors, memory: {timeout_code: 907}}
  UndockRobot: {extends: UndockRobot, <<: *errors, memory: {timeout_code: 907}}
  BackUp:
    extends: BackUp
    memory: {timeout_code: 711}
    <<: &motion
      <<: *errors
      ports: {disable_collision_checks: false}
      goal: {disable_collision_checks: "{disable_collision_checks}"}
  DriveOnHeading: {extends: DriveOnHeading, <<: *motion, memory: {timeout_code: 721}}
  Spin: {extends: Spin, <<: *motion, memory: {timeout_code: 701}}

services:
  ClearCostmapAroundPose: null

  IsPathValid:
    extends: IsPathValid
    ports: {max_cost: 253, consider_unknown_as_obstacle: false}
    request:
      max_cost: "{max_cost}"
      consider_unknown_as_obstacle: "{consider_unknown_as_obstacle}"

  RemoveInCollisionGoals:
    description: Drop the goals that the costmap has an obstacle at.
    type: nav2_msgs/srv/GetCosts
    no_value: default
    server: "{service_name}"
    server_timeout: "{max(server_timeout / 1000, 5)}"
    ports:
      input_goals: &no_goals {header: {stamp: {sec: 0, nanosec: 0}, frame_id: ""}, goals: []}
      input_waypoint_statuses: []
      use_footprint: true
      cost_threshold: 254.0
      consider_unknown_as_obstacle: false
      service_name: /global_costmap/get_cost_global_costmap
      server_timeout: 5000
    memory: {no_goals: *no_goals}
    request: {poses: "{poses(input_goals)}", use_footprint: "{use_footprint}"}
    on_send: {all: "{poses(input_goals)}"}
    success_if: response.success && len(all) > 0
    response:
      output_goals: >-
        {default(response.success, false) ? with(no_goals, 'goals',
        [all[i] for i in range(len(all)) if response.costs[i] < cost_threshold ||
        response.costs[i] == 255 && !consider_unknown_as_obstacle]) : input_goals}
      output_waypoint_statuses: >-
        {[item.waypoint_status == 0 && default(response.success, false) &&
        len([i for i in range(len(all)) if default(response.costs[i], 0) >= cost_threshold &&
        (response.costs[i] != 255 || consider_unknown_as_obstacle) &&
        same(all[i], item.waypoint_pose)]) > 0 ? with(item, 'waypoint_status', 2) : item
        for item in input_waypoint_statuses]}

conditions:
  WouldARouteRecoveryHelp:
    description: The route server timed out, found no route, or does not know why it failed.
    extends: WouldAPlannerRecoveryHelp
    when: error_code == 400 || error_code == 404 || error_code == 405

  GoalReached: {extends: GoalReached, without: global_frame}

scripts:
  IsStopped:
    description: The robot has stood for `duration_stopped` milliseconds. It is RUNNING until then.
    no_value: default
    ports: {velocity_threshold: 0.01, duration_stopped: 1000}
    topics:
      odom: {topic: "{odom_topic}", type: nav_msgs/msg/Odometry}
    on_start: &forget {since: .nan}
    on_tick:
      speed: >-
        {known(odom) ? max(abs(odom.twist.twist.linear.x), abs(odom.twist.twist.linear.y),
        abs(odom.twist.twist.angular.z)) : 0}
      since: "{default(since, now())}"
    running_if: speed < velocity_threshold && (now() - since) * 1000 <= duration_stopped
    success_if: speed < velocity_threshold
    on_end: *forget

  RemovePassedGoals:
    extends: RemovePassedGoals
    without: global_frame
    ports: {input_goals: *no_goals, input_waypoint_statuses: []}
    on_tick:
      dropped: "{slice(all, 0, passed)}"
      statuses: "{input_waypoint_statuses}"
      candidates: >-
        {[i for i in range(len(statuses))
        if statuses[i].waypoint_status == 0 && has(dropped, statuses[i].waypoint_pose)]}
      # A pose that comes twice is completed as often as it has been dropped.
      completed: >-
        {[i for i in candidates if
        len([j for j in candidates if j < i && same(statuses[j].waypoint_pose, statuses[i].waypoint_pose)])
        < len([goal for goal in dropped if same(goal, statuses[i].waypoint_pose)])]}
    success_if: len(statuses) == 0 || len(completed) == passed
    outputs:
      output_goals: >-
        {passed > 0 ? with(no_goals, 'header', header(input_goals), 'goals', slice(all, passed)) :
        input_goals}
      output_waypoint_statuses: >-
        {passed == 0 ? statuses : [has(completed, i) ? with(statuses[i], 'waypoint_status', 1) :
        statuses[i] for i in range(len(statuses))]}
    memory: {no_goals: *no_goals}

  AppendGoalPoseToGoals:
    description: The goals, and one more.
    no_value: default
    ports: {input_goals: *no_goals, goal_pose: null}
    outputs:
      output_goals:
        header: "{header(input_goals)}"
        goals: "{concat(poses(input_goals), poses(goal_pose))}"

  GetNextFewGoals:
    description: The first `num_goals` goals.
    no_value: default
    ports: {input_goals: *no_goals, num_goals: null}
    on_tick: {all: "{poses(input_goals)}"}
    success_if: len(all) > 0
    outputs:
      output_goals: {header: "{header(input_goals)}", goals: "{slice(all, 0, num_goals)}"}

  ExtractRouteNodesAsGoals:
    description: A goal at each node of a route.
    no_value: default
    ports: {route: {nodes: []}}
    success_if: len(route.nodes) > 0
    outputs:
      goals:
        header: "{header(route)}"
        goals: >-
          {[with(pose(node.position.x, node.position.y, 0, ''), 'header', header(route))
          for node in route.nodes]}

decorators:
  GoalUpdater:
    description: Pass on the goal or the goals, or later ones from goal_update and goals_update.
    extends: GoalUpdater
    no_value: default
    ports: {input_goal: {}, input_goals: *no_goals}
    topics:
      updates: {topic: "{goals_updater_topic}", type: nav_msgs/msg/Goals, optional: true}
    outputs:
      output_goal: >-
        {default(seconds(update), 0) >= max(default(seconds(input_goal), 0), 1e-9) ? update :
        input_goal}
      output_goals: >-
        {default(len(updates.goals), 0) > 0 &&
        default(seconds(updates), 0) >= max(default(seconds(input_goals), 0), 1e-9) ? updates :
        input_goals}
