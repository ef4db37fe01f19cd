- id: a halt zeroes the error code and empties the path
  from: With a stale code, the default tree ran Spin, Wait and BackUp where Nav2 fails.
  config: nav2.yaml
  tree: >-
    <ReactiveFallback><ScriptCondition code="stop"/><Parallel>
    <ComputePathToPose goal="0;map;1;0;0;0;0;0;1" path="{path}"/>
    <FollowPath path="{path}" error_code_id="{code}"/></Parallel></ReactiveFallback>
  scenario:
    blackboard: {stop: false, code: 105, path: &line {header: {frame_id: map}, poses: [
      &p0 {header: {frame_id: map}, pose: {position: {x: 0.0, y: 0.0}}},
      &p1 {header: {frame_id: map}, pose: {position: {x: 1.0, y: 0.0}}},
      &p2 {header: {frame_id: map}, pose: {position: {x: 2.0, y: 0.0}}},
      &p3 {header: {frame_id: map}, pose: {position: {x: 2.0, y: 1.0}}}]}}
    steps:
      - expect: {blackboard: {code: 105}}
      - {blackboard: {stop: true}, expect: {blackboard: {code: 0, path.poses: []}}}

- id: an optional input whose key has no value is sent as its default
  config: nav2.yaml
  tree: <Spin spin_dist="{angle}" time_allowance="{unset}"/>
  scenario:
    blackboard: {angle: 3.0}
    steps: [{expect: {sent: {Spin: {target_yaw: 3.0, time_allowance: 10.0}}}}]

- id: recoveries are counted
  config: nav2.yaml
  tree: >-
    <Sequence><Spin/><Spin is_recovery="false"/><Wait/><BackUp/><DriveOnHeading/><AssistedTeleop/>
    <ClearCostmapAroundRobot service_name="clear"/></Sequence>
  scenario:
    leaves: {Spin: [SUCCESS], Wait: [SUCCESS], BackUp: [SUCCESS], DriveOnHeading: [SUCCESS],
      AssistedTeleop: [{status: FAILURE, result: {error_code: 731}}]}
    steps: [{expect: {status: SUCCESS, blackboard: {number_recoveries: 4}}}]

- id: IsPathValid neither holds up nor restarts the action after it
  config: nav2.yaml
  tree: <ReactiveSequence><IsPathValid path="{path}"/><FollowPath path="{path}"/></ReactiveSequence>
  scenario:
    blackboard: {path: *line}
    leaves: {IsPathValid: [&valid {after: 0.03, result: {is_valid: true}}, *valid, *valid,
      {after: 0.03, result: {is_valid: false}}]}
    steps:
      - expect: {running: IsPathValid}
      - {tick: 20, expect: {running: FollowPath}}
      - {within: 1.0, expect: {status: FAILURE, sent: {FollowPath: [{controller_id: ""}]}}}

- id: IsPathValid asks afresh after a tick has passed it by
  config: nav2.yaml
  tree: <ReactiveFallback><ScriptCondition code="skip"/><IsPathValid path="{path}"/></ReactiveFallback>
  scenario:
    blackboard: {path: *line, skip: false}
    leaves: {IsPathValid: [*valid]}
    steps:
      - {within: 0.1, expect: {status: SUCCESS}}
      - blackboard: {skip: true}
      - {blackboard: {skip: false}, expect: {running: IsPathValid}}

- id: a cancel node ends the goals on its own server only
  config: nav2.yaml
  tree: >-
    <Parallel><Sequence><Sleep msec="15"/><CancelControl/></Sequence>
    <Inverter><FollowPath path="{path}"/></Inverter><Wait/></Parallel>
  scenario:
    blackboard: {path: *line}
    steps: [{expect: {running: [Sleep, FollowPath, Wait]}}, {tick: 3, expect: {running: Wait}}]

