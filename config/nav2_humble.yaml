# yaml-language-server: $schema=manifest.schema.json
# Nav2's nodes as Nav2 Humble has them: without error codes, docking and a few others.
version: 1
include: nav2.yaml

actions:
  NavigateToPose: {extends: NavigateToPose, without: error_code_id}
  NavigateThroughPoses: {extends: NavigateThroughPoses, without: error_code_id}
  ComputePathToPose:
    extends: ComputePathToPose
    without: [error_code_id, use_start]
    goal: {use_start: "{len(start) > 0}"}
  ComputePathThroughPoses: {extends: ComputePathThroughPoses, without: error_code_id}
  SmoothPath: {extends: SmoothPath, without: error_code_id}
  ComputeRoute: {extends: ComputeRoute, without: error_code_id}
  ComputeAndTrackRoute: {extends: ComputeAndTrackRoute, without: error_code_id}
  FollowPath: {extends: FollowPath, without: [error_code_id, progress_checker_id]}
  Spin: {extends: Spin, without: error_code_id}
  BackUp: {extends: BackUp, without: error_code_id}
  DriveOnHeading: {extends: DriveOnHeading, without: error_code_id}
  AssistedTeleop: {extends: AssistedTeleop, without: error_code_id}
  DockRobot: null
  UndockRobot: null

cancels:
  CancelComputeAndTrackRoute: null

services:
  ClearCostmapAroundPose: null

conditions:
  WouldAControllerRecoveryHelp: null
  WouldAPlannerRecoveryHelp: null
  WouldASmootherRecoveryHelp: null
  ArePosesNear: null

scripts:
  AreErrorCodesPresent: null
  ConcatenatePaths: null
  GetCurrentPose: null
