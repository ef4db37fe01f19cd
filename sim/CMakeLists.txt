cmake_minimum_required(VERSION 3.20)
project(bt_executor_sim)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} action/DriveTo.action action/Maneuver.action)
install(PROGRAMS robot.py DESTINATION lib/${PROJECT_NAME} RENAME robot)

ament_package()
