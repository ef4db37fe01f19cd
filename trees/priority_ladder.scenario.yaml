# bt simulate --scenario trees/priority_ladder.scenario.yaml --sent
version: 1
tree: priority_ladder.xml
nodes: [../config/robot.yaml]
period: 0.05
on_finish: stop
servers: {drive_to: {cancel_after: 0.3}}
steps:
  # Nothing moves until the button, the scanner and the battery have spoken.
  - expect: {status: IDLE}
  - topics: {button: {data: false}, scan: {ranges: [4.0]}, battery: {percentage: 0.8}}
    expect: {running: Navigate, sent: {Navigate: [{x: 15.0, y: 0.0}]}}
  # The brake does not wait for the drive to end.
  - topics: {button: {data: true}}
    expect: {running: Brake, sent: {Brake: [{}]}}
  # If it breaks, the robot stays where it is.
  - leaves: {Brake: FAILURE}
    expect: {running: StandStill}
  - topics: {button: {data: false}}
    within: 0.5
    expect: {running: Navigate, sent: {Navigate: [{x: 15.0}]}}
  # Stepping aside needs the wheels, and so waits for the drive to end.
  - topics: {scan: {ranges: [0.3]}}
    within: 0.2
    expect: {running: Avoid, sent: {Avoid: []}}
  - within: 0.5
    expect: {sent: {Avoid: [{}]}}
  - topics: {scan: {ranges: [4.0]}, battery: {percentage: 0.1}}
    leaves: {DriveToDock: {after: 20.0, status: SUCCESS}}
    within: 25.0
    expect: {running: Charge, sent: {DriveToDock: [{x: 6.0, y: 3.0}]}}
  - topics: {battery: {percentage: 0.95}}
    leaves: {Navigate: [{after: 5.0, feedback: {distance_left: 4.0}}, {after: 5.0, status: SUCCESS}]}
    within: 12.0
    expect: {status: SUCCESS, blackboard: {distance_left: 4.0}}
