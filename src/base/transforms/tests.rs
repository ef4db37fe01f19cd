use std::f64::consts::FRAC_PI_2;

use super::*;

fn nanos(seconds: f64) -> i64 {
    (seconds * 1e9).round() as i64
}

/// The link `parent>child`, at `x` and turned by `yaw`.
fn link(frames: &str, seconds: Option<f64>, x: f64, yaw: f64) -> FrameLink<'_> {
    let (parent, child) = frames.split_once('>').unwrap();
    let transform = Transform { translation: DVec3::X * x, rotation: DQuat::from_rotation_z(yaw) };
    FrameLink { parent, child, stamp: seconds.map(nanos), transform }
}

fn buffer(links: &[FrameLink]) -> TransformBuffer {
    let mut buffer = TransformBuffer::default();
    for link in links {
        buffer.insert(*link).unwrap();
    }
    buffer
}

/// `x`, `y` and the heading of the child of `parent>child`, to three decimals.
fn find(buffer: &TransformBuffer, frames: &str, at: Option<f64>) -> Result<[f64; 3], LookupError> {
    let (target, source) = frames.split_once('>').unwrap();
    let Transform { translation, rotation } =
        buffer.locate(source, target, at.map(nanos))?.transform;
    let yaw = (rotation * DVec3::X).truncate().to_angle();
    Ok([translation.x, translation.y, yaw].map(|number| (number * 1e3).round() / 1e3))
}

#[test]
fn links_compose_up_to_the_common_ancestor_and_down_again() {
    let buffer = buffer(&[
        link("/map>base", None, 1.0, FRAC_PI_2),
        link("base>/laser", None, 2.0, 0.0),
        link("map>dock", None, 5.0, 0.0),
        link("moon>crater", None, 1.0, 0.0),
    ]);
    assert_eq!(find(&buffer, "map>laser", None), Ok([1.0, 2.0, 1.571]));
    assert_eq!(find(&buffer, "laser>dock", Some(99.0)), Ok([-2.0, -4.0, -1.571]));
    assert_eq!(buffer.locate("laser", "map", None).unwrap().stamp, None);
    assert_eq!(find(&buffer, "nowhere>nowhere", None), Ok([0.0; 3]));
    assert_eq!(find(&buffer, "map>crater", None), Err(LookupError::NotConnected));
    assert_eq!(find(&buffer, "map>nowhere", None), Err(LookupError::UnknownSource));
    assert_eq!(find(&buffer, "nowhere>map", None), Err(LookupError::UnknownTarget));
}

#[test]
fn the_latest_time_is_the_one_that_all_links_on_the_way_have_reached() {
    let buffer = buffer(&[
        link("earth>map", Some(0.5), 100.0, 0.0),
        link("map>odom", Some(1.0), 0.0, 0.0),
        link("map>odom", Some(2.0), 10.0, 0.0),
        link("odom>base", Some(3.0), 3.0, 0.0),
        link("odom>base", Some(1.0), 1.0, 0.0),
    ]);
    assert_eq!(buffer.locate("base", "map", None).unwrap().stamp, Some(nanos(2.0)));
    assert_eq!(find(&buffer, "map>base", None), Ok([12.0, 0.0, 0.0]));
    assert_eq!(find(&buffer, "odom>base", None), Ok([3.0, 0.0, 0.0]));
    assert_eq!(find(&buffer, "map>base", Some(2.5)), Err(LookupError::Future));
    assert_eq!(find(&buffer, "map>base", Some(0.9)), Err(LookupError::Past));
}

#[test]
fn rotation_takes_the_shorter_way_and_a_change_of_parent_is_not_interpolated() {
    let buffer = buffer(&[
        link("map>cup", Some(1.0), 0.0, 3.0),
        link("map>cup", Some(2.0), 4.0, -3.0),
        link("hand>cup", Some(3.0), 0.5, 0.0),
    ]);
    assert_eq!(find(&buffer, "map>cup", Some(1.25)), Ok([1.0, 0.0, 3.071]));
    assert_eq!(find(&buffer, "map>cup", Some(2.9)), Ok([4.0, 0.0, -3.0]));
    assert_eq!(find(&buffer, "hand>cup", None), Ok([0.5, 0.0, 0.0]));
}

#[test]
fn a_history_keeps_ten_seconds_in_any_order_and_snapshots_stay_as_they_were() {
    let mut buffer = buffer(&[link("a>b", Some(0.0), -1.0, 0.0)]);
    let snapshot = buffer.clone();
    for step in (0..3000).map(|step| step ^ 0x3f) {
        let seconds = f64::from(step) / 100.0;
        buffer.insert(link("a>b", Some(seconds), seconds, 0.0)).unwrap();
    }
    for step in 2007..2900 {
        let seconds = f64::from(step * 10 + 5) / 1000.0;
        assert_eq!(find(&buffer, "a>b", Some(seconds)), Ok([seconds, 0.0, 0.0]));
    }
    assert_eq!(find(&buffer, "a>b", Some(20.06)), Err(LookupError::Past));
    assert_eq!(buffer.insert(link("a>b", Some(20.0), 0.0, 0.0)), Err(LinkError::TooOld));
    buffer.insert(link("a>b", Some(25.0), 7.0, 0.0)).unwrap();
    assert_eq!(find(&buffer, "a>b", Some(25.0)), Ok([7.0, 0.0, 0.0]));
    assert_eq!(find(&snapshot, "a>b", None), Ok([-1.0, 0.0, 0.0]));
}

#[test]
fn a_jump_back_keeps_only_static_links() {
    let mut buffer = buffer(&[link("a>b", Some(50.0), 1.0, 0.0), link("b>c", None, 2.0, 0.0)]);
    buffer.clear_moving();
    assert_eq!(find(&buffer, "a>c", None), Err(LookupError::NotConnected));
    buffer.insert(link("a>b", Some(1.0), 3.0, 0.0)).unwrap();
    assert_eq!(find(&buffer, "a>c", None), Ok([5.0, 0.0, 0.0]));
}

#[test]
fn bad_links_are_refused_and_a_loop_is_named() {
    let mut buffer = buffer(&[link("a>b", None, 1.0, 0.0), link("b>a", None, 1.0, 0.0)]);
    assert_eq!(find(&buffer, "a>b", None), Err(LookupError::Loop));
    assert_eq!(buffer.insert(link("/>b", None, 0.0, 0.0)), Err(LinkError::NoName));
    assert_eq!(buffer.insert(link("/b>b", None, 0.0, 0.0)), Err(LinkError::OwnParent));
    assert_eq!(buffer.insert(link("a>b", None, f64::NAN, 0.0)), Err(LinkError::NotFinite));
    let mut scaled = link("a>b", None, 0.0, 0.0);
    scaled.transform.rotation *= 1.1;
    assert_eq!(buffer.insert(scaled), Err(LinkError::NotNormalized));
}
