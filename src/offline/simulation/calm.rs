//! The ticks in which neither the scenario nor a server has a part, so that nothing surrounds them.

use super::{Simulation, TreeStatus};
use crate::base::Time;
use crate::run::Effect;

#[derive(Default)]
pub(super) struct Calm {
    /// The last of these ticks, unless one of them brings anything about.
    last_tick: u64,
    /// In nanoseconds.
    period: i64,
    has_stand_ins: bool,
}

impl Simulation {
    /// Whether the next tick is such a one.
    #[inline(always)]
    pub(super) fn is_calm(&self) -> bool {
        self.ticks < self.calm.last_tick
    }

    /// The calm that follows the tick which has just been judged, if any does.
    pub(super) fn coming_calm(&self) -> Option<Calm> {
        let is_calm = self.streams.is_empty()
            && self.runner.only_ticks()
            && self.runner.is_ticking()
            && !self.runner.is_switch_due()
            && !self.has_ended
            && !self.has_rules()
            && !self.has_new_tree
            && !self.broadcaster.has_links()
            && self.log.is_empty()
            && self.clients.news.is_empty()
            && self.wanted_trees.is_empty()
            && self.stage.lock().servers.are_silent();
        if !is_calm {
            return None;
        }
        let period = (Time::ZERO + self.scenario.period).0;
        let deadline = self.runner.next_deadline().unwrap_or(Time(i64::MAX));
        let before_deadline = (deadline.0.saturating_sub(self.now.0) - 1).checked_div(period)?;
        let last_tick = self.ticks.saturating_add(before_deadline.try_into().ok()?);
        Some(Calm {
            last_tick: last_tick.min(self.next_eventful_tick().saturating_sub(1)),
            period,
            has_stand_ins: self.maker.has_stand_ins(),
        })
    }

    #[inline(always)]
    pub(super) fn tick_calmly(&mut self) {
        self.now.0 += self.calm.period;
        self.ticks += 1;
        if self.calm.has_stand_ins {
            self.stage.lock().calls.clear();
        }
        self.runner.apply_tick(self.clock(), &mut self.effects);
        match self.effects[..] {
            [Effect::Ticked(Ok(status)), Effect::Observe]
                if self.status == TreeStatus::Answered(status)
                    && self.runner.requests().is_at_rest() =>
            {
                // Neither owns anything, which `clear` would take a call each to find out.
                std::mem::forget([self.effects.pop(), self.effects.pop()]);
            }
            _ => self.end_calm(),
        }
    }

    #[cold]
    fn end_calm(&mut self) {
        if self.take_effects() {
            self.hear_servers();
        }
        self.conclude_tick();
    }
}
