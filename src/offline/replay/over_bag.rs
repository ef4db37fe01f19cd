//! Runs a tree over the topics of a bag, with model servers.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use super::imitation::Lives;
use super::rehearsal::{Rehearsal, RehearsalOptions};
use super::watched::WatchedRunner;
use super::{ChangedFiles, ReplayOutcome, StoryLine};
use crate::base::interface::{MessageType, Part};
use crate::base::transforms::{TransformBuffer, links_of, read_link};
use crate::base::{Diagnostic, Diagnostics, Source, Step, Time, Value};
use crate::goals::{GoalId, PeerId};
use crate::manifest::{Endpoint, KnownTypes};
use crate::offline::bag::Bag;
use crate::offline::servers::full_name;
use crate::report::record::Scribe;
use crate::run::{Clock, Peer, PeerRole, Program, QueuedMessage, RunInput, Runner, Settings};
use crate::tree::Registry;

/// A longer bag has a wrong time in it, and would tick for ever.
const MAX_LENGTH: Duration = Duration::from_secs(31 * 24 * 3600);
const CLOCK_TOPIC: &str = "/clock";

/// What a topic of the bag is to the run.
#[derive(Clone, Copy)]
enum TopicUse {
    Latest(PeerId),
    Queue(PeerId),
    Transforms { peer: PeerId, is_static: bool },
    Clock,
}

/// The topics of a bag that a run uses.
struct UsedTopics<'b> {
    bag: &'b Bag,
    files: &'b ChangedFiles,
    topics: Vec<(String, Arc<MessageType>)>,
    /// In the same order.
    uses: Vec<Vec<TopicUse>>,
    lacks: Vec<String>,
    found: Diagnostics,
}

impl UsedTopics<'_> {
    /// The name that the bag has for a topic. A relative name also fits one namespace.
    fn find(&self, written: &str) -> Option<String> {
        let name = full_name(written.trim_start_matches("~/"));
        let is_in_namespace = |topic: &&str| !written.starts_with('/') && topic.ends_with(&*name);
        let mut near = self.bag.topic_names().filter(is_in_namespace);
        let only = near.next().filter(|_| near.next().is_none());
        self.bag.topic_names().find(|topic| *topic == &*name).or(only).map(str::to_owned)
    }

    fn add(&mut self, written: &str, purpose: TopicUse) -> Option<String> {
        let name = self.find(written)?;
        if let Some(known) = self.topics.iter().position(|(known, _)| *known == name) {
            self.uses[known].push(purpose);
        } else if let Some((_, of)) = self.found.keep(self.bag.type_of(&name, self.files.installed))
        {
            self.topics.push((name.clone(), of));
            self.uses.push(vec![purpose]);
        }
        Some(name)
    }

    fn connect(&mut self, number: usize, role: PeerRole, endpoint: &Endpoint) -> Peer {
        let peer = PeerId(number);
        let unheard = Peer { number, name: full_name(&endpoint.name) };
        let name = match role {
            PeerRole::Subscription => self.add(&endpoint.name, TopicUse::Latest(peer)),
            PeerRole::Queue => self.add(&endpoint.name, TopicUse::Queue(peer)),
            PeerRole::Transforms => {
                let fixed = self.add("tf_static", TopicUse::Transforms { peer, is_static: true });
                self.add("tf", TopicUse::Transforms { peer, is_static: false }).or(fixed)
            }
            _ => return unheard,
        };
        let Some(name) = name else {
            self.lacks.push(format!("the topic {}", unheard.name));
            return unheard;
        };
        let wanted = endpoint.type_name.to_string();
        if let Some(other) = self.bag.type_name(&name).filter(|other| *other != wanted) {
            self.found.push(Diagnostic::error(format!(
                "the bag has {name} as `{other}`, not `{wanted}`"
            )));
        }
        Peer { number, name: name.into() }
    }
}

impl ChangedFiles {
    fn program_for(
        &self,
        bag: &Bag,
        registry: &Registry,
        found: &mut Diagnostics,
    ) -> Option<Program> {
        let mut types = KnownTypes::default();
        for (name, of) in bag.topic_names().filter_map(|topic| bag.type_of(topic, None).ok()) {
            types.add(name, Part::Whole, of);
        }
        let manifest = self.manifest(&[], &types, found);
        let missing = || {
            Diagnostic::error("a bag has no tree")
                .with_help("give one: `bt replay BAG TREE --nodes FILE`")
        };
        let source = found.keep(self.tree.as_ref().ok_or_else(missing).and_then(Source::read))?;
        Program::load(
            &source,
            &manifest,
            registry.clone(),
            self.options.clone(),
            |_, _, _| {},
            found,
        )
    }

