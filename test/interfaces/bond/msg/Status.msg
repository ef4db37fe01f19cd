# The one type of the package bond that the node uses, for machines without that package.
std_msgs/Header header
string id
string instance_id
bool active
float32 heartbeat_timeout
float32 heartbeat_period
