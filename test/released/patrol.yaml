# yaml-language-server: $schema=manifest.schema.json
# The places and the battery of trees/patrol.xml. Load it together with nav2.yaml.
version: 1

blackboard:
  # Poses in Nav2's text form: stamp;frame;x;y;z;qx;qy;qz;qw
  waypoints:
    - 0;map;2.0;0.0;0;0;0;0;1
    - 0;map;2.0;2.0;0;0;0;0.7071;0.7071
    - 0;map;0.0;2.0;0;0;0;1;0
  dock: 0;map;0.0;0.0;0;0;0;0;1
  # The place in `waypoints` that the patrol is heading for.
  next_waypoint: 0

topics:
  battery:
    topic: battery_state
    type: sensor_msgs/msg/BatteryState
    max_age: 10.0
    required: true

conditions:
  NeedsCharging:
    description: The battery has fallen below `low` and is not yet above `full`, or is silent.
    ports: {low: 0.2, full: 0.9}
    when: battery.percentage < low
    until: battery.percentage > full
    no_data: success
