//! What a load does for served actions: their servers, and the trees that their goals run.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{ProgramLoader, log};
use crate::base::{Diagnostic, Diagnostics, ErrorText, Value};
use crate::goals::served::GoalTree;
use crate::manifest::TreeList;
use crate::ros::error::RosError;
use crate::ros::node::endpoints::Lease;
use crate::ros::node::reload::Refusal;
use crate::ros::node::servers::{ActionServer, ActionType, offer_tree_list};
use crate::ros::raw::RawService;
use crate::run::{Program, ProgramFiles, RunInput};

/// All that can fail about serving, done before a swap.
pub(super) struct PreparedServing {
    files: ProgramFiles,
    actions: Vec<(Arc<str>, ActionType)>,
    trees: Vec<(GoalTree, Program)>,
    leases: FxHashMap<GoalTree, Vec<Lease>>,
    lists: Vec<TreeList>,
}

/// What the loader keeps of the present program.
#[derive(Default)]
pub(super) struct Serving {
    files: Option<ProgramFiles>,
    /// Those of the goals' trees that the runner has.
    leases: FxHashMap<GoalTree, Vec<Lease>>,
    lists: Vec<(TreeList, RawService)>,
}

impl PreparedServing {
    pub(super) fn programs(&self) -> impl Iterator<Item = &Program> {
        self.trees.iter().map(|(_, program)| program)
    }

    pub(super) fn actions(&self) -> Vec<Arc<str>> {
        self.actions.iter().map(|(action, _)| Arc::clone(action)).collect()
    }

    /// What the runner is to hear right after the load.
    pub(super) fn take_trees(&mut self) -> impl Iterator<Item = RunInput> {
        self.trees
            .drain(..)
            .map(|(tree, program)| RunInput::TreePrepared(tree, Ok(Box::new(program))))
    }
}

impl ProgramLoader {
    pub(super) fn prepare_serving(
        &self,
        program: &mut Program,
        files: ProgramFiles,
        parameters: &[(String, Value)],
    ) -> Result<PreparedServing, Diagnostics> {
        let mut found = Diagnostics::default();
        let mut actions = Vec::new();
        for served in &program.wiring.served.actions {
            let action = &served.offer.action;
            let in_use =
                self.driver.update(|driver| Some(driver.servers.get(action)?.type_name.clone()));
            let loaded = match in_use.flatten() {
                Some(other) if other != served.type_name => Err(RosError::TypeInUse(other)),
                _ => ActionType::load(&served.type_name),
            };
            let refusal =
                |why| Diagnostic::error(format!("cannot serve `{action}`: {why}")).at(&served.span);
            actions.extend(found.keep(loaded.map_err(refusal)).map(|of| (Arc::clone(action), of)));
        }
        let lists = files.tree_lists(&mut found);
        log(&found);
        if found.has_errors() {
            return Err(found);
        }
        let mut trees = Vec::new();
        let mut leases = FxHashMap::default();
        for tree in program.usual_trees(parameters) {
            let (program, its_leases) = self.load_for_goals(&files, &tree)?;
            leases.insert(tree.clone(), its_leases);
            trees.push((tree, program));
        }
        Ok(PreparedServing { files, actions, trees, leases, lists })
    }

    /// Offers the servers that are new. It is due after the swap, so that no client finds a server
    /// whose tree is not there yet.
    pub(super) fn begin_serving(&mut self, prepared: PreparedServing) {
        let node = self.endpoints.lock().node();
        let is_new =
            |action: &str| self.driver.update(|driver| driver.servers.get(action).is_none());
        for (action, of) in
            prepared.actions.iter().filter(|(action, _)| is_new(action) == Some(true))
        {
            let full_name = self.endpoints.lock().action_name(action);
            match ActionServer::offer(&node, action, &full_name, of, &self.driver) {
                Ok(()) => tracing::info!("Serving the action {full_name} ({})", of.name),
                Err(why) => tracing::error!("Cannot serve {full_name}: {why}"),
            }
        }
        let offered = &mut self.serving.lists;
        offered.retain(|(list, _)| prepared.lists.contains(list));
        for list in prepared.lists {
            if offered.iter().all(|(other, _)| *other != list) {
                match offer_tree_list(&node, &list) {
                    Ok(service) => offered.push((list, service)),
                    Err(why) => tracing::error!("Cannot offer {}: {why}", list.service),
                }
            }
        }
        self.serving.files = Some(prepared.files);
        self.serving.leases = prepared.leases;
    }

    /// Loads a tree for the goals that wait for it, and tells the runner how that went.
    pub fn prepare_tree(&mut self, tree: GoalTree) {
        let is_wanted =
            self.driver.ask(|runner| !runner.requests().served.loading(&tree).is_empty());
        let Some(files) = self.serving.files.as_ref().filter(|_| is_wanted == Some(true)) else {
            return;
        };
        let loaded = match self.load_for_goals(files, &tree) {
            Ok((program, leases)) => {
                self.serving.leases.insert(tree.clone(), leases);
                self.make_way_for([&program]);
                Ok(Box::new(program))
            }
            Err(found) => Err(ErrorText::of(Refusal::Load(found))),
        };
        self.endpoints.lock().examine(false);
        self.driver.apply(RunInput::TreePrepared(tree, loaded));
        self.driver.ask(|runner| self.serving.leases.retain(|tree, _| runner.has_tree(tree)));
        self.graph.wake();
    }

    fn load_for_goals(
        &self,
        files: &ProgramFiles,
        tree: &GoalTree,
    ) -> Result<(Program, Vec<Lease>), Diagnostics> {
        let mut found = Diagnostics::default();
        let program = files.load_for_goals(tree, |_, _, _| {}, &mut found);
        log(&found);
        let mut program = program.filter(|_| !found.has_errors()).ok_or(found)?;
        let leases = self.lease(&mut program)?;
        Ok((program, leases))
    }
}
