# Trees as people really write them.

- id: WhileDoElse leaves its branch alone while the condition is RUNNING
  from: BT.CPP#875. With a service as the condition, 114 goals left in 5 s; 4.10 sends one. We still ask again, which 4.10 forgets to do.
  tree: <WhileDoElse><Ask/><Drive/><AlwaysFailure/></WhileDoElse>
  scenario:
    leaves: {Ask: [SUCCESS, RUNNING, SUCCESS], Drive: [RUNNING]}
    steps: [{tick: 2, expect: {events: ["Ask:start:RUNNING"]}}]

- id: a version 3 SequenceStar does not yield
  from: BT.CPP#488. As a guard it caused 76 goals in 5 s; 3.8 sends one.
  tree: >-
    <root><BehaviorTree ID="Main"><ReactiveSequence><SequenceStar><Condition ID="A"/><Condition ID="B"/></SequenceStar>
    <Action ID="Drive"/></ReactiveSequence></BehaviorTree></root>
  scenario:
    leaves: {A: [SUCCESS], B: [SUCCESS], Drive: [RUNNING]}
    steps: [{tick: 2, expect: {events: ["A:tick:SUCCESS", "B:tick:SUCCESS", "Drive:running:RUNNING"]}}]

- id: a version 3 SequenceStar starts over after a halt
  from: BT.CPP#329
  tree: <root><BehaviorTree ID="Main"><SequenceStar><Action ID="Plan"/><Action ID="Drive"/></SequenceStar></BehaviorTree></root>
  scenario:
    halt_before: [3]
    leaves: {Plan: [SUCCESS], Drive: [RUNNING]}
    steps: [{tick: 3, expect: {events: ["Drive:halt", "Plan:start:SUCCESS", "Drive:start:RUNNING"]}}]

- id: a service that guards an action restarts it for ever
  from: BT.CPP#875
  tree: <ReactiveSequence><IsDoorOpen/><Work/></ReactiveSequence>
  nodes:
    services: {IsDoorOpen: {server: door, type: std_srvs/srv/Trigger, success_if: response.success}}
    actions: {Work: {server: work, type: test_msgs/action/Fibonacci}}
  check: warns

- id: text in double quotes
  from: BT.CPP#802; 12 real files. Releases 4.0 to 4.8 accept it.
  tree: <Script code='s := "dock"'/>
  scenario: {steps: [{expect: {status: SUCCESS, blackboard: {s: dock}}}]}

- id: two calls of one name
  from: Groot2#56. Release 4.8 accepts it.
  tree: <Sequence><SubTree ID="Sub" name="x"/><SubTree ID="Sub" name="x"/></Sequence>
  sub: <AlwaysSuccess/>
  scenario: {steps: [{expect: {status: SUCCESS}}]}

- id: a subtree's literal keeps its spelling
  from: BT.CPP#1121. It was published as 7.
  tree: <SubTree ID="Sub" room="007"/>
  sub: <Say text="{room}"/>
  nodes: &say {publishers: {Say: {topic: say, type: std_msgs/msg/String, ports: {text: null}, message: {data: "{text}"}}}}
  scenario: {steps: [{expect: {sent: {Say: {data: "007"}}}}]}

- id: a subtree's literal can be a list of one
  from: BT.CPP#489
  tree: <SubTree ID="Sub" at="0.5"/>
  sub: <Joints at="{at}"/>
  nodes: {publishers: {Joints: {topic: joints, type: sensor_msgs/msg/JointState, ports: {at: null}, message: {position: "{at}"}}}}
  scenario: {steps: [{expect: {sent: {Joints: {position: [0.5]}}}}]}

- id: a subtree's literal can be a truth value
  from: BT.CPP#1122; 13 real files
  tree: <SubTree ID="Sub" lamp="true"/>
  sub: <AlwaysSuccess _skipIf="!lamp"/>
  scenario: {steps: [{expect: {status: SUCCESS}}]}

- id: a subtree's literal can name a server
  from: PlanSys2#282
  tree: <Parallel><SubTree ID="Sub" arm="left/move"/><SubTree ID="Sub" arm="right/move"/></Parallel>
  sub: <Move action_name="{arm}"/>
  nodes: {actions: {Move: {server: "{action_name}", type: test_msgs/action/Fibonacci, ports: {action_name: move}}}}
  check: clean

- id: a version 4 file that does not say so
  from: 34 files of one team. Its attributes tell the version; where nothing does and it matters, the message names the cause.
  tree: >-
    <root main_tree_to_execute="Main"><BehaviorTree ID="Main"><SubTree ID="Sub" kind="loose" _autoremap="true"/></BehaviorTree>
    <BehaviorTree ID="Sub"><Say text="{kind}"/></BehaviorTree></root>
  nodes: *say
  scenario: {steps: [{expect: {sent: {Say: {data: loose}}}}]}

