<?xml version="1.0"?>
<!--
  The highest rung whose condition holds drives the robot; whatever ran below it is cancelled.
  recheck_guards makes each rung check its condition on every tick, so that it also lets go.
  Nodes: config/robot.yaml
-->
<root BTCPP_format="4" main_tree_to_execute="PriorityLadder" recheck_guards="true">
  <BehaviorTree ID="PriorityLadder">
    <ReactiveFallback name="priorities">
      <Sequence name="emergency">
        <IsEmergency/>
        <Fallback>
          <Brake/>
          <SubTree ID="StandStill"/>
        </Fallback>
      </Sequence>

      <Sequence name="obstacle">
        <IsObstacleNear distance="0.5"/>
        <Fallback>
          <Avoid/>
          <SubTree ID="StandStill"/>
        </Fallback>
      </Sequence>

      <Sequence name="low battery">
        <IsBatteryLow threshold="0.2"/>
        <Fallback>
          <Sequence>
            <DriveTo name="DriveToDock" target="{dock}"/>
            <Charge/>
          </Sequence>
          <SubTree ID="StandStill"/>
        </Fallback>
      </Sequence>

      <DriveTo name="Navigate" target="{destination}" distance_left="{distance_left}"/>
    </ReactiveFallback>
  </BehaviorTree>

  <!-- A rung that fails would hand the robot to the next one down: with a broken brake, it would
       drive on through the emergency. So a rung whose action has failed stays here instead. -->
  <BehaviorTree ID="StandStill">
    <KeepRunningUntilFailure>
      <Sleep name="StandStill" msec="60000"/>
    </KeepRunningUntilFailure>
  </BehaviorTree>
</root>
