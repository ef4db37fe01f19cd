# yaml-language-server: $schema=../config/manifest.schema.json
# What warehouse.xml promises. Load it after config/warehouse.yaml.
version: 1

rules:
  stops_for_emergency:
    never: IsEmergency && (running(GoTo) || running(Pick) || running(Charge))
  brakes:
    description: If the brake fails, the robot at least stands still.
    whenever: IsEmergency
    then: running(Brake) || running(StandStill)
    within: 0.02
  one_mover:
    never: live(Pick) && live(GoTo)
  spares_the_battery:
    description: A pick may finish first, but the robot sets out for no further shelf.
    whenever: NeedsCharge
    then: "!running(GoToShelf)"
    within: 0.02
  comes_home:
    whenever: NeedsCharge
    then: running(Charge) || running(StandStill)
    assume: "!IsEmergency"
