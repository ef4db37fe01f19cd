# bt simulate trees/patrol.xml --scenario trees/patrol.scenario.yaml \
#   --nodes config/nav2.yaml --nodes config/patrol.yaml
version: 1
period: 1.0
topics: {battery: {percentage: 0.8}}
steps:
  - expect: {running: GoToWaypoint, blackboard: {next_waypoint: 0}}
  # The robot reaches the first waypoint, and sets off for the second.
  - leaves: {GoToWaypoint: [SUCCESS, RUNNING]}
    expect: {running: LookAround}
  - tick: 4
    expect: {running: GoToWaypoint, blackboard: {next_waypoint: 1}}
  # The battery runs low on the way. The first drive to the dock fails, and the second arrives.
  - topics: {battery: {percentage: 0.15}}
    expect: {running: GoToDock, events: ["NavigateToPose:start:RUNNING", "NavigateToPose:halt"]}
  - leaves: {GoToDock: [FAILURE, RUNNING, SUCCESS]}
    expect: {running: WaitToRetry}
  - tick: 12
    expect: {running: Charge}
  # Half full is not enough.
  - topics: {battery: {percentage: 0.5}}
    expect: {running: Charge}
  # The patrol resumes at the second waypoint.
  - topics: {battery: {percentage: 0.95}}
    expect: {running: GoToWaypoint, blackboard: {waypoint: 0;map;2.0;2.0;0;0;0;0.7071;0.7071}}
  # The third waypoint is blocked, so the next round begins without it.
  - leaves: {GoToWaypoint: [SUCCESS, FAILURE, RUNNING]}
  - tick: 19
    expect: {running: GoToWaypoint, blackboard: {next_waypoint: 0}}
