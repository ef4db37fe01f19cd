cmake_minimum_required(VERSION 3.20)
project(bt_executor_sim)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/DriveTo.action action/ExecuteJob.action action/Maneuver.action action/Pick.action
  msg/Order.msg msg/Stop.msg)
install(PROGRAMS robot.py DESTINATION lib/${PROJECT_NAME} RENAME robot)

ament_package()
