<?xml version="1.0"?>
<!--
  A robot that is given work. A goal of execute_job comes before the orders on the queue. An
  emergency, a low battery, a pause or a crash interrupts a job, which then goes on where it was.
  Nodes: config/warehouse.yaml
-->
<root BTCPP_format="4" main_tree_to_execute="Warehouse">
  <BehaviorTree ID="Warehouse">
    <ReactiveFallback name="priorities">
      <ReactiveSequence name="emergency">
        <IsEmergency/>
        <Fallback>
          <Brake/>
          <SubTree ID="StandStill"/>
        </Fallback>
      </ReactiveSequence>

      <ReactiveSequence name="low battery">
        <NeedsCharge/>
        <ScriptCondition name="IsArmFree" code="!running(Pick)"/>
        <Fallback>
          <Sequence>
            <GoTo name="GoToDock" to="{DOCK}"/>
            <Charge/>
          </Sequence>
          <SubTree ID="StandStill"/>
        </Fallback>
      </ReactiveSequence>

      <Serve name="goals" action="execute_job">
        <Resumable name="goal" persist="true">
          <SubTree ID="Job" job="{job}" index="{stop_index}"/>
        </Resumable>
      </Serve>

      <!-- Pop is inside, so that an order leaves the queue and gets its place in one step. -->
      <Resumable name="order" persist="true">
        <Sequence>
          <Pop from="{orders}" value="{order}"/>
          <Fallback>
            <SubTree ID="Job" job="{order}"/>
            <Log level="error" message="Gave up {order.name}: {reason()}"/>
          </Fallback>
        </Sequence>
      </Resumable>

      <Sleep name="Idle" msec="60000"/>
    </ReactiveFallback>
  </BehaviorTree>

  <BehaviorTree ID="Job">
    <Sequence>
      <ForEach in="{job.stops}" value="{stop}" index="{index}">
        <Sequence>
          <IsOnFloor place="{stop}"/>
          <GoTo name="GoToShelf" to="{stop}"/>
          <Pick at="{stop}" _onSuccess="@picks_done += 1"/>
        </Sequence>
      </ForEach>
      <Log message="Finished {job.name}; {@picks_done} picks so far"/>
    </Sequence>
  </BehaviorTree>

  <!-- A branch whose action has failed stays here, and does not hand the robot to a lower one. -->
  <BehaviorTree ID="StandStill">
    <KeepRunningUntilFailure>
      <Sleep name="StandStill" msec="60000"/>
    </KeepRunningUntilFailure>
  </BehaviorTree>
</root>
