# yaml-language-server: $schema=../config/manifest.schema.json
# What priority_ladder.xml promises. Load it after config/robot.yaml.
version: 1

rules:
  stops_for_emergency:
    never: IsEmergency && (running(DriveTo) || running(Avoid) || running(Charge))
  stops_for_obstacles:
    never: IsObstacleNear && running(DriveTo)
  spares_the_battery:
    never: IsBatteryLow && running(Navigate)
  brakes:
    description: If the brake fails, the robot at least stands still.
    whenever: IsEmergency
    then: running(Brake) || running(StandStill)
    within: 0.02
  one_mover:
    never: live(DriveTo) && (live(Avoid) || live(Charge))
  heads_for_the_dock:
    whenever: IsBatteryLow
    then: running(Charge) || running(StandStill)
    assume: "!IsEmergency && !IsObstacleNear"
