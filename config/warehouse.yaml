# yaml-language-server: $schema=manifest.schema.json
# The nodes of trees/warehouse.xml, bound to the simulated robot in sim/. docs/jobs.md explains it.
version: 1

constants:
  DOCK: {x: 3.0, y: 0.0}
  FLOOR: [[0, 0], [10, 0], [10, 6], [0, 6]]

parameters:
  low: {default: 0.2, min: 0.05, max: 0.5, description: Dock below this charge}

blackboard:
  picks_done: 0

# These outlive a reload and a restart.
persist: [orders, picks_done]

serve:
  execute_job:
    description: A job whose sender waits for the result.
    type: bt_executor_sim/action/ExecuteJob
    goal: {job: .}
    accept_if: len(goal.stops) > 0
    feedback:
      stop: "{stop_index}"
      distance_left: "{distance(here, job.stops[stop_index])}"
    result: {detail: "{reason()}"}
    on_new_goal: queue

topics:
  orders: {type: bt_executor_sim/msg/Order, queue: 100}
  button: {topic: emergency_stop, type: std_msgs/msg/Bool, max_age: 1.0, required: true}
  battery: {topic: battery_state, type: sensor_msgs/msg/BatteryState, max_age: 5.0, required: true}
  here: {topic: position, type: geometry_msgs/msg/Point}

conditions:
  IsEmergency:
    description: The emergency button is pressed, or has gone silent.
    when: button.data
    no_data: success
  NeedsCharge:
    description: The battery has fallen below `low`, and is not yet charged again.
    when: battery.percentage < low
    until: battery.percentage > 0.9
  IsOnFloor:
    description: The robot can drive to this place.
    ports: {place: null}
    when: inside(place, FLOOR)

actions:
  GoTo:
    description: Drive to a point.
    server: drive_to
    type: bt_executor_sim/action/DriveTo
    ports: {to: null}
    goal: {x: "{to.x}", y: "{to.y}"}
    resource: wheels
  Pick:
    description: Pick an item. A second one must never be taken in its place.
    server: pick
    type: bt_executor_sim/action/Pick
    ports: {at: null}
    goal: {stop: "{at}"}
    resource: [arm, wheels]
    once: true
  Charge:
    description: Charge at the dock. Runs until it is halted.
    server: charge
    type: bt_executor_sim/action/Maneuver
    resource: wheels
  # The brake is a resource of its own, so it never waits for the goal that it interrupts.
  Brake:
    description: Hold the brakes. Runs until it is halted.
    server: brake
    type: bt_executor_sim/action/Maneuver
