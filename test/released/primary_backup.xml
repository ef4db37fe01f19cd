<?xml version="1.0"?>
<!--
  Drives by GPS while there is a fix and by odometry while there is none, and switches both ways
  in mid-drive. If the drive in use fails, the tree fails.
  Nodes: config/robot.yaml
-->
<root BTCPP_format="4">
  <BehaviorTree ID="PrimaryBackup">
    <WhileDoElse name="source">
      <HasGpsFix/>
      <DriveTo name="Primary" target="{destination}"/>
      <DriveToByOdometry name="Backup" target="{destination}"/>
    </WhileDoElse>
  </BehaviorTree>
</root>
