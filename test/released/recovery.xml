<?xml version="1.0"?>
<!--
  Drives to the destination. After a failed attempt it backs up, spins and tries again, and after
  the third it gives up. The emergency button ends the tree with FAILURE at any point.
  Nodes: config/robot.yaml
-->
<root BTCPP_format="4">
  <BehaviorTree ID="Recovery">
    <ReactiveSequence>
      <Inverter>
        <IsEmergency/>
      </Inverter>
      <RetryUntilSuccessful num_attempts="3">
        <Fallback name="attempt">
          <DriveTo name="Navigate" target="{destination}"/>
          <!-- A recovery is no arrival: the attempt still fails, so that another one follows. -->
          <ForceFailure>
            <Sequence name="recover">
              <BackUp/>
              <Spin/>
            </Sequence>
          </ForceFailure>
        </Fallback>
      </RetryUntilSuccessful>
    </ReactiveSequence>
  </BehaviorTree>
</root>