- id: a failed smoothing keeps the path
  config: nav2.yaml
  tree: <SmoothPath unsmoothed_path="{path}" smoothed_path="{path}" error_code_id="{code}"/>
  scenario:
    blackboard: {path: *line}
    leaves: {SmoothPath: [{status: FAILURE, result: {error_code: 503, path: {poses: []}}}]}
    steps: [{expect: {status: FAILURE, blackboard: {code: 503, "path.poses[3].pose.position.y": 1.0}}}]

- id: a dock is named or placed, and a route goes by ids or by poses
  config: nav2.yaml
  tree: >-
    <Parallel><DockRobot name="a" dock_id="007" dock_type="x"/>
    <DockRobot name="b" use_dock_id="false" dock_type="x"/>
    <ComputeRoute goal_id="4" use_start="true"/></Parallel>
  scenario:
    steps:
      - expect:
          sent:
            a: {dock_id: "007", dock_type: ""}
            b: {dock_type: x, use_dock_id: false}
            ComputeRoute: {goal_id: 4, use_start: false}

- id: GoalReached needs a pose that is fresh
  config: nav2.yaml
  tree: <GoalReached goal="0;map;1;0;5;0;0;0;1"/>
  scenario:
    steps:
      - expect: {status: FAILURE}
      - {transforms: {base_link: {in: map, x: 0.7}}, expect: {status: FAILURE}}
      - {transforms: {base_link: {in: map, x: 0.8}}, expect: {status: SUCCESS}}
      - {transforms: {base_link: null}, advance: 1.5, expect: {status: FAILURE}}

- id: passed goals are dropped, but never the last
  config: nav2.yaml
  tree: <RemovePassedGoals input_goals="{goals}" output_goals="{goals}" radius="1.2"/>
  scenario:
    blackboard: {goals: [*p0, *p1, *p2, *p3]}
    steps:
      - expect: {status: FAILURE, reason: TF}
      - {transforms: {base_link: {in: map}}, expect: {blackboard: {goals: [*p2, *p3]}}}
      - {transforms: {base_link: {in: map, x: 2.0}}, expect: {blackboard: {goals: [*p3]}}}

- id: Kilted completes a waypoint that comes twice only once
  config: nav2_kilted.yaml
  tree: >-
    <RemovePassedGoals input_goals="{goals}" output_goals="{goals}"
    input_waypoint_statuses="{all}" output_waypoint_statuses="{all}"/>
  scenario:
    transforms: {base_link: {in: map}}
    blackboard:
      goals: {header: {frame_id: map}, goals: [*p0, *p2, *p0]}
      all: &pending
        - {waypoint_status: 0, waypoint_pose: *p0}
        - {waypoint_status: 0, waypoint_pose: *p2}
        - {waypoint_status: 0, waypoint_pose: *p0}
    steps:
      - expect:
          blackboard:
            goals.goals: [*p2, *p0]
            "all[0].waypoint_status": 1
            "all[2].waypoint_status": 0

- id: goals in collision are skipped, and an unknown cost is none
  config: nav2_kilted.yaml
  tree: >-
    <RemoveInCollisionGoals input_goals="{goals}" output_goals="{free}"
    input_waypoint_statuses="{all}" output_waypoint_statuses="{marked}"/>
  scenario:
    blackboard: {goals: {goals: [*p0, *p2, *p3]}, all: *pending}
    leaves: {RemoveInCollisionGoals: [{result: {success: true, costs: [0, 254, 255]}}]}
    steps:
      - expect:
          status: SUCCESS
          blackboard:
            {free.goals: [*p0, *p3], "marked[0].waypoint_status": 0, "marked[1].waypoint_status": 2}

- id: paths are cut, joined and read
  config: nav2.yaml
  tree: >-
    <Sequence><TruncatePath input_path="{path}" output_path="{short}" distance="0.5"/>
    <TruncatePathLocal input_path="{path}" output_path="{local}" distance_forward="1" distance_backward="0"/>
    <ConcatenatePaths input_path1="{unset}" input_path2="{local}" output_path="{joined}"/>
    <GetPoseFromPath path="{short}" index="-1" pose="{end}"/>
    <Inverter><GetPoseFromPath path="{short}" index="3"/></Inverter>
    <GetCurrentPose current_pose="{here}"/>
    <ArePosesNear ref_pose="{here}" target_pose="0;base_link;0.4;0;0;0;0;0;1"/>
    <TruncatePath input_path="{unset}" output_path="{none}"/>
    <ScriptCondition code="end.pose.position.x == 2 &amp;&amp; yaw(end) == pi / 2"/></Sequence>
  scenario:
    transforms: {base_link: {in: map, x: 1.1}}
    blackboard: {path: *line}
    steps:
      - expect:
          status: SUCCESS
          blackboard: {joined.poses: [*p1, *p2], joined.header.frame_id: map, none.poses: []}

