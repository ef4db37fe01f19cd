# The one type of tf2_msgs that the node uses, for machines without that package.
geometry_msgs/TransformStamped[] transforms
