//! Runs changed files on the inputs of a record, in step with the recorded ones until they differ.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use super::imitation::Lives;
use super::playback::{Playback, excerpts, make, unreadable};
use super::rehearsal::{Rehearsal, RehearsalOptions};
use super::watched::WatchedRunner;
use super::{FirstDifference, ReplayOutcome, StoryLine, Timeline, why};
use crate::base::interface::Describe;
use crate::base::value::FieldSet;
use crate::base::{Diagnostic, Diagnostics, Source, Value};
use crate::manifest::{KnownTypes, Manifest};
use crate::offline::servers::full_name;
use crate::report::record::{Deed, DeedKind, RecordReader, RecordedInput, StepStamp};
use crate::run::{Effect, Now, Peer, PeerRole, Program, ProgramPlace, Recipe, RunInput, Runner};
use crate::tree::load::Catalog;
use crate::tree::{LoadOptions, Registry};

/// The numbers of the peers that only the changed files have begin here.
const FIRST_NEW_PEER: usize = 1 << 24;

/// What takes the place of a record's files. A bag has none, and needs all of these.
pub(crate) struct ChangedFiles {
    pub tree: Option<PathBuf>,
    pub manifests: Vec<PathBuf>,
    pub options: LoadOptions,
    pub installed: Option<Describe>,
}

impl ChangedFiles {
    /// The manifests, or else the `recorded` ones. They know `types`, and then the installed ones.
    pub(super) fn manifest(
        &self,
        recorded: &[Arc<Source>],
        types: &KnownTypes,
        found: &mut Diagnostics,
    ) -> Arc<Manifest> {
        let describe = self.installed.or(Some(KnownTypes::none));
        let manifest = match self.manifests.is_empty() {
            true => Manifest::from_sources(recorded.iter().cloned().map(Ok), describe, found),
            false => Manifest::load(&self.manifests, describe, found),
        };
        manifest.add_types(types);
        manifest.excuse_missing_packages();
        manifest
    }
}

/// Makes the changed program for each recorded one.
struct Substitute<'s> {
    files: &'s ChangedFiles,
    registry: &'s Registry,
    tree: Option<Arc<Source>>,
    /// The ID of the first main tree, which the changed one replaces whatever its own ID.
    first_tree: Option<String>,
    is_tree_used: bool,
    new_peers: Vec<(PeerRole, Peer)>,
    lacks: Vec<String>,
}