- id: DistanceController waits for the robot to move
  config: nav2.yaml
  tree: <PipelineSequence><DistanceController><Script code="n += 1"/></DistanceController><Wait/></PipelineSequence>
  scenario:
    blackboard: {n: 0}
    steps:
      - {transforms: {base_link: {in: map}}, expect: {blackboard: {n: 1}}}
      - {transforms: {base_link: {in: map, x: 0.9}}, expect: {blackboard: {n: 1}}}
      - {transforms: {base_link: {in: map, x: 1.0}}, expect: {blackboard: {n: 2}}}
      - {transforms: {base_link: {in: map, x: 1.9}}, expect: {blackboard: {n: 2}}}

- id: SpeedController slows with the robot, and starts at once for a new goal
  config: nav2.yaml
  tree: >-
    <PipelineSequence><SpeedController min_rate="0.25" max_rate="1" goal="{to}">
    <Script code="n += 1"/></SpeedController><Wait/></PipelineSequence>
  scenario:
    period: 0.5
    blackboard: {n: 0, to: 1}
    topics: {odom: {header: {stamp: 1}, twist: {twist: {linear: {x: 0.0, y: 0.0}}}}}
    steps:
      - {tick: 2, expect: {blackboard: {n: 1}}}
      - {tick: 10, expect: {blackboard: {n: 2}}}
      - {tick: 11, expect: {blackboard: {n: 3}}}
      - {blackboard: {to: 2}, expect: {blackboard: {n: 4}}}

- id: the nodes that watch the goal
  config: nav2.yaml
  tree: >-
    <PipelineSequence><GoalUpdatedController goal="{to}"><Script code="n += 1"/></GoalUpdatedController>
    <ForceSuccess><GlobalUpdatedGoal goal="{to}" _onSuccess="m += 1"/></ForceSuccess>
    <Wait/></PipelineSequence>
  scenario:
    blackboard: {n: 0, m: 0, to: 1}
    steps:
      - {tick: 3, expect: {blackboard: {n: 1, m: 1}}}
      - {tick: 4, blackboard: {to: 2}}
      - {tick: 6, expect: {blackboard: {n: 2, m: 2}}}

- id: SingleTrigger runs its child once
  config: nav2.yaml
  tree: <PipelineSequence><SingleTrigger><AlwaysSuccess/></SingleTrigger><Wait/></PipelineSequence>
  scenario: {steps: [{expect: {status: RUNNING}}, {expect: {status: FAILURE}}]}

- id: a new path restarts its timer
  config: nav2.yaml
  tree: <PathExpiringTimer seconds="1" path="{path}"/>
  scenario:
    period: 0.1
    blackboard: {path: *line}
    steps:
      - {tick: 10, expect: {status: FAILURE}}
      - expect: {status: SUCCESS}
      - {tick: 15, blackboard: {path: {poses: []}}}
      - {tick: 24, expect: {status: FAILURE}}
      - expect: {status: SUCCESS}

- id: GoalUpdater takes only a later goal
  config: nav2.yaml
  tree: <GoalUpdater input_goal="{to}" output_goal="{out}"><AlwaysSuccess/></GoalUpdater>
  scenario:
    blackboard: {to: {header: {stamp: {sec: 5}}, id: given}}
    steps:
      - expect: {blackboard: {out.id: given}}
      - {publish: {goal_update: {header: {stamp: {sec: 5}}, id: old}}, expect: {blackboard: {out.id: given}}}
      - {publish: {goal_update: {header: {stamp: {sec: 6}}, id: new}}, expect: {blackboard: {out.id: new}}}

