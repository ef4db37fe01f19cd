# A test of the tree, in virtual time: bt test .
version: 1
tree: mission.xml
nodes: [../config/nodes.yaml]
period: 0.1
leaves: {Say: SUCCESS}
topics: {button: {data: false}}
steps:
  - within: 4.0
    expect: {running: Travel, sent: {Say: {data: kitchen}}}
  - topics: {button: {data: true}}
    expect: {running: StandStill}
  # The round goes on where it was.
  - topics: {button: {data: false}}
    within: 4.0
    expect: {sent: {Say: {data: hall}}}
