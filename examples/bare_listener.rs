//! The floor of the benchmark of many topics: no tree, only a subscription for each `TOPIC=TYPE`.
//!
//! With `--tuned` it spreads them over threads as the executor does.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<_> = std::env::args().take_while(|word| word != "--ros-args").collect();
    let topics: Vec<_> = words.iter().filter_map(|word| word.split_once('=')).collect();
    bt_executor::bare_listener(&topics, words.iter().any(|word| word == "--tuned"))
}
