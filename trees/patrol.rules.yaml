# yaml-language-server: $schema=../config/manifest.schema.json
# What patrol.xml promises. Load it after config/nav2.yaml and config/patrol.yaml.
version: 1

rules:
  spares_the_battery:
    never: NeedsCharging && running(GoToWaypoint)
  in_range:
    always: next_waypoint >= 0 && next_waypoint < len(waypoints)
  one_goal:
    never: live(GoToDock) && live(GoToWaypoint)
  keeps_trying_to_dock:
    whenever: NeedsCharging
    then: running(GoToDock) || running(Charge)
    within: 5.1
  patrols:
    whenever: "!NeedsCharging"
    then: running(GoToWaypoint)
    within: 1.1
