<launch>
  <include file="$(find-pkg-share bt_executor)/launch/bt_executor.launch.py">
    <arg name="tree_file" value="package://@NAME@/trees/mission.xml"/>
    <arg name="node_files" value="package://@NAME@/config/nodes.yaml"/>
    <arg name="respawn" value="true"/>
  </include>
</launch>
