# Parameters of the node, for `params_file:=` or `--params-file`. All but the first two have their
# default values here. ROS cannot read an empty list, so leave out a list that has no items.
/**:
  ros__parameters:
    # A path or a package:// URL. Setting it while the node runs swaps the tree.
    tree_file: package://bt_executor/trees/priority_ladder.xml
    # The manifests, which bind node IDs to topics, actions and services.
    node_files: ["package://bt_executor/config/robot.yaml"]
    # The tree as text, in place of tree_file.
    tree_xml: ""
    # The tree to run, where the file has several.
    tree_id: ""
    # Folders whose trees can be used as subtrees.
    # tree_dirs: ["/path/to/trees"]

    # Ticks a second.
    tick_rate: 100.0
    # Also tick at once when an input changes or a goal ends.
    tick_on_event: true
    # With false, the tree waits for the service ~/start.
    autostart: true
    # When the tree has finished: stop, repeat, or exit (with 0 on SUCCESS, else 1).
    on_finish: stop

    # The longest wait, in seconds, for a cancelled goal to end, at handover and at shutdown.
    halt_timeout: 2.0
    # Where the ids of live goals are kept, so that a restart can cancel them.
    # By default, bt_executor under $ROS_HOME.
    # state_dir: /var/lib/bt_executor

    # The port on which Groot2 can connect; 0 is off.
    groot_port: 0
    groot_address: 127.0.0.1

    # Take all tree time from /clock.
    use_sim_time: false