- id: an empty port that cannot be its type counts as left out
  from: Groot2#57, navigation2#4048. Groot2 saves unset ports so.
  tree: <Work order=""/>
  nodes: {actions: {Work: {server: work, type: test_msgs/action/Fibonacci, ports: {order: 5}, goal: {order: "{order}"}}}}
  scenario: {steps: [{within: 0.1, expect: {sent: {Work: {order: 5}}}}]}

- id: JSON in a port is text
  from: BT.CPP#883
  tree: '<Say text=''{"gain": 0.8}''/>'
  nodes: *say
  scenario: {steps: [{expect: {sent: {Say: {data: '{"gain": 0.8}'}}}}]}

- id: a version 3 output needs no braces
  from: Two repositories, with 442 false warnings
  tree: >-
    <root><BehaviorTree ID="Main"><Sequence><Action ID="Measure" level="charge"/><Condition ID="Above" value="{charge}"/></Sequence></BehaviorTree>
    <TreeNodesModel><Action ID="Measure"><output_port name="level"/></Action>
    <Condition ID="Above"><input_port name="value"/></Condition></TreeNodesModel></root>
  allow_unknown: true
  check: clean

- id: numbers that SetBlackboard wrote compare as text, so 9 < 10 is false
  from: BT.CPP#974
  tree: >-
    <Sequence><SetBlackboard output_key="a" value="9"/><SetBlackboard output_key="b" value="10"/>
    <ScriptCondition code="a &lt; b"/></Sequence>
  check: warns

- id: a misspelt key in a text goes out as written
  tree: <Say/>
  nodes:
    blackboard: {job: {id: J1}}
    publishers: {Say: {topic: say, type: std_msgs/msg/String, message: {data: "Doing {jobb.id}"}}}
  check: warns

- id: a misspelt field of a value that is known at load
  tree: <Aim to="{dock}"/>
  nodes:
    blackboard: {dock: {x: 1.0, y: 2.0}}
    publishers: {Aim: {topic: aim, type: geometry_msgs/msg/Point, ports: {to: null}, message: {x: "{to.xx}"}}}
  check: warns

- id: a rate of zero means once
  from: navigation2#3022
  tree: <PipelineSequence><RateController hz="0.0"><Plan/></RateController><Follow/></PipelineSequence>
  scenario:
    period: 10
    leaves: {Plan: [SUCCESS], Follow: [RUNNING]}
    steps: [{tick: 3, expect: {events: ["Follow:running:RUNNING"]}}]

- id: a subtree's literal keeps its spelling at any depth, in a text too
  tree: >-
    <root BTCPP_format="4" main_tree_to_execute="Main">
    <BehaviorTree ID="Main"><SubTree ID="A" release="1.10"/></BehaviorTree>
    <BehaviorTree ID="A"><SubTree ID="B" _autoremap="true"/></BehaviorTree>
    <BehaviorTree ID="B"><Sequence><ScriptCondition code="release * 10 == 11"/><Say text="{release}"/></Sequence></BehaviorTree></root>
  nodes: {publishers: {Say: {topic: say, type: std_msgs/msg/String, ports: {text: null}, message: {data: "Release {text}"}}}}
  scenario: {steps: [{expect: {status: SUCCESS, sent: {Say: {data: Release 1.10}}}}]}

- id: a subtree's literal loses its spelling with its value
  tree: <SubTree ID="Sub" room="007"/>
  sub: <Sequence><Script code="room += 1"/><Say text="{room}"/></Sequence>
  nodes: *say
  scenario: {steps: [{expect: {sent: {Say: {data: "8"}}}}]}

- id: a subtree's literal can be a queue of one
  tree: <SubTree ID="Sub" stops="5"/>
  sub: <LoopInt queue="{stops}" value="{@stop}"><AlwaysSuccess/></LoopInt>
  scenario: {steps: [{expect: {blackboard: {stop: 5}}}]}

- id: a subtree's truth value is still text
  tree: <SubTree ID="Sub" lamp="False"/>
  sub: <ScriptCondition code="!lamp &amp;&amp; lamp != 'auto' &amp;&amp; (lamp || true)"/>
  scenario: {steps: [{expect: {status: SUCCESS}}]}

