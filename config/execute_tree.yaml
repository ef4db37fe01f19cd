# yaml-language-server: $schema=manifest.schema.json
#
# In place of BehaviorTree.ROS2's TreeExecutionServer: each goal names a tree, and runs it.
# It needs that project's package btcpp_ros2_interfaces, and no main tree:
#
#   ros2 run bt_executor bt_executor --ros-args -p tree_dirs:=[my_trees] \
#     -p node_files:=[package://bt_executor/config/execute_tree.yaml,my_nodes.yaml]
#
# To change the entry, repeat it in a later manifest. To rename the action, remap it.
version: 1

serve:
  bt_execution:
    type: btcpp_ros2_interfaces/action/ExecuteTree
    tree: "{goal.target_tree}"
    goal: {payload: payload}
    on_new_goal: queue
    result:
      # The numbers of NodeStatus: 0 IDLE, 1 RUNNING, 2 SUCCESS, 3 FAILURE, 4 SKIPPED.
      node_status:
        status: >-
          {ending == 'success' ? 2 : ending == 'failure' ? 3 : ending == 'skipped' ? 4 :
          ending == 'canceled' || ending == 'interrupted' ? 1 : 0}
      return_message: >-
        {ending == 'success' ? 'Tree finished with status: SUCCESS' :
        ending == 'failure' ? 'Tree finished with status: FAILURE (' .. reason() .. ')' :
        ending == 'skipped' ? 'Tree finished with status: SKIPPED' :
        ending == 'error' || ending == 'no_tree' ? 'Behavior Tree exception: ' .. reason() : reason()}
    list_trees: {server: get_loaded_trees, type: btcpp_ros2_interfaces/srv/GetTrees}