- id: a detour near the goal is waited out, and the wait ends with the detour
  config: nav2.yaml
  tree: <PathLongerOnApproach path="{path}"><Wait/></PathLongerOnApproach>
  scenario:
    blackboard: {path: &near {poses: [*p2, *p3]}}
    steps:
      - expect: {status: SUCCESS}
      - {blackboard: {path: *line}, expect: {running: Wait}}
      - {blackboard: {path: *near}, expect: {status: SUCCESS, events: ["Wait:halt"]}}

- id: the battery, on the topic that a port names
  config: nav2.yaml
  tree: <Fallback><IsBatteryCharging battery_topic="pack"/><IsBatteryLow battery_topic="pack" min_battery="0.25"/></Fallback>
  scenario:
    steps:
      - expect: {status: FAILURE}
      - {publish: {pack: {percentage: 0.25, power_supply_status: 2}}, expect: {status: SUCCESS}}
      - {publish: {pack: {percentage: 1.0, power_supply_status: 4}}, expect: {status: FAILURE}}
      - {publish: {pack: {percentage: 0.5, power_supply_status: 1}}, expect: {status: SUCCESS}}

- id: a sudden stop is being stuck
  config: nav2.yaml
  tree: <IsStuck/>
  scenario:
    steps:
      - publish: {odom: {header: {stamp: 0.98}, twist: {twist: {linear: {x: 0.5}}}}}
      - publish: {odom: {header: {stamp: 1.0}, twist: {twist: {linear: {x: 0.5}}}}}
      - {publish: {odom: {header: {stamp: 1.02}, twist: {twist: {linear: {x: 0.4}}}}}, expect: {status: FAILURE}}
      - {publish: {odom: {header: {stamp: 1.04}, twist: {twist: {linear: {x: 0.0}}}}}, expect: {status: SUCCESS}}

- id: standing still takes its time
  config: nav2_kilted.yaml
  tree: <IsStopped duration_stopped="25"/>
  scenario:
    steps:
      - {tick: 3, expect: {status: RUNNING}}
      - expect: {status: SUCCESS}
      - publish: {odom: {twist: {twist: {linear: {x: 0.0, y: 0.0}, angular: {z: -0.2}}}}}
        expect: {status: FAILURE}

- id: a list of error codes
  config: nav2.yaml
  tree: <AreErrorCodesPresent error_code="{code}" error_codes_to_check="104; 105"/>
  scenario:
    steps: [{expect: {status: FAILURE}}, {blackboard: {code: 105}, expect: {status: SUCCESS}}]

- id: Kilted has a code and a message for a server that does not answer
  config: nav2_kilted.yaml
  tree: <ComputePathToPose goal="0;map;1;0;0;0;0;0;1" error_code_id="{code}" error_msg="{why}"/>
  scenario:
    period: 1.0
    servers: {compute_path_to_pose: {present: false}}
    steps: [{within: 7.0, expect: {blackboard: {code: 207, why: The server did not answer in time}}}]

- id: each distribution has its own ports
  config: nav2_humble.yaml
  tree: <FollowPath path="" progress_checker_id="a"/>
  check: refuses
  says: has no port `progress_checker_id`

- id: Lyrical's RoundRobin does not wrap
  config: nav2_lyrical.yaml
  tree: <RoundRobin><AlwaysSuccess/><AlwaysSuccess/></RoundRobin>
  scenario: {steps: [{expect: {status: SUCCESS}}, {expect: {status: FAILURE}}, {expect: {status: SUCCESS}}]}

- id: Kilted's RoundRobin wraps
  config: nav2_kilted.yaml
  tree: <RoundRobin><AlwaysSuccess/><AlwaysSuccess/></RoundRobin>
  scenario: {steps: [{tick: 2, expect: {status: SUCCESS}}]}

