<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <Sequence>
      <CountLines file="README.md" lines="{lines}"/>
      <FirstNumbers order="{lines}"/>
    </Sequence>
  </BehaviorTree>
</root>
