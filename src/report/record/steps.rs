//! Packs the steps of a run into a few bytes each, and unpacks them.
//!
//! Inputs that differ only in their payload, as the messages of one topic do, form a *stream*. A
//! step is a head, which names its stream, and then what the head announces:
//!
//! ```text
//! head = stream << 3 | has_digest << 2 | how the clocks have moved
//! [the stream's kind and input, if it is NEW] [clocks] [payload] [digest]
//! ```

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::format::Cargo;
use crate::base::value::{Damaged, FieldSet, put, take};
use crate::base::{Time, Value};
use crate::run::{Now, ProgramPlace, Recipe, RunInput};

/// The stream of a step that defines one.
const NEW: usize = 0;
const MAX_STREAMS: usize = 4096;
/// A longer input is not expected to come again.
const MAX_STREAM_BYTES: usize = 32;
const MICROSECOND: i64 = 1000;

const CLOCKS_STILL: usize = 0;
const CLOCKS_ALIKE: usize = 1;
/// ROS time has moved a little more or less than the others.
const CLOCKS_JITTER: usize = 2;
const CLOCKS_APART: usize = 3;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum StreamKind {
    Plain,
    WithPayload,
    Program,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StepStamp {
    pub now: Now,
    /// In nanoseconds since 1970.
    pub date: i64,
    /// Of what the step has led to, unless that was nothing.
    pub digest: Option<u32>,
}

pub(crate) enum RecordedInput {
    Ready(RunInput),
    /// One that brings a program, which has yet to be made.
    Program(ProgramPlace, Box<Recipe>),
}

/// Whether a stream is kept for later steps. Both sides decide alike.
fn is_kept(kind: StreamKind, input: &[u8], streams: usize) -> bool {
    kind != StreamKind::Program && input.len() <= MAX_STREAM_BYTES && streams < MAX_STREAMS
}

pub(super) struct StepPacker {
    now: Now,
    streams: FxHashMap<Box<[u8]>, PackedStream>,
}

#[derive(Default)]
struct PackedStream {
    number: usize,
    /// The last payload. A first one is not kept, as most are the only.
    last: Value,
    /// What that was trimmed to here.
    fields: Option<Arc<FieldSet>>,
}

impl PackedStream {
    fn pack(&mut self, cargo: &Cargo, bytes: &mut Vec<u8>) {
        let (payload, fields) = match cargo {
            Cargo::None | Cargo::Program(_) => return,
            Cargo::Payload(payload) => (payload.stored(), None),
            Cargo::Untrimmed(message, fields) => {
                let is_alike = self.fields.as_ref().is_some_and(|last| Arc::ptr_eq(last, fields));
                let like = if is_alike { &self.last } else { &Value::Empty };
                (message.stored_like(fields, like), Some(Arc::clone(fields)))
            }
        };
        payload.pack(&self.last, bytes);
        self.last = payload;
        self.fields = fields;
    }
}

impl StepPacker {
    pub fn new(now: Now) -> Self {
        Self { now, streams: FxHashMap::default() }
    }

    /// Whether new streams can no longer be kept, so that it is time for a new file.
    pub fn is_full(&self) -> bool {
        self.streams.len() >= MAX_STREAMS
    }

    pub fn pack(
        &mut self,
        now: Now,
        input: &[u8],
        cargo: &Cargo,
        digest: Option<u32>,
        bytes: &mut Vec<u8>,
    ) {
        let before = std::mem::replace(&mut self.now, now);
        let movement = movement(before, now);
        let count = self.streams.len();
        let known = self.streams.get_mut(input);
        let stream = known.as_ref().map_or(NEW, |stream| stream.number);
        put(bytes, &(stream << 3 | usize::from(digest.is_some()) << 2 | movement));
        let kind = match cargo {
            Cargo::None => StreamKind::Plain,
            Cargo::Payload(_) | Cargo::Untrimmed(..) => StreamKind::WithPayload,
            Cargo::Program(_) => StreamKind::Program,
        };
        if let Cargo::Program(program) = cargo {
            put(bytes, &(kind, postcard::to_stdvec(program).unwrap_or_default()));
        } else if known.is_none() {
            put(bytes, &(kind, input));
        }
        put_clocks(movement, before, now, bytes);
        known.unwrap_or(&mut PackedStream::default()).pack(cargo, bytes);
        if let Some(digest) = digest {
            put(bytes, &digest.to_le_bytes());
        }
        if stream == NEW && is_kept(kind, input, count) {
            let stream = PackedStream { number: count + 1, ..PackedStream::default() };
            self.streams.insert(input.into(), stream);
        }
    }
}

/// How far each clock has moved. A ROS time that is absent counts as 0.
fn distances(before: Now, now: Now) -> [i64; 3] {
    let ros = now.ros.unwrap_or(0).wrapping_sub(before.ros.unwrap_or(0));
    [now.wall.0.wrapping_sub(before.wall.0), now.tree.0.wrapping_sub(before.tree.0), ros]
}

fn movement(before: Now, now: Now) -> usize {
    let [wall, tree, ros] = distances(before, now);
    let is_plain = wall == tree && before.ros.is_some() && now.ros.is_some();
    match ros.wrapping_sub(wall) {
        _ if before == now => CLOCKS_STILL,
        0 if is_plain => CLOCKS_ALIKE,
        jitter if is_plain && jitter % MICROSECOND == 0 => CLOCKS_JITTER,
        _ => CLOCKS_APART,
    }
}

fn put_clocks(movement: usize, before: Now, now: Now, bytes: &mut Vec<u8>) {
    let [wall, tree, ros] = distances(before, now);
    if movement != CLOCKS_STILL {
        put_distance(wall, bytes);
    }
    if movement == CLOCKS_JITTER {
        put(bytes, &(ros.wrapping_sub(wall) / MICROSECOND));
    } else if movement == CLOCKS_APART {
        put_distance(tree, bytes);
        put_distance(ros, bytes);
        put(bytes, &now.ros.is_some());
    }
}

/// Whole microseconds are written as their number and 1, and anything else after a 0.
fn put_distance(nanoseconds: i64, bytes: &mut Vec<u8>) {
    match u32::try_from(nanoseconds / MICROSECOND + 1) {
        Ok(number) if nanoseconds >= 0 && nanoseconds % MICROSECOND == 0 => put(bytes, &number),
        _ => put(bytes, &(0_u32, nanoseconds)),
    }
}

#[inline]
fn take_distance(bytes: &mut &[u8]) -> Result<i64, Damaged> {
    match take::<u32>(bytes)? {
        0 => take(bytes),
        number => Ok(i64::from(number - 1) * MICROSECOND),
    }
}

#[inline]
fn take_clocks(movement: usize, before: Now, bytes: &mut &[u8]) -> Result<Now, Damaged> {
    if movement == CLOCKS_STILL {
        return Ok(before);
    }
    let wall = take_distance(bytes)?;
    let (tree, ros, has_ros) = match movement {
        CLOCKS_ALIKE => (wall, wall, true),
        CLOCKS_JITTER => {
            (wall, wall.wrapping_add(take::<i64>(bytes)?.wrapping_mul(MICROSECOND)), true)
        }
        _ => (take_distance(bytes)?, take_distance(bytes)?, take(bytes)?),
    };
    Ok(Now {
        wall: Time(before.wall.0.wrapping_add(wall)),
        tree: Time(before.tree.0.wrapping_add(tree)),
        ros: has_ros.then(|| before.ros.unwrap_or(0).wrapping_add(ros)),
    })
}

struct Stream {
    kind: StreamKind,
    input: Arc<[u8]>,
    payload: Value,
}

pub(super) struct StepUnpacker {
    now: Now,
    /// The first is that of the last step which defined one.
    streams: Vec<Stream>,
    /// The stream of the present step.
    present: usize,
}

impl StepUnpacker {
    pub fn new(now: Now) -> Self {
        let first =
            Stream { kind: StreamKind::Plain, input: Arc::default(), payload: Value::Empty };
        Self { now, streams: vec![first], present: NEW }
    }

    /// Takes the next step from the start of `bytes`, and gives its time and its digest.
    #[inline]
    pub fn advance(&mut self, bytes: &mut &[u8]) -> Result<(Now, Option<u32>), Damaged> {
        let head: usize = take(bytes)?;
        self.present = head >> 3;
        if self.present == NEW {
            self.define(bytes)?;
        }
        self.now = take_clocks(head & 3, self.now, bytes)?;
        let stream = self.streams.get_mut(self.present).ok_or(Damaged)?;
        if stream.kind == StreamKind::WithPayload {
            stream.payload = Value::unpack(bytes, &stream.payload)?;
        }
        let digest = if head & 4 == 0 { None } else { Some(u32::from_le_bytes(take(bytes)?)) };
        Ok((self.now, digest))
    }

    fn define(&mut self, bytes: &mut &[u8]) -> Result<(), Damaged> {
        let (kind, input): (StreamKind, &[u8]) = take(bytes)?;
        let input = Arc::<[u8]>::from(input);
        if is_kept(kind, &input, self.streams.len() - 1) {
            self.streams.push(Stream { kind, input: Arc::clone(&input), payload: Value::Empty });
        }
        self.streams[NEW] = Stream { kind, input, payload: Value::Empty };
        Ok(())
    }

    /// The input of the present step, made anew at each call.
    #[inline]
    pub fn input(&self) -> Result<RecordedInput, Damaged> {
        let stream = self.streams.get(self.present).ok_or(Damaged)?;
        if stream.kind == StreamKind::Program {
            let (place, recipe) = take(&mut &*stream.input)?;
            return Ok(RecordedInput::Program(place, recipe));
        }
        let mut input: RunInput = take(&mut &*stream.input)?;
        if let Some(payload) = input.payload() {
            payload.clone_from(&stream.payload);
        }
        Ok(RecordedInput::Ready(input))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::goals::PeerId;

    fn times() -> impl Strategy<Value = Now> {
        let time = || prop_oneof![any::<i64>(), (0..3_i64).prop_map(|micros| micros * 1000)];
        (time(), time(), proptest::option::of(time())).prop_map(|(wall, tree, ros)| Now {
            wall: Time(wall),
            tree: Time(tree),
            ros,
        })
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(15),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn steps_come_back(steps in vec((times(), 0..3_usize, -2..2_i64, any::<Option<u32>>()), 0..20)) {
            let mut packer = StepPacker::new(Now::default());
            let mut bytes = Vec::new();
            for &(now, peer, number, digest) in &steps {
                let input = postcard::to_stdvec(&RunInput::Message(PeerId(peer), Value::Empty)).unwrap();
                packer.pack(now, &input, &Cargo::Payload(number.into()), digest, &mut bytes);
            }
            let mut unpacker = StepUnpacker::new(Now::default());
            let mut rest = &bytes[..];
            for (now, peer, number, digest) in steps {
                prop_assert_eq!(unpacker.advance(&mut rest), Ok((now, digest)));
                let Ok(RecordedInput::Ready(RunInput::Message(id, message))) = unpacker.input() else {
                    panic!("it is not a message");
                };
                prop_assert_eq!((id, message), (PeerId(peer), number.into()));
            }
            prop_assert!(rest.is_empty());
        }

        #[test]
        fn any_bytes_give_steps_or_an_error(bytes in vec(prop_oneof![0..24_u8, any::<u8>()], 0..60)) {
            let mut unpacker = StepUnpacker::new(Now::default());
            let mut rest = &bytes[..];
            let mut steps = 0;
            while unpacker.advance(&mut rest).is_ok() {
                drop(unpacker.input());
                steps += 1;
            }
            prop_assert!(steps <= bytes.len());
        }
    }
}
