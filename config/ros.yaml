# yaml-language-server: $schema=manifest.schema.json
# Nodes for what every ROS node has: parameters, and for a managed one its lifecycle.
# `node` is the other node's name, which the tree must give as text.
version: 1

services:
  GetParam:
    description: Reads a parameter of another node. Fails if that has none of this name.
    server: "{node}/get_parameters"
    type: rcl_interfaces/srv/GetParameters
    ports: {node: null, param: null}
    request: {names: ["{param}"]}
    success_if: response.values[0].type != 0
    response:
      # The fields are in the order of rcl_interfaces/msg/ParameterType.
      value: >-
        {[response.values[0].bool_value, response.values[0].integer_value,
        response.values[0].double_value, response.values[0].string_value,
        response.values[0].byte_array_value, response.values[0].bool_array_value,
        response.values[0].integer_array_value, response.values[0].double_array_value,
        response.values[0].string_array_value][response.values[0].type > 0
        ? response.values[0].type - 1 : 9]}

  SetParam:
    description: >-
      Sets a parameter of another node, and fails if that refuses.
      The type is bool, integer, double or string, and by default that of the value.
    server: "{node}/set_parameters_atomically"
    type: rcl_interfaces/srv/SetParametersAtomically
    ports: {node: null, param: null, value: null, type: auto}
    request:
      parameters:
        - name: "{param}"
          value:
            type: >-
              {(type == 'auto' ? kind(value) : type) == 'bool' ? 1
              : (type == 'auto' ? kind(value) : type) == 'integer' ? 2
              : (type == 'auto' ? kind(value) : type) == 'double' ? 3
              : (type == 'auto' ? kind(value) : type) == 'string' ? 4 : 'the type ' .. type}
            bool_value: "{(type == 'auto' ? kind(value) : type) == 'bool' ? value : false}"
            integer_value: "{(type == 'auto' ? kind(value) : type) == 'integer' ? value : 0}"
            double_value: "{(type == 'auto' ? kind(value) : type) == 'double' ? value : 0}"
            string_value: "{value}"
    success_if: response.result.successful
    response: {refusal: result.reason}

  GetLifecycleState:
    description: Reads the state of a managed node, such as unconfigured, inactive or active.
    server: "{node}/get_state"
    type: lifecycle_msgs/srv/GetState
    ports: {node: null}
    response: {state: current_state.label, id: current_state.id}

  SetLifecycleState:
    description: >-
      Makes a managed node configure, activate, deactivate, cleanup or shutdown,
      and fails if it does not.
    server: "{node}/change_state"
    type: lifecycle_msgs/srv/ChangeState
    ports: {node: null, transition: null, server_timeout: 30.0}
    request: {transition: {label: "{transition}"}}
    success_if: response.success
    server_timeout: "{server_timeout}"
