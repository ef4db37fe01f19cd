# Parameters of the node, for `params_file:=` or `--params-file`. All but the first two have their
# default values here. Those marked (fixed) cannot be changed while the node runs.
# The top key is /** or the node's full name. ROS cannot read an empty list in a parameter file, so
# leave out a list that has no items.
/**:
  ros__parameters:
    # A path or a package:// URL. Setting it while the node runs swaps the tree.
    tree_file: package://bt_executor/trees/priority_ladder.xml
    # The manifests, which bind node IDs to topics, actions and services. A later file's entry
    # replaces an earlier one's.
    node_files: ["package://bt_executor/config/robot.yaml"]
    # The tree as text, in place of tree_file.
    tree_xml: ""
    # The tree to run, where the file has several. By default, its main_tree_to_execute.
    tree_id: ""
    # Folders whose trees can be used as subtrees.
    # tree_dirs: ["/path/to/trees"]

    # Ticks a second, from 0.001 to 10000.
    tick_rate: 100.0
    # Also tick at once when an input changes or a goal ends.
    tick_on_event: true
    # With false, the tree waits for the service ~/start. (fixed)
    autostart: true
    # When the tree has finished: stop, repeat, or exit (with 0 on SUCCESS, else 1).
    on_finish: stop

    # The longest wait, in seconds, for a cancelled goal to end, at handover and at shutdown.
    halt_timeout: 2.0
    # Whether ~/halt and ~/pause hold across a restart.
    # By default they do if the tree persists anything. (fixed)
    # remember_halt: true
    # Where the ids of live goals and the persisted jobs are kept, for a restart.
    # By default, bt_executor under $ROS_HOME. (fixed)
    # state_dir: /var/lib/bt_executor

    # Be a managed node: configure loads the tree, and activate starts it. (fixed)
    lifecycle: false
    # A managed node configures and activates itself, with no manager. (fixed)
    autostart_node: false
    # Seconds between an active node's heartbeats on Nav2's bond, if the package bond is
    # installed; 0 is off. (fixed)
    bond_heartbeat_period: 0.1
    # Publish Nav2's topic of this name. It needs the package nav2_msgs. (fixed)
    behavior_tree_log: false

    # Where the flight record is kept, which `bt why` and `bt replay` read.
    # By default, bt_executor/records under $ROS_HOME. (fixed)
    # record_dir: /var/lib/bt_executor/records
    # The most that this node's records may take, in megabytes; 0 is off. (fixed)
    record_max_mb: 200

    # The port on which Groot2 can connect, which expects 1667; 0 is off. (fixed)
    groot_port: 0
    # The address of that port. With 0.0.0.0, anyone on the network can read the tree. (fixed)
    groot_address: 127.0.0.1

    # Take all tree time from /clock. The first tick then waits for it. (fixed)
    use_sim_time: false
