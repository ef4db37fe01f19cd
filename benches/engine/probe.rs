//! Measures one tree in this engine, as `peer.py` does in BehaviorTree.CPP.
//!
//! Usage: `engine_probe TREE BATCHES [MANIFEST]`. It prints the figures as JSON.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, fs};

use bt_executor::{LoadOptions, Registry, Source, Status, Time, Tree};

type Fallible<T> = Result<T, Box<dyn Error>>;

const BATCH_TIME: Duration = Duration::from_millis(10);
const LOADS: usize = 21;

fn main() -> Fallible<()> {
    let [_, file, batches, manifest @ ..] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: engine_probe TREE BATCHES [MANIFEST]".into());
    };
    let (text, registry) = (fs::read_to_string(file)?, Registry::new());
    let load = || -> Fallible<Tree> {
        let source = Source::from_text(file, &text)?;
        match manifest {
            [] => Ok(Tree::load(&source, &registry, &LoadOptions::default())?.0),
            #[cfg(feature = "ros")]
            [manifest] => Ok(bt_executor::tree_with_messages(&source, Source::read(manifest)?)?),
            _ => Err("one manifest can be given, in a build with ROS".into()),
        }
    };

    let before = resident_kib()?;
    let mut tree = load()?;
    time_ticks(&mut tree, 10)?;
    let memory_kib = resident_kib()? - before;

    let mut count = 1;
    while time_ticks(&mut tree, count)? < BATCH_TIME {
        count *= 2;
    }
    let tick = median(batches.parse()?, || time_ticks(&mut tree, count))?;
    let load = median(LOADS, || {
        let start = Instant::now();
        load().map(|_tree| start.elapsed())
    })?;
    let (tick_ns, load_ms) =
        (tick.as_secs_f64() * 1e9 / f64::from(count), load.as_secs_f64() * 1e3);
    println!(r#"{{"tick_ns": {tick_ns}, "load_ms": {load_ms}, "memory_kib": {memory_kib}}}"#);
    Ok(())
}

fn time_ticks(tree: &mut Tree, count: u32) -> Fallible<Duration> {
    let start = Instant::now();
    for _ in 0..count {
        if black_box(&mut *tree).tick(Time::ZERO, &mut ())? != Status::Running {
            return Err("the tree has ended".into());
        }
    }
    Ok(start.elapsed())
}

fn median(count: usize, mut measure: impl FnMut() -> Fallible<Duration>) -> Fallible<Duration> {
    let mut times = (0..count).map(|_| measure()).collect::<Fallible<Vec<_>>>()?;
    times.sort();
    times.get(count / 2).copied().ok_or_else(|| "there were no batches".into())
}

fn resident_kib() -> Fallible<i64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}
