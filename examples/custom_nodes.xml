<!-- Ramps a light up for each prime of a list, unless it has only just done so. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Primes">
    <LoopInt queue="7;9;11" value="{number}">
      <ForceSuccess>
        <Sequence>
          <IsPrime value="{number}"/>
          <Cooldown seconds="1.0">
            <Ramp seconds="0.5" level="{brightness}"/>
          </Cooldown>
        </Sequence>
      </ForceSuccess>
    </LoopInt>
  </BehaviorTree>
</root>