- id: a part of an initial value names a topic two subtrees down
  tree: >-
    <root BTCPP_format="4" main_tree_to_execute="Main">
    <BehaviorTree ID="Main"><SubTree ID="A" arm="{robot.left}"/></BehaviorTree>
    <BehaviorTree ID="A"><SubTree ID="B" side="{arm.name}"/></BehaviorTree>
    <BehaviorTree ID="B"><Read of="{side}" value="{@angle}"/></BehaviorTree></root>
  nodes:
    blackboard: {robot: {left: {name: left_arm}}, fleet: blue}
    subscribers: {Read: {topic: "{fleet}/{of}/angle", type: std_msgs/msg/Int32, ports: {of: null}, message: {value: data}}}
  check: clean
  scenario: {publish: {blue/left_arm/angle: {data: 3}}, steps: [{expect: {blackboard: {angle: 3}}}]}

- id: a name that the tree writes cannot name a server
  tree: <SubTree ID="Sub" arm="left/move"/>
  sub: <Sequence><Move action_name="{arm}"/><Script code="arm = 'right/move'"/></Sequence>
  nodes: &move {actions: {Move: {server: "{action_name}", type: test_msgs/action/Fibonacci, ports: {action_name: move}}}}
  check: refuses
  says: the tree writes `arm`

- id: nor can a key without a value
  tree: <Move action_name="{arm}"/>
  nodes: *move
  check: refuses
  says: this name is fixed when the tree loads

- id: an empty name of a server counts as left out
  tree: <Move action_name=""/>
  nodes: *move
  check: clean

- id: where nothing tells the version and it matters, the fix names it
  tree: >-
    <root main_tree_to_execute="Main"><BehaviorTree ID="Main"><SubTree ID="Sub" kind="loose"/></BehaviorTree>
    <BehaviorTree ID="Sub"><Say text="{kind}"/></BehaviorTree></root>
  nodes: *say
  check: warns
  says: BTCPP_format="4"

- id: empty ports of built-in nodes and empty conditions count as left out
  tree: >-
    <Parallel success_count="" failure_count="" _skipIf=""><Precondition if="true" else=""><SubTree ID="Sub" _autoremap=""/>
    </Precondition></Parallel>
  sub: <AlwaysSuccess/>
  check: clean
  scenario: {steps: [{expect: {status: SUCCESS}}]}

- id: an empty port whose default is a key counts as left out
  tree: <Work order=""/>
  nodes:
    blackboard: {usual: 4}
    actions: {Work: {server: work, type: test_msgs/action/Fibonacci, ports: {order: "{usual}"}, goal: {order: "{order}"}}}
  scenario: {steps: [{within: 0.1, expect: {sent: {Work: {order: 4}}}}]}

- id: an empty port of a subtree counts as left out where it is used
  tree: <SubTree ID="Sub" count=""/>
  sub: <Work order="{count}"/>
  nodes: {actions: {Work: {server: work, type: test_msgs/action/Fibonacci, ports: {order: 5}, goal: {order: "{order}"}}}}
  scenario: {steps: [{within: 0.1, expect: {sent: {Work: {order: 5}}}}]}

- id: an empty port of a subtree gets the default of its model
  tree: >-
    <root BTCPP_format="4" main_tree_to_execute="Main"><BehaviorTree ID="Main"><SubTree ID="Sub" count=""/></BehaviorTree>
    <BehaviorTree ID="Sub"><ScriptCondition code="count + 1 == 3"/></BehaviorTree>
    <TreeNodesModel><SubTree ID="Sub"><input_port name="count" default="2"/></SubTree></TreeNodesModel></root>
  scenario: {steps: [{expect: {status: SUCCESS}}]}

- id: an empty port that can be its type stays empty
  tree: <Say text=""/>
  nodes: {publishers: {Say: {topic: say, type: std_msgs/msg/String, ports: {text: hello}, message: {data: "{text}"}}}}
  scenario: {steps: [{expect: {sent: {Say: {data: ""}}}}]}

- id: JSON passes through a subtree as text
  tree: '<SubTree ID="Sub" config=''{ "a": {"b": [1]} }''/>'
  sub: <Say text="{config}"/>
  nodes: *say
  check: clean
  scenario: {steps: [{expect: {sent: {Say: {data: '{ "a": {"b": [1]} }'}}}}]}

- id: a version 3 output needs no braces and no model
  tree: >-
    <root><BehaviorTree ID="Main"><Sequence><Action ID="Measure" level="pause"/>
    <Delay delay_msec="${pause}"><AlwaysSuccess/></Delay></Sequence></BehaviorTree></root>
  allow_unknown: true
  check: clean

- id: numbers that SetBlackboard wrote to entries of numbers compare as numbers
  tree: >-
    <Sequence><SetBlackboard output_key="a" value="9"/><SetBlackboard output_key="b" value="10"/>
    <ScriptCondition code="a &lt; b"/></Sequence>
  nodes: {blackboard: {a: 0, b: 0}}
  check: clean
  scenario: {steps: [{expect: {status: SUCCESS}}]}

