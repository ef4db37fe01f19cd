//! What a tick costs with everything watched, beside the same tick without the monitor.
//!
//! The monitor has real publishers and a Groot2 server, and `bt watch` subscribes from another
//! process. Batches with and without it alternate, so that both see the same noise.

use std::error::Error;
use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::net::Ipv4Addr;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use bt_executor::{At, LoadOptions, Monitor, Registry, Source, Time, Tree};
use rclrs::{Context, CreateBasicExecutor};

const BATCHES: usize = 101;
const BATCH_TIME: Duration = Duration::from_millis(10);
const FLICKER: &str = r#"<root BTCPP_format="4"><BehaviorTree ID="Main"><Sequence>
  <Script code="n := 0"/>
  <ReactiveSequence>
    <Script code="n := 1 - n"/>
    <ReactiveFallback>
      <ReactiveSequence><ScriptCondition code="n == 1"/><Sleep msec="1000"/></ReactiveSequence>
      <Sleep msec="1000"/>
    </ReactiveFallback>
  </ReactiveSequence>
</Sequence></BehaviorTree></root>"#;

/// `bt watch`, with its output read and thrown away.
struct Watcher(Child);

impl Watcher {
    /// Returns once it has found `node`.
    fn follow(node: &str) -> Result<Self, Box<dyn Error>> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bt"));
        let mut watcher = Self(command.args(["watch", node]).stdout(Stdio::piped()).spawn()?);
        let output = watcher.0.stdout.take().ok_or("no pipe")?;
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        lines.find(|line| line.starts_with("Watching")).ok_or("`bt watch` has ended")?;
        thread::spawn(move || lines.count());
        Ok(watcher)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mut generator = Command::new("python3");
    generator.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/engine"));
    generator.args(["-c", "import pathlib, sys, trees; trees.write(pathlib.Path(sys.argv[1]))"]);
    if !generator.arg(folder.path()).status()?.success() {
        return Err("the trees cannot be generated".into());
    }
    let entries = fs::read_dir(folder.path())?.map(|entry| Ok(entry?.path()));
    let mut files = entries.collect::<std::io::Result<Vec<_>>>()?;
    files.sort();

    let executor = Context::default_from_env()?.create_basic_executor();
    let name = format!("watched_{}", std::process::id());
    let node = executor.create_node(name.as_str())?;
    let mut monitor = Monitor::start(&node, Some((Ipv4Addr::LOCALHOST, 0).into()))?;
    let _watcher = Watcher::follow(&name)?;

    println!("| Tree | ns a tick | Watched | More |\n|---|--:|--:|--:|");
    for file in files {
        let source = Source::read(&file).map_err(|error| error.to_string())?;
        let (bare, ratio) = compare(&mut load(&source)?, &mut monitor);
        let name = file.file_stem().unwrap_or_default().display();
        println!("| {name} | {bare:.0} | {:.0} | {:+.1}% |", bare * ratio, (ratio - 1.0) * 100.0);
    }

    let [bare, before, after] = preempt(&mut monitor)?.map(|ns| ns / 1e3);
    println!("\nA tick that preempts, after a pause: {bare:.1} µs.");
    println!("Watched: {before:.1} µs until its cancels can leave, and {after:.1} µs afterwards.");
    Ok(())
}

fn load(source: &Arc<Source>) -> Result<Tree, Box<dyn Error>> {
    let loaded = Tree::load(source, &Registry::new(), &LoadOptions::default());
    Ok(loaded.map_err(|errors| errors.to_string())?.0)
}

/// The median times of a bare tick that switches branches, of a watched one, and of reporting it.
/// The pauses let the monitor's thread fall asleep, so that the report has to wake it.
fn preempt(monitor: &mut Monitor) -> Result<[f64; 3], Box<dyn Error>> {
    let source = Source::from_text("flicker.xml", FLICKER).map_err(|error| error.to_string())?;
    let (mut bare, mut watched) = (load(&source)?, load(&source)?);
    monitor.tree_loaded(At::default(), &mut watched);
    let round = |_| {
        thread::sleep(BATCH_TIME);
        let bare = time(&mut bare, 1, |tree| drop(tree.drain_changes()));
        thread::sleep(BATCH_TIME);
        let (tick, ticked) = (time(&mut watched, 1, |_| {}), Instant::now());
        monitor.observe(At::default(), &mut watched);
        (bare, tick, ticked.elapsed().as_nanos() as f64)
    };
    let (bare, ticks, reports) = (0..BATCHES).map(round).collect();
    Ok([bare, ticks, reports].map(median))
}

/// The median time of a bare tick, and the median ratio of a watched batch to the bare one before.
fn compare(tree: &mut Tree, monitor: &mut Monitor) -> (f64, f64) {
    monitor.tree_loaded(At::default(), tree);
    let mut watch = |tree: &mut Tree| monitor.observe(At { tick: tree.ticks(), now: 0 }, tree);
    let estimate = time(tree, 100, &mut watch);
    let ticks = (BATCH_TIME.as_nanos() as f64 / estimate).ceil() as u32;
    let (bare, ratios) = (0..BATCHES)
        .map(|_| {
            let bare = time(tree, ticks, |_| {});
            (bare, time(tree, ticks, &mut watch) / bare)
        })
        .unzip();
    (median(bare), median(ratios))
}

/// Nanoseconds a tick.
fn time(tree: &mut Tree, ticks: u32, mut after_tick: impl FnMut(&mut Tree)) -> f64 {
    let start = Instant::now();
    for _ in 0..ticks {
        black_box(tree.tick(Time::ZERO, &mut ())).expect("the benchmark trees have no errors");
        after_tick(tree);
    }
    start.elapsed().as_nanos() as f64 / f64::from(ticks)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
