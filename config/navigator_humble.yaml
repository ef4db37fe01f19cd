# yaml-language-server: $schema=manifest.schema.json
# What Nav2 Humble's bt_navigator serves. Its results are empty.
version: 1
include: [nav2_humble.yaml, navigator.yaml]

serve:
  navigate_to_pose: {extends: navigate_to_pose, on_result: null, result: null}
  navigate_through_poses: {extends: navigate_through_poses, on_result: null, result: null}