- id: other braces in a text are only text
  tree: <Say/>
  nodes: {publishers: {Say: {topic: say, type: std_msgs/msg/String, message: {data: "Fill in {blank} or {1, 2}"}}}}
  check: clean

- id: a misspelt field deep in a value, through a subtree
  tree: <SubTree ID="Sub" to="{map.dock}"/>
  sub: <ScriptCondition code="to.position.xx &gt; 0"/>
  nodes: {blackboard: {map: {dock: {position: {x: 1.0}}}}}
  check: warns
  says: ["`to.position` has no field `xx`", "did you mean `x`?"]

- id: a field that a later value may have
  tree: <Sequence><Script code="dock := other"/><ScriptCondition code="dock.z &gt; 0"/></Sequence>
  nodes: {blackboard: {dock: {x: 1.0}, other: {z: 1.0}}}
  check: clean

- id: a later manifest overrides an entry with no warning
  tree: <IsReady/>
  nodes:
    - {blackboard: {speed: 1}, conditions: {IsReady: {when: "false"}}}
    - {blackboard: {speed: 2}, conditions: {IsReady: {when: speed == 2}}}
  check: clean
  scenario: {steps: [{expect: {status: SUCCESS}}]}

- id: a topic can be an action's feedback or status
  tree: <ScriptCondition code="len(progress.feedback.sequence) &gt; len(goals.status_list)"/>
  nodes:
    topics:
      progress: {topic: work/_action/feedback, type: test_msgs/action/Fibonacci_FeedbackMessage}
      goals: {topic: work/_action/status, type: action_msgs/msg/GoalStatusArray}
  check: clean

- id: an action's own type is no topic's, and the fix gives the right one
  tree: <AlwaysSuccess/>
  nodes: {topics: {progress: {type: test_msgs/action/Fibonacci_Feedback}}}
  check: refuses
  says: test_msgs/action/Fibonacci_FeedbackMessage

- id: a subtree's literal keeps its spelling in a log line, in text() and as a map's key
  tree: <SubTree ID="Sub" room="007" count="089"/>
  sub: <Sequence><Log message="to {room}"/><Say text="{text(room)}"/><Say text="{GUESTS[room]}"/><Say text="{count}"/></Sequence>
  nodes: [*say, {constants: {GUESTS: {"007": Bond, 7: nobody}}}]
  scenario: {steps: [{expect: {log: to 007, sent: {Say: [{data: "007"}, {data: Bond}, {data: "089"}]}}}]}

- id: a subtree's truth value can be set
  tree: <SubTree ID="Sub" done="false"/>
  sub: <Sequence><Script code="done = true"/><ScriptCondition code="done"/></Sequence>
  scenario: {steps: [{expect: {status: SUCCESS}}]}

- id: a constant or a parameter names a topic, a queue and a server, and an empty one leaves no gap
  tree: <Sequence><ScriptCondition code="bumper.data"/><Pop from="{orders}"/><Work/></Sequence>
  nodes:
    constants: {SIDE: left}
    parameters: {robot: {default: "{namespace}"}}
    topics:
      bumper: {topic: "/{robot}/{SIDE}_bumper", type: std_msgs/msg/Bool}
      orders: {topic: "/{SIDE}/orders", type: std_msgs/msg/Empty, queue: 3}
    actions: {Work: {server: "/{robot}/work", type: test_msgs/action/Fibonacci}}
  check: clean
  scenario:
    publish: {/left_bumper: {data: true}, /left/orders: {}}
    servers: {/work: {present: true}}
    steps: [{expect: {running: Work}}]

- id: a key that the tree writes cannot name a topic
  tree: <Sequence><Script code="side := 'right'"/><ScriptCondition code="bumper.data"/></Sequence>
  nodes: {blackboard: {side: left}, topics: {bumper: {topic: "{side}/bumper", type: std_msgs/msg/Bool}}}
  check: refuses
  says: "`side` has no value that is fixed when the tree loads"

- id: a count that SetBlackboard wrote is text
  tree: <Sequence><SetBlackboard output_key="laps" value="0"/><Script code="laps += 1"/></Sequence>
  check: warns
  says: on which arithmetic is an error

- id: a subtree's port may have the name of another topic
  tree: <SubTree ID="Sub" scan="{odom.twist.twist}"/>
  sub: <ScriptCondition code="scan.linear.x > 0"/>
  nodes: {topics: {scan: {type: sensor_msgs/msg/LaserScan}, odom: {type: nav_msgs/msg/Odometry}}}
  check: clean