impl Substitute<'_> {
    fn source(&mut self, place: &ProgramPlace, recipe: &Recipe) -> (Arc<Source>, LoadOptions) {
        let recorded = (Arc::clone(&recipe.main), recipe.options());
        let Some(source) = self.tree.clone() else { return recorded };
        let given = &self.files.options;
        let has_it = Catalog::of(&source, &LoadOptions::default(), &mut Diagnostics::default())
            .ids
            .contains(&recipe.tree);
        let is_main = place.is_none() && recipe.serves.is_none();
        let is_first =
            is_main && *self.first_tree.get_or_insert(recipe.tree.clone()) == recipe.tree;
        if !has_it && !is_first {
            return recorded;
        }
        self.is_tree_used = true;
        let tree_id = given.tree_id.clone().or(has_it.then(|| recipe.tree.clone()));
        (source, LoadOptions { tree_id, dirs: given.dirs.clone(), ..recorded.1 })
    }

    fn program(
        &mut self,
        place: &ProgramPlace,
        original: &Program,
    ) -> Result<Box<Program>, Diagnostics> {
        let recipe = &original.recipe;
        let mut found = Diagnostics::default();
        let manifest = self.files.manifest(&recipe.manifests, &recipe.types, &mut found);
        let (source, options) = self.source(place, recipe);
        let program = Program::load(
            &source,
            &manifest,
            self.registry.clone(),
            options,
            |_, _, _| {},
            &mut found,
        );
        let mut program = program.filter(|_| !found.has_errors()).ok_or(found)?;
        program.connect(|role, endpoint| {
            let peer = recipe.peer(role, &endpoint.name).cloned();
            Ok::<_, Infallible>(peer.unwrap_or_else(|| self.new_peer(role, &endpoint.name)))
        })?;
        self.note_lacks(&program, original);
        Ok(Box::new(program))
    }

    fn new_peer(&mut self, role: PeerRole, name: &str) -> Peer {
        let name = full_name(name);
        let known =
            self.new_peers.iter().find(|(other, peer)| (*other, &peer.name) == (role, &name));
        known.map(|(_, peer)| peer.clone()).unwrap_or_else(|| {
            let peer = Peer { number: FIRST_NEW_PEER + self.new_peers.len(), name };
            self.new_peers.push((role, peer.clone()));
            peer
        })
    }

    fn note_lacks(&mut self, changed: &Program, original: &Program) {
        let unheard = |peer: &Peer| format!("the topic {}", peer.name);
        let is_new = |peer: &&Peer| peer.number >= FIRST_NEW_PEER;
        self.lacks.extend(changed.queues().map(|(_, peer)| peer).filter(is_new).map(unheard));
        for (topic, peer) in changed.topics() {
            let mut kept = FieldSet::NONE;
            for (other, _) in original.topics().filter(|(_, other)| other.number == peer.number) {
                kept.merge(&original.fields_read(other));
            }
            if is_new(&peer) {
                self.lacks.push(unheard(peer));
            } else if !topic.is_transforms() {
                let fields = changed.fields_read(topic).beyond(&kept, &topic.key);
                self.lacks.extend(fields.iter().map(|field| format!("`{field}` of {}", peer.name)));
            }
        }
        self.lacks.sort();
        self.lacks.dedup();
    }
}

/// The changed defaults of the parameters that the robot has left at theirs.
fn new_defaults(runner: &Runner, changed: &Program, original: &Program) -> Vec<(String, Value)> {
    let defaults = changed.wiring.parameters.iter().filter_map(|new| {
        let old =
            original.wiring.parameters.iter().find(|old| old.name == new.name)?.default_in("");
        let is_left = runner.parameters().get(&new.name).is_some_and(|value| *value == old);
        Some((new.name.clone(), new.default_in(""))).filter(|(_, new)| is_left && *new != old)
    });
    defaults.collect()
}

struct ChangedReplay<'c> {
    playback: Playback<'c>,
    rehearsal: Rehearsal<'c>,
    substitute: Substitute<'c>,
    /// The numbers of the last save that each side has asked for, the recorded one first.
    saves: [u64; 2],
    /// The last call that real servers have had.
    last_real_call: u64,
}

impl Timeline {
    /// Runs `files` on its inputs, and tells each thing that they do.
    pub fn replay_changed(
        &self,
        files: &ChangedFiles,
        options: &RehearsalOptions,
        tell: &mut dyn FnMut(StoryLine),
    ) -> Result<ReplayOutcome, Diagnostics> {
        let mut substitute = Substitute {
            files,
            registry: &self.registry,
            tree: files.tree.as_ref().map(Source::read).transpose()?,
            first_tree: None,
            is_tree_used: false,
            new_peers: Vec::new(),
            lacks: Vec::new(),
        };
        let mut playback = Playback::open(&self.run, &self.registry, 0)?;
        let mut lives = Lives::of(&playback.watched);
        while let Some(stamp) = playback.next_step()? {
            playback.apply(stamp)?;
            lives.note(&playback.watched);
        }
        let playback = Playback::open(&self.run, &self.registry, 0)?;
        let taken_up = self.take_up(&mut substitute)?;
        let must_restart = taken_up.is_none();
        let runner = match taken_up {
            Some(runner) => runner,
            None => Playback::open(&self.run, &self.registry, 0)?.watched.runner,
        };
        let watched =
            WatchedRunner::new(runner, playback.watched.scribe.clone(), playback.watched.tick);
        let rehearsal = Rehearsal::new(watched, playback.date, lives, options, tell)?;
        let mut comparison =
            ChangedReplay { playback, rehearsal, substitute, saves: [0; 2], last_real_call: 0 };
        if must_restart {
            comparison.restart()?;
        }
        comparison.run()
    }

