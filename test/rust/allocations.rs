//! A steady tick allocates nothing.

use bt_executor::{Registry, Status, Time, Tree};

use crate::support::load;

fn assert_steady(mut tree: Tree) {
    let mut tick = |number: i64| {
        assert_eq!(tree.tick(Time(number * 10_000_000), &mut ()).unwrap(), Status::Running);
        tree.drain_changes().count()
    };
    (0..50).for_each(|number| _ = tick(number));
    let measured = allocation_counter::measure(|| (50..150).for_each(|number| _ = tick(number)));
    assert_eq!(measured.count_total, 0);
}

#[test]
fn with_every_built_in_node() {
    let (yes, no, wait) = ("<AlwaysSuccess/>", "<AlwaysFailure/>", "<Sleep msec='30'/>");
    let branches = [
        "<Script code=\"n = (n * 0.5 + 1) / 2; mode = n > 9 ? 'a' : 'b'; bits := 6 &amp; 3\"/>"
            .into(),
        "<ScriptCondition code=\"mode == 'b' &amp;&amp; 0 &lt; max(n, 1) &lt; 5\"/>".into(),
        "<SetBlackboard output_key='copy' value='{mode}'/>".into(),
        "<Sequence><SetBlackboard output_key='k' value='1'/><UnsetBlackboard key='k'/></Sequence>"
            .into(),
        "<SubTree ID='Other' value='{n}' limit='3'/>".into(),
        "<WasEntryUpdated entry='n'/>".into(),
        "<Script code=\"spot := pose(now(), n, pi, 'map'); pair := [n, now()]\"/>".into(),
        "<ScriptCondition code=\"distance(transform(spot, 'map'), [n, 2]) > yaw(quaternion(now() % 2))\"/>".into(),
        "<ScriptCondition code=\"inside(spot, [[0, 0], [n, 0], [now(), 9]]) || has(append(pair, n), 2)\"/>".into(),
        "<ScriptCondition code=\"text(count) == kind(n) || running(Sleep) || clamp(sqrt(n), 0, 1) > 2\"/>".into(),
        "<ScriptCondition code=\"yaw(transform(spot, 'odom')) > 0\"/>".into(),
        "<Fallback><ScriptCondition code='n > 9'/><ScriptCondition code='len(reason()) > 0'/></Fallback>".into(),
        format!("<CatchError><ForEach in='[1, 2]' value='{{each}}' index='{{i}}'>{wait}</ForEach></CatchError>"),
        "<SubTree ID='Other' value='{pair[count - 2] + 1}' limit='{len(pose(1, 2, 0))}'/>".into(),
        "<WaitValueUpdate entry='{pose(n, 2, 0)}'><AlwaysSuccess/></WaitValueUpdate>".into(),
        "<WaitForMessage topic='{n}'/>".into(),
        "<GoalUpdated goal='{n}'/>".into(),
        "<AlwaysSuccess _skipIf='n > 9' _while='n > 0' _post='bits := 1'/>".into(),
        format!("<AsyncSequence>{yes}<AsyncFallback>{no}{wait}</AsyncFallback></AsyncSequence>"),
        format!("<SequenceWithMemory>{yes}<Fallback>{no}{wait}</Fallback></SequenceWithMemory>"),
        format!(
            "<ReactiveFallback>{no}<ReactiveSequence>{yes}{wait}</ReactiveSequence></ReactiveFallback>"
        ),
        format!(
            "<ParallelAll><Inverter>{no}</Inverter><ForceFailure>{wait}</ForceFailure></ParallelAll>"
        ),
        format!("<IfThenElse>{yes}<WhileDoElse>{no}{no}{wait}</WhileDoElse></IfThenElse>"),
        format!("<Switch2 variable='{{mode}}' case_1='a' case_2='b'>{no}{wait}{no}</Switch2>"),
        format!("<TryCatch>{no}{wait}</TryCatch>"),
        format!("<Repeat num_cycles='{{count}}'>{wait}</Repeat>"),
        format!("<RetryUntilSuccessful num_attempts='2'>{no}</RetryUntilSuccessful>"),
        format!("<Precondition if='n > 0'><Delay delay_msec='10'>{yes}</Delay></Precondition>"),
        format!("<Timeout msec='20'>{wait}</Timeout>"),
        format!("<LoopString queue='a;b' value='{{item}}'>{yes}</LoopString>"),
        format!(
            "<SkipUnlessUpdated entry='n'><WaitValueUpdate entry='n'>{yes}</WaitValueUpdate></SkipUnlessUpdated>"
        ),
        format!(
            "<PipelineSequence><RateController hz='50'>{yes}</RateController>{wait}</PipelineSequence>"
        ),
        format!("<RecoveryNode>{no}<RoundRobin>{no}{wait}</RoundRobin></RecoveryNode>"),
    ];
    let forever = |branch: String| {
        format!(
            "<KeepRunningUntilFailure><ForceSuccess>{branch}</ForceSuccess></KeepRunningUntilFailure>"
        )
    };
    let text = format!(
        "<root BTCPP_format='4' main_tree_to_execute='Main'>
           <BehaviorTree ID='Main'><ReactiveSequence>
             <RunOnce><Script code=\"n := 1.0; mode := 'a'; count := 2\"/></RunOnce>
             <Parallel>{}</Parallel>
           </ReactiveSequence></BehaviorTree>
           <BehaviorTree ID='Other'><ScriptCondition code='value &lt; limit'/></BehaviorTree>
         </root>",
        branches.map(forever).concat()
    );
    assert_steady(load(&text, &Registry::new()).unwrap().0);
}

#[cfg(feature = "ros")]
#[test]
fn with_manifest_conditions_on_real_messages() {
    let manifest = "
        topics:
          battery: {type: sensor_msgs/msg/BatteryState}
          imu: {type: sensor_msgs/msg/Imu}
        conditions:
          IsFull: {ports: {level: 0.9}, when: battery.percentage > level, no_data: success}
          IsTilted: {when: 'hypot(imu.orientation.x, imu.orientation.y) > 0.2', debounce: 0.1}
          IsNoisy: {when: max(imu.orientation_covariance) > 1, until: age(imu) > 5}
          IsFar: {when: 'distance(imu.linear_acceleration, [3, 4]) > 9 || yaw(imu) > pi'}
          IsCharging: {when: battery.power_supply_status == POWER_SUPPLY_STATUS_CHARGING}
          IsOdd: {when: imu.header.frame_id == 'odd' || len(battery.cell_voltage) > 0}";
    let tree = crate::support::document(
        "<ReactiveFallback><IsFull/><IsTilted/><IsNoisy/><IsOdd/><IsFar/><IsCharging/><Sleep msec='9000'/></ReactiveFallback>",
    );
    let [tree, manifest] =
        [&*tree, manifest].map(|it| bt_executor::Source::from_text("", it).unwrap());
    assert_steady(bt_executor::tree_with_messages(&tree, manifest).unwrap());
}
