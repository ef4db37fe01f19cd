//! The goals that clients have sent, as monitors see them.

use indexmap::IndexMap;

use super::wire::ServedGoalView;
use crate::goals::GoalId;
use crate::goals::served::{GoalStatus, ServedNews};

/// Bounds the goals whose end was dropped.
const MAX_LIVE: usize = 1024;

/// Those that have not ended, in the order of their acceptance.
#[derive(Default)]
pub(super) struct ServedList(IndexMap<GoalId, ServedGoalView>);

impl ServedList {
    /// Takes in a goal's news, and gives it as its event tells it.
    pub fn note(&mut self, news: ServedNews) -> ServedGoalView {
        let view = ServedGoalView::from(&news);
        if !news.status.is_live() {
            // A goal that is rejected for its id leaves its namesake alone.
            if news.status != GoalStatus::Rejected {
                self.0.shift_remove(&news.id);
            }
        } else if self.0.len() < MAX_LIVE || self.0.contains_key(&news.id) {
            self.0.insert(news.id, view.clone());
        }
        view
    }

    pub fn live(&self) -> Vec<ServedGoalView> {
        self.0.values().cloned().collect()
    }
}

impl From<&ServedNews> for ServedGoalView {
    fn from(news: &ServedNews) -> Self {
        Self {
            goal_id: news.id.to_string(),
            action: news.action.to_string(),
            status: news.status,
            reason: news.reason.clone(),
            goal: news.goal.summary(),
            result: (!news.result.is_empty()).then(|| news.result.summary()),
        }
    }
}