    /// A runner of the changed files in the state of the first keyframe, if they have the same
    /// nodes and keys as the recorded ones, and differ only in their values.
    fn take_up(&self, substitute: &mut Substitute) -> Result<Option<Runner>, Diagnostics> {
        let path = &self.run.files[0].0;
        let (_, keyframe) = RecordReader::open(path).map_err(|why| unreadable(path, why))?;
        let Ok(mut state) = keyframe.state else { return Ok(None) };
        let mut programs = Vec::new();
        let mut first_values = Vec::new();
        for (place, recipe) in keyframe.programs {
            let original = make(&recipe, &self.registry)?;
            let changed = substitute.program(&place, &original)?;
            let Some(values) = changed.tree.pass_for(&original.tree, &mut state) else {
                return Ok(None);
            };
            first_values = values;
            programs.push((place, changed));
        }
        let mut runner = Runner::restored(programs, &state).ok();
        if let Some(tree) = runner.as_mut().and_then(Runner::tree_mut) {
            for (slot, old, new) in first_values {
                if *tree.blackboard().value(slot) == old {
                    tree.blackboard_mut().set(slot, new, keyframe.now.tree);
                }
            }
        }
        Ok(runner)
    }
}

impl ChangedReplay<'_> {
    /// Loads the changed files as a reload would, in the middle of the recorded run.
    fn restart(&mut self) -> Result<(), Diagnostics> {
        let runner = &self.playback.watched.runner;
        let now = runner.now();
        let recipes: Vec<_> = runner
            .programs()
            .map(|(place, program)| (place.clone(), Arc::clone(&program.recipe)))
            .collect();
        self.rehearsal.set_free();
        self.rehearsal.outcome.difference = Some(FirstDifference {
            tick: self.playback.watched.tick,
            date: self.playback.date,
            recorded: Vec::new(),
            replayed: Vec::new(),
            why: vec![
                "the record begins in the middle of a run, whose state does not fit a tree with \
                 other nodes or keys; so this one starts afresh"
                    .to_owned(),
            ],
        });
        let (main, others): (Vec<_>, Vec<_>) =
            recipes.into_iter().partition(|(place, _)| place.is_none());
        main.into_iter()
            .chain(others)
            .try_for_each(|(place, recipe)| self.bring(now, place, &recipe))
    }

    fn run(mut self) -> Result<ReplayOutcome, Diagnostics> {
        loop {
            while let Some(stamp) = self.playback.advance() {
                self.step(stamp)?;
            }
            if self.playback.gap().is_some() {
                let warning = Diagnostic::warning("the replay ends at a gap in the record");
                self.playback
                    .notes
                    .push(warning.with_help("give a folder with only the later files"));
                break;
            } else if !self.playback.next_file()? {
                break;
            }
        }
        if self.substitute.tree.is_some() && !self.substitute.is_tree_used {
            self.playback
                .notes
                .push(Diagnostic::error("the record never runs a tree of this file"));
        }
        let mut outcome = self.rehearsal.finish();
        outcome.lacks = self.substitute.lacks;
        outcome.notes.extend(self.playback.notes);
        Ok(outcome)
    }

    fn step(&mut self, stamp: StepStamp) -> Result<(), Diagnostics> {
        let now = stamp.now;
        self.rehearsal.date_offset = stamp.date.saturating_sub(now.wall.0);
        let is_free = self.rehearsal.is_free;
        if is_free {
            self.rehearsal.run_until(now.wall);
        }
        match self.playback.input()? {
            RecordedInput::Program(place, recipe) => self.bring(now, place, &recipe)?,
            RecordedInput::Ready(input) => match input {
                RunInput::Tick | RunInput::Advance if is_free => self.rehearsal.step(now),
                RunInput::Response(number, _) if is_free && number > self.last_real_call => {}
                RunInput::Status(..)
                | RunInput::Answer(..)
                | RunInput::Feedback(..)
                | RunInput::SendFailed(..)
                | RunInput::Withdrawn(_)
                | RunInput::Saved(_)
                    if is_free => {}
                RunInput::Saved(number) if number >= self.saves[0] => {
                    self.rehearsal.apply(now, RunInput::Saved(self.saves[1]));
                }
                input => self.rehearsal.apply(now, input),
            },
        }
        self.playback.apply(stamp)?;
        if !is_free {
            self.compare();
        }
        Ok(())
    }

    /// Gives the rehearsal the changed form of a recorded program.
    fn bring(&mut self, now: Now, place: ProgramPlace, recipe: &Recipe) -> Result<(), Diagnostics> {
        let original = make(recipe, self.substitute.registry)?;
        let known_peers = self.substitute.new_peers.len();
        let changed = self.substitute.program(&place, &original)?;
        for (role, peer) in &self.substitute.new_peers[known_peers..] {
            self.rehearsal.announce(now, *role, peer);
        }
        let defaults = new_defaults(&self.rehearsal.watched.runner, &changed, &original);
        if !defaults.is_empty() {
            self.rehearsal.apply(now, RunInput::Parameters(defaults));
        }
        self.rehearsal.apply(now, RunInput::bringing(place, changed));
        Ok(())
    }

    fn compare(&mut self) {
        let sides = [&self.playback.watched, &self.rehearsal.watched];
        for (side, save) in sides.iter().zip(&mut self.saves) {
            for effect in &side.effects {
                if let Effect::Save(number, _) = effect {
                    *save = *number;
                }
            }
        }
        let [recorded, replayed] =
            sides.map(|side| side.deeds.iter().filter(|deed| counts(deed)).collect::<Vec<_>>());
        if recorded.len() == replayed.len()
            && recorded.iter().zip(&replayed).all(|(a, b)| a.looks_like(b))
        {
            let calls = recorded.iter().filter(|deed| deed.kind == DeedKind::Request);
            self.last_real_call =
                calls.filter_map(|deed| deed.call).fold(self.last_real_call, u64::max);
            return;
        }
        let words = |deeds: Vec<&Deed>| deeds.into_iter().map(Deed::to_string).collect();
        self.rehearsal.outcome.difference = Some(FirstDifference {
            tick: sides[0].tick.max(sides[1].tick),
            date: self.playback.date,
            recorded: words(recorded),
            replayed: words(replayed),
            why: causes(sides),
        });
        self.rehearsal.set_free();
    }
}

/// Trees that wait for other topics begin at other times, which matters only once one of them acts.
fn counts(deed: &Deed) -> bool {
    let begins = matches!(&*deed.word, "idle" | "running");
    deed.kind.is_outward() && !(deed.kind == DeedKind::State && begins)
}

/// The changes of branch and the answers of conditions that only one side has.
fn causes(sides: [&WatchedRunner; 2]) -> Vec<String> {
    const MAX_CAUSES: usize = 4;
    let [recorded, replayed] = sides.map(|side| {
        let checks = side.runner.program().map(|program| why::checks(&program.tree));
        side.switches().chain(checks.into_iter().flatten()).collect::<Vec<_>>()
    });
    let only = |side: &str, own: &[String], other: &[String]| -> Vec<_> {
        let own = own.iter().filter(|line| !other.contains(line)).take(MAX_CAUSES);
        own.map(|line| format!("{side}: {line}")).collect()
    };
    let mut causes =
        [only("recorded", &recorded, &replayed), only("changed", &replayed, &recorded)].concat();
    if causes.is_empty() {
        causes.push("both take the same branch, and the files differ in what it sends".to_owned());
    }
    causes.extend(excerpts(&sides[1].runner));
    causes
}