- id: Lyrical measures the rest of the path, and names the poses in collision
  config: nav2_lyrical.yaml
  tree: >-
    <Sequence><IsGoalNearby path="{path}" proximity_threshold="2.5"/>
    <TruncatePathLocal input_path="{path}" output_path="{rest}" distance_forward="-1" distance_backward="0"/>
    <ValidatePath path="{rest}" collision_poses="{hits}"/></Sequence>
  scenario:
    blackboard: {path: *line}
    leaves: {ValidatePath: [{result: {success: true, is_valid: false, invalid_pose_indices: [2]}}]}
    steps:
      - {transforms: {base_link: {in: map}}, expect: {reason: remaining}}
      - {transforms: {base_link: {in: map, x: 1.0}}, expect: {blackboard: {hits: [*p3]}}}

- id: NonblockingSequence runs its children side by side
  tree: <NonblockingSequence><A/><B/></NonblockingSequence>
  scenario:
    leaves: {A: [RUNNING, RUNNING, SUCCESS], B: [RUNNING, SUCCESS]}
    steps: [{expect: {running: [A, B]}}, {expect: {running: A}}, {expect: {status: SUCCESS}}]

- id: PersistentSequence keeps its place over a halt
  tree: <PersistentSequence current_child_idx="{place}"><A/><B/></PersistentSequence>
  scenario:
    blackboard: {place: 0}
    halt_before: [2]
    leaves: {A: [SUCCESS], B: [RUNNING, SUCCESS]}
    steps:
      - expect: {blackboard: {place: 1}}
      - expect: {events: ["B:halt", "B:start:SUCCESS"], blackboard: {place: 0}}

- id: an entry extends only an earlier one, and leaves out only what that has
  config: nav2.yaml
  tree: <AlwaysSuccess/>
  nodes:
    actions: {Turn: {extends: Spinn}, Back: {extends: BackUp, without: sped}}
    port_defaults: {RoundRobin: {wrap: false}}
  check: refuses
  says: [did you mean `Spin`, no port or field `sped`, has an input `wrap`]

- id: a script cannot read a name before it has assigned to it
  tree: <Count/>
  nodes: {scripts: {Count: {on_tick: {n: "{n + 1}"}}}}
  check: refuses
  says: unknown key `n`

- id: an include that is missing is named, and one that comes round again is read once
  tree: <AlwaysSuccess/>
  nodes: {include: [nodes0.yaml, absent.yaml]}
  check: refuses
  says: cannot read absent.yaml

- id: a control node halts the child that it no longer chooses
  tree: <Gear n="{gear}"><A/><B/></Gear>
  nodes: {controls: {Gear: {ports: {n: null}, child: n, otherwise: success}}}
  scenario:
    blackboard: {gear: 0}
    leaves: {A: [RUNNING], B: [RUNNING]}
    steps:
      - expect: {running: A}
      - {blackboard: {gear: 1}, expect: {events: ["A:halt", "B:start:RUNNING"]}}
      - {blackboard: {gear: 2}, expect: {status: SUCCESS, events: ["B:halt"]}}

- id: a pause has its own branch, and one for each change
  config: nav2_lyrical.yaml
  tree: >-
    <PauseResumeController pause_service_name="hold" resume_service_name="go">
    <Work/><Paused/><Script code="n += 1"/><Script code="n += 10"/></PauseResumeController>
  scenario:
    blackboard: {n: 0}
    leaves: {Work: [RUNNING], Paused: [RUNNING]}
    steps:
      - expect: {running: Work}
      - {publish: {hold: {}}, within: 0.05, expect: {running: Paused, blackboard: {n: 1}}}
      - {publish: {go: {}}, within: 0.05, expect: {running: Work, blackboard: {n: 11}}}

- id: a name has the value that its parameter was given
  from: The server's name was made of the parameter's default.
  tree: <Ping/>
  nodes:
    parameters: {robot: {default: a}}
    services: {Ping: {server: "{robot}/ping", type: std_srvs/srv/Empty}}
  scenario:
    parameters: {robot: b}
    servers: {b/ping: {present: false}}
    steps: [{within: 6.0, expect: {status: FAILURE, reason: b/ping}}]
