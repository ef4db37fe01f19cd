# Orders on the queue, through a low battery, an emergency and a pause.
version: 1
tree: warehouse.xml
nodes: [../config/warehouse.yaml]
period: 0.1
topics: {button: {data: false}, battery: {percentage: 0.8}, here: {x: 0.0, y: 0.0}}
leaves:
  GoTo: {after: 4.0, status: SUCCESS}
  Pick: {after: 2.0, status: SUCCESS}
servers: {pick: {cancellable: false}}
steps:
  - expect: {running: Idle}
  - publish:
      orders:
        - {name: first, stops: [{item: bolts, x: 2.0, y: 1.0}, {item: nuts, x: 6.0, y: 1.0}]}
        - {name: astray, stops: [{item: cogs, x: 50.0, y: 1.0}]}
        - {name: last, stops: [{item: gears, x: 6.0, y: 4.0}]}
    within: 5.0
    expect: {running: Pick, sent: {Pick: [{stop.item: bolts}]}}
  # The pick may finish. The robot then docks, and comes back to its second stop.
  - topics: {battery: {percentage: 0.1}}
    expect: {running: Pick}
  - within: 7.0
    expect: {running: Charge, blackboard: {picks_done: 1}, sent: {GoToDock: [{x: 3.0, y: 0.0}]}}
  - topics: {battery: {percentage: 0.95}}
    expect: {running: GoToShelf, sent: {GoToShelf: {x: 6.0, y: 1.0}}}
  - topics: {button: {data: true}}
    expect: {running: Brake}
  - topics: {button: {data: false}}
    within: 5.0
    expect: {running: Pick, sent: {Pick: [{stop.item: nuts}]}}
  # This pick ends during the pause, and is not sent again.
  - call: pause
    expect: {status: PAUSED}
  - advance: 10.0
    call: resume
    expect: {log: Finished first, blackboard: {picks_done: 2}, sent: {Pick: []}}
  # An order that cannot be done is reported, and the next one gets its turn.
  - expect: {log: "Gave up astray: IsOnFloor"}
  - within: 7.0
    expect: {running: Idle, blackboard: {picks_done: 3}, sent: {Pick: [{stop.item: gears}]}}
