# A goal comes before an order, and both outlive a crash.
version: 1
tree: warehouse.xml
nodes: [../config/warehouse.yaml]
period: 0.1
topics: {button: {data: false}, battery: {percentage: 0.8}, here: {x: 0.0, y: 0.0}}
leaves:
  GoTo: {after: 4.0, status: SUCCESS}
  Pick: {after: 2.0, status: SUCCESS}
steps:
  - publish: {orders: {name: later, stops: [{item: gears, x: 6.0, y: 4.0}]}}
    expect: {running: GoToShelf, sent: {GoToShelf: [{x: 6.0, y: 4.0}]}}
  - goals:
      execute_job:
        {name: urgent, stops: [{item: bolts, x: 2.0, y: 1.0}, {item: nuts, x: 6.0, y: 1.0}]}
    within: 7.0
    expect: {blackboard: {picks_done: 1}, sent: {GoToShelf: [{x: 2.0}, {x: 6.0, y: 1.0}]}}
  # The drive that the dead process has left is cancelled, and only that step is sent again.
  - crash: true
    within: 2.0
    expect: {served: {execute_job: {status: executing}}, sent: {GoToShelf: [{x: 6.0, y: 1.0}]}}
  - within: 7.0
    expect:
      served: {execute_job: {status: succeeded}}
      sent: {Pick: [{stop.item: bolts}, {stop.item: nuts}]}
  - within: 7.0
    expect: {running: Pick, sent: {Pick: [{stop.item: gears}]}}
  # Now the arm restarts too. Nobody can tell whether it has picked, so it is not asked again.
  - crash: true
    servers: {pick: {present: false}}
  - servers: {pick: {present: true}}
    within: 7.0
    expect: {log: nobody can tell, blackboard: {picks_done: 2}, sent: {Pick: []}}
