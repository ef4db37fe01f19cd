<?xml version="1.0"?>
<!--
  Patrols a list of waypoints with Nav2. On a low battery it drives to the dock and charges, and
  then heads again for the waypoint that it had not reached.
  Nodes: config/nav2.yaml and config/patrol.yaml
-->
<root BTCPP_format="4" recheck_guards="true">
  <BehaviorTree ID="Patrol">
    <ReactiveFallback name="mission">
      <Sequence name="charge">
        <NeedsCharging low="0.2" full="0.9"/>
        <!-- Failing here would send the robot on patrol with an empty battery, so it tries on. -->
        <RetryUntilSuccessful num_attempts="-1">
          <Fallback>
            <NavigateToPose name="GoToDock" goal="{dock}"/>
            <ForceFailure>
              <Sleep name="WaitToRetry" msec="5000"/>
            </ForceFailure>
          </Fallback>
        </RetryUntilSuccessful>
        <!-- Put your robot's docking here. The wait ends when NeedsCharging lets go. -->
        <KeepRunningUntilFailure>
          <Sleep name="Charge" msec="60000"/>
        </KeepRunningUntilFailure>
      </Sequence>

      <KeepRunningUntilFailure name="patrol">
        <Sequence name="visit">
          <Script name="ChooseWaypoint" code="waypoint := waypoints[next_waypoint]"/>
          <!-- A waypoint that Nav2 gives up on is left out of this round. -->
          <ForceSuccess>
            <NavigateToPose name="GoToWaypoint" goal="{waypoint}"/>
          </ForceSuccess>
          <!-- A halt makes the nodes forget their place, so the blackboard keeps it. -->
          <Script name="CountWaypoint"
                  code="next_waypoint = next_waypoint + 1 == len(waypoints) ? 0 : next_waypoint + 1"/>
          <Sleep name="LookAround" msec="1000"/>
        </Sequence>
      </KeepRunningUntilFailure>
    </ReactiveFallback>
  </BehaviorTree>
</root>
