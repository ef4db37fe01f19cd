# yaml-language-server: $schema=manifest.schema.json
# The nodes of the ladder, primary/backup and recovery trees, bound to the simulated robot in sim/.
# For a real robot, change the topics, servers and types; the trees can stay as they are.
version: 1

blackboard:
  destination: {x: 15.0, y: 0.0}
  dock: {x: 6.0, y: 3.0}

topics:
  # The first tick waits for the required topics. Data older than max_age counts as none.
  button: {topic: emergency_stop, type: std_msgs/msg/Bool, max_age: 1.0, required: true}
  scan:
    topic: scan
    type: sensor_msgs/msg/LaserScan
    qos: sensor_data
    max_age: 1.0
    required: true
  battery: {topic: battery_state, type: sensor_msgs/msg/BatteryState, max_age: 5.0, required: true}
  gps: {topic: fix, type: sensor_msgs/msg/NavSatFix, max_age: 1.0}

conditions:
  IsEmergency:
    description: The emergency button is pressed, or has gone silent.
    when: button.data
    no_data: success
  IsObstacleNear:
    description: The scan shows something close, or the robot is blind.
    ports: {distance: 0.5}
    when: min(scan.ranges) < distance
    debounce: 0.1
    no_data: success
  IsBatteryLow:
    description: The battery has fallen below the threshold, and is not yet charged again.
    ports: {threshold: 0.2, charged: 0.9}
    when: battery.percentage < threshold
    until: battery.percentage > charged
  HasGpsFix:
    description: The receiver has had a fix for a while.
    when: gps.status.status >= 0
    debounce: 0.3

actions:
  # Actions on one resource take turns: the next goal leaves once the halted one has ended.
  DriveTo:
    description: Drive to a point, by GPS.
    server: drive_to
    type: bt_executor_sim/action/DriveTo
    ports: {target: null}
    goal: {x: "{target.x}", y: "{target.y}"}
    feedback: {distance_left: distance_left}
    resource: wheels
  DriveToByOdometry:
    description: Drive to a point slowly, without GPS.
    server: drive_to_backup
    type: bt_executor_sim/action/DriveTo
    ports: {target: null}
    goal: {x: "{target.x}", y: "{target.y}"}
    resource: wheels
  Avoid:
    description: Step aside. Runs until it is halted.
    server: avoid
    type: bt_executor_sim/action/Maneuver
    resource: wheels
  Charge:
    description: Charge at the dock. Runs until it is halted.
    server: charge
    type: bt_executor_sim/action/Maneuver
    resource: wheels
  BackUp: {server: back_up, type: bt_executor_sim/action/Maneuver, resource: wheels}
  Spin: {server: spin, type: bt_executor_sim/action/Maneuver, resource: wheels}
  # The brake is a resource of its own, so it never waits for the goal that it interrupts.
  Brake:
    description: Hold the brakes. Runs until it is halted.
    server: brake
    type: bt_executor_sim/action/Maneuver
