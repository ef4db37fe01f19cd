# The nodes of trees/mission.xml. `bt new --from TYPE SERVER` prints the entry for another.
version: 1

blackboard:
  stops: [kitchen, hall, office]

topics:
  button: {topic: emergency_stop, type: std_msgs/msg/Bool, max_age: 2.0}

conditions:
  IsEmergency:
    description: The button is pressed, or has fallen silent.
    when: button.data
    no_data: success

publishers:
  Say:
    topic: speech
    type: std_msgs/msg/String
    ports: {text: null}
    message: {data: "{text}"}

rules:
  stops_for_emergency: {never: IsEmergency && running(Travel)}
