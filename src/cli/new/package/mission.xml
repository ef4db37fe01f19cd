<root BTCPP_format="4">
  <BehaviorTree ID="Mission">
    <!-- Every tick starts at the top, and halts whatever has lost its priority. -->
    <ReactiveFallback>
      <ReactiveSequence>
        <IsEmergency/>
        <KeepRunningUntilFailure>
          <Sleep name="StandStill" msec="1000"/>
        </KeepRunningUntilFailure>
      </ReactiveSequence>
      <Resumable>
        <ForEach in="{stops}" value="{stop}">
          <Sequence>
            <!-- Put the robot's own action here. -->
            <Sleep name="Travel" msec="3000"/>
            <Say text="{stop}"/>
          </Sequence>
        </ForEach>
      </Resumable>
    </ReactiveFallback>
  </BehaviorTree>
</root>