    /// Runs these files over `bag`, and tells each thing that they do.
    pub fn run_over(
        &self,
        bag: &Bag,
        registry: &Registry,
        settings: Settings,
        options: &RehearsalOptions,
        tell: &mut dyn FnMut(StoryLine),
    ) -> Result<ReplayOutcome, Diagnostics> {
        if Time(bag.end).since(Time(bag.start)) > MAX_LENGTH {
            return Err(Diagnostic::error("the bag is longer than the limit of 31 days").into());
        }
        let mut found = Diagnostics::default();
        let Some(mut program) = self.program_for(bag, registry, &mut found) else {
            return Err(found);
        };
        let mut used = UsedTopics {
            bag,
            files: self,
            topics: Vec::new(),
            uses: Vec::new(),
            lacks: Vec::new(),
            found,
        };
        let mut peers: Vec<(PeerRole, String, Peer)> = Vec::new();
        program.connect(|role, endpoint| {
            let known =
                peers.iter().find(|(other, name, _)| (*other, name) == (role, &endpoint.name));
            let peer = known.map(|(.., peer)| peer.clone());
            let peer = peer.unwrap_or_else(|| used.connect(peers.len(), role, endpoint));
            peers.push((role, endpoint.name.clone(), peer.clone()));
            Ok::<_, Infallible>(peer)
        })?;
        let mut clock = Clock::new(used.add(CLOCK_TOPIC, TopicUse::Clock).is_some());
        if used.found.has_errors() {
            return Err(used.found);
        }

        let mut now = clock.at(Time::ZERO, bag.start);
        let runner = Runner::new(settings, GoalId([1; 16]).prefix(), now);
        let watched = WatchedRunner::new(runner, Scribe::default(), 0);
        let mut rehearsal = Rehearsal::new(watched, bag.start, Lives::default(), options, tell)?;
        rehearsal.set_free();
        for (role, _, peer) in &peers {
            rehearsal.announce(now, *role, peer);
        }
        rehearsal.apply(now, RunInput::Load(Box::new(program)));
        let mut frames = TransformBuffer::default();
        bag.play(&used.topics, &mut used.found, |topic, time, message| {
            let wall = Time(time.saturating_sub(bag.start)).max(now.wall);
            // Messages of one moment share a tick.
            rehearsal.run_until(wall);
            now = clock.at(wall, bag.start + wall.0);
            for purpose in &used.uses[topic] {
                let input = match *purpose {
                    TopicUse::Latest(peer) => RunInput::Message(peer, message.clone()),
                    TopicUse::Queue(peer) => RunInput::Queued(
                        peer,
                        QueuedMessage { message: message.clone(), sent_at: None },
                    ),
                    TopicUse::Transforms { peer, is_static } => {
                        for element in links_of(&message).items() {
                            // A link that TF refuses is left out, as in the node.
                            _ = read_link(&element, is_static).map(|link| frames.insert(link));
                        }
                        RunInput::Message(peer, frames.to_value())
                    }
                    TopicUse::Clock => {
                        clock.set(nanoseconds(&message), wall);
                        now = clock.at(wall, 0);
                        RunInput::Advance
                    }
                };
                rehearsal.apply(now, input);
            }
            !rehearsal.watched.runner.has_exited()
        });
        // The last message gets its tick too.
        rehearsal.run_until(
            Time(bag.end - bag.start) + Duration::from_secs_f64(settings.tick_rate.recip()),
        );
        let mut outcome = rehearsal.finish();
        outcome.lacks = used.lacks;
        outcome.notes.extend(used.found);
        Ok(outcome)
    }
}

/// The time of a message of `/clock`.
fn nanoseconds(message: &Value) -> i64 {
    let field = |name| {
        let value = message.get(&[Step::field("clock"), Step::field(name)]);
        value.ok().and_then(|value| value.as_f64()).unwrap_or(0.0) as i64
    };
    field("sec").saturating_mul(1_000_000_000).saturating_add(field("nanosec"))
}
