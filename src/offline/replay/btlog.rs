//! A run as a `.btlog`, which Groot2 opens.

use std::sync::Arc;

use super::playback::Playback;
use super::{Moment, Timeline};
use crate::base::{Diagnostic, Diagnostics};
use crate::report::groot;
use crate::report::wire::EventKind;
use crate::tree::{NodeId, NodeState};

const MAGIC: &[u8] = b"BTCPP4-FileLogger2\x01";

/// The changes of status from one moment to another. The format has room for one tree, so they
/// end where another is loaded.
pub(crate) fn btlog(
    timeline: &Timeline,
    from: Moment,
    to: Moment,
    notes: &mut Diagnostics,
) -> Result<Vec<u8>, Diagnostics> {
    let mut playback = Playback::open(&timeline.run, &timeline.registry, timeline.file_at(from))?;
    let mut log = Vec::new();
    let mut begun = None;
    while let Some(stamp) =
        playback.next_step()?.filter(|stamp| !playback.has_reached(to, stamp.date))
    {
        let structure = playback.watched.onlooker.structure();
        if let Some(program) = playback.watched.runner.program()
            && begun.is_none()
            && playback.has_reached(from, stamp.date.saturating_add(1))
        {
            if structure.nodes.len() > groot::MAX_NODES {
                return Err(Diagnostic::error(format!(
                    "Groot2 has room for {} nodes",
                    groot::MAX_NODES
                ))
                .into());
            }
            let xml = groot::xml(structure);
            log = [
                MAGIC,
                &(xml.len() as u32).to_le_bytes(),
                &xml,
                &(stamp.date / 1000).to_le_bytes(),
            ]
            .concat();
            for node in 0..structure.nodes.len() {
                let state = program.tree.state(NodeId(node as u32));
                if state != NodeState::Idle {
                    put_change(0, node, state, &mut log);
                }
            }
            begun = Some((stamp.date, Arc::clone(structure)));
        }
        playback.apply(stamp)?;
        let Some((start, structure)) = &begun else { continue };
        for event in playback
            .watched
            .onlooker
            .events
            .iter()
            .filter(|event| event.instance == structure.instance)
        {
            if let EventKind::Change { changes } = &event.what {
                for change in changes {
                    put_change(stamp.date.saturating_sub(*start), change.node, change.to, &mut log);
                }
            }
        }
        if playback.watched.onlooker.structure().instance != structure.instance {
            let warning = Diagnostic::warning(format!(
                "the log ends at tick {}, where another tree is loaded",
                playback.watched.tick
            ));
            notes.push(warning.with_help("choose a later tree with `--from`"));
            break;
        }
    }
    begun.map(|_| log).ok_or_else(|| Diagnostic::error("no tree is loaded in that time").into())
}

fn put_change(nanoseconds: i64, node: usize, state: NodeState, log: &mut Vec<u8>) {
    // The numbers are those of BehaviorTree.CPP's `NodeStatus`.
    let status = match state {
        NodeState::Idle | NodeState::Halted => 0,
        NodeState::Running => 1,
        NodeState::Success => 2,
        NodeState::Failure => 3,
        NodeState::Skipped => 4,
    };
    log.extend(&(nanoseconds.max(0) / 1000).to_le_bytes()[..6]);
    log.extend(groot::uid(node).to_le_bytes());
    log.push(status);
}
