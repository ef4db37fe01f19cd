# yaml-language-server: $schema=manifest.schema.json
# What Nav2 Lyrical's bt_navigator serves. Its feedback tells how far the robot is off its path.
version: 1
include: [nav2_lyrical.yaml, navigator_kilted.yaml]

parameters:
  tracking_feedback_blackboard_id:
    {default: tracking_feedback, description: The key of the controller's feedback}

serve:
  navigate_to_pose:
    extends: navigate_to_pose
    feedback: &tracking
      position_tracking_error: "{default(key(tracking_feedback_blackboard_id).position_tracking_error, 0)}"
      heading_tracking_error: "{default(key(tracking_feedback_blackboard_id).heading_tracking_error, 0)}"
  navigate_through_poses: {extends: navigate_through_poses, feedback: *tracking}
