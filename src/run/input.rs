//! Everything that can happen to a runner.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    ClientRequest, ClientWish, JobState, Presence, Program, ProgramPlace, QueuedMessage, Settings,
};
use crate::base::{ErrorText, Value};
use crate::goals::served::GoalTree;
use crate::goals::{Answer, Event, GoalId, PeerId, Progress, Record, ServerId};

/// One thing that has happened.
///
/// News is only taken in. What follows from it is sent by the next [`Self::Tick`] or
/// [`Self::Advance`], so that no goal leaves ahead of the tick that would halt it.
///
/// The record has each input as `serde` derives it, in which a variant is its number.
#[derive(Serialize, Deserialize)]
pub(crate) enum RunInput {
    /// Ticks the tree if it is running, and sends what is due.
    Tick,
    /// Sends what is due, without a tick.
    Advance,

    /// Halts the present tree, and goes on with this one.
    Load(Box<Program>),
    Configure(Settings),
    /// New values of the manifests' parameters, for this tree and for later ones.
    Parameters(Vec<(String, Value)>),
    /// Begins a run, unless one is under way.
    Start,
    /// Halts the tree until the next [`Self::Start`].
    Halt,
    /// Halts a run that is under way, and keeps its place until the next [`Self::Start`].
    Pause,
    /// As [`Self::Start`], but only for a run that is paused.
    Resume,
    /// Halts the tree, which nothing but [`Self::Activate`] then starts. A managed node begins so.
    Deactivate,
    Activate,
    /// Drops the tree of a node that is inactive.
    Unload,
    /// Clears every kept place, queue and persisted key.
    Reset,
    /// What the last process has saved, ahead of the first tree that needs it. From now on the
    /// runner asks for saves, and has persisted steps wait for them.
    InheritJobs(#[serde(with = "super::job_state::as_json")] JobState),
    /// The [save](super::Effect::Save) of this number and all before it need no more waiting for.
    Saved(u64),
    /// Writes root entries or, with dotted names, their fields.
    SetKeys(Vec<(String, Value)>),
    /// Halts the tree for the reason given, and exits once its goals have ended.
    ShutDown(String),
    /// The same after a fault, so that the exit is a failure.
    Fail(String),
    /// The same without a word to the tree, which cannot be trusted after a panic.
    Panicked,

    /// The message of a [`PeerRole::Transforms`](super::PeerRole) is a snapshot of all frames.
    Message(PeerId, Value),
    /// A topic's last message once more, with parts that a record had left out. It is no news.
    Amend(PeerId, Value),
    /// The message of a [`PeerRole::Queue`](super::PeerRole).
    Queued(PeerId, QueuedMessage),
    /// What the graph shows of a topic, service or publisher.
    Presence(PeerId, Presence),
    /// The driver has let go of a topic, service or publisher that the tree does not use.
    ForgetPeer(PeerId),
    /// A service's response to the call of this number, or why there will be none.
    Response(u64, Result<Value, ErrorText>),

    /// A request to an action that is served.
    Client(ClientRequest),
    /// A tree for goals to run, connected like a loaded one, or why there is none. It comes when
    /// [asked for](super::Effect::PrepareTree), or right after a [`Self::Load`].
    TreePrepared(GoalTree, Result<Box<Program>, ErrorText>),

    /// The driver follows this action server from now on. Loading a tree adds its servers too.
    AddServer(ServerId, Arc<str>),
    /// The driver has let go of a server that neither the tree nor the ledger needs.
    ForgetServer(ServerId),
    /// What earlier processes have left, on servers that have been added.
    Inherit(Record),
    Server(ServerId, Event<'static>),
    /// A server's status topic, with a number that tells its publishers apart.
    Status(ServerId, u64, Vec<(GoalId, Progress)>),
    /// A server's reply about a goal, with the result if it has one.
    Answer(ServerId, GoalId, Answer, Option<Value>),
    Feedback(ServerId, GoalId, Value),
    /// A goal could not be sent, for the reason given.
    SendFailed(GoalId, String),
    /// A goal was kept back, since it was no longer wanted when its turn came.
    Withdrawn(GoalId),
}

impl RunInput {
    /// The input that brings `program`.
    pub fn bringing(place: ProgramPlace, program: Box<Program>) -> Self {
        match place {
            Some(tree) => Self::TreePrepared(tree, Ok(program)),
            None => Self::Load(program),
        }
    }

    /// Whether it tells of more than the passing of time.
    pub fn is_news(&self) -> bool {
        !matches!(self, Self::Tick | Self::Advance)
    }

    /// The program that this brings.
    #[inline]
    pub fn program(&self) -> Option<(ProgramPlace, &Program)> {
        match self {
            Self::Load(program) => Some((None, program)),
            Self::TreePrepared(tree, Ok(program)) => Some((Some(tree.clone()), program)),
            _ => None,
        }
    }

    /// The message in it, which may be large.
    #[inline]
    pub fn payload(&mut self) -> Option<&mut Value> {
        match self {
            Self::Message(_, message)
            | Self::Amend(_, message)
            | Self::Queued(_, QueuedMessage { message, .. })
            | Self::Response(_, Ok(message))
            | Self::Client(ClientRequest { wish: ClientWish::Goal(message), .. })
            | Self::Answer(.., Some(message))
            | Self::Feedback(.., message) => Some(message),
            _ => None,
        }
    }
}
