//! The node's parameters: their values at the start, and changes that succeed or fail whole.

mod declared;
mod definitions;
mod overrides;
mod services;
mod values;

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

pub(super) use self::declared::DeclaredParameters;
pub(super) use self::definitions::NodeConfig;
use self::definitions::{DEFINITIONS, Expected, TakesEffect};
pub(super) use self::overrides::{Override, Overrides};
pub(super) use self::services::offer;
pub(super) use self::values::read_value;
use crate::base::diagnostic::near_match;
use crate::base::printable::printable;
use crate::base::{Diagnostic, Diagnostics, Map, Source, Value};
use crate::manifest::{Parameter, ParameterMisfit};

#[derive(Debug, thiserror::Error)]
pub(super) enum ParameterError {
    #[error("there is no parameter `{name:.100}`{}", .near.as_ref().map_or(String::new(), |near| format!("; did you mean `{near}`?")))]
    Unknown { name: String, near: Option<String> },
    #[error("`{0}` is read-only: it can be given only at the start")]
    ReadOnly(String),
    #[error("`{0}` {1}")]
    Wrong(String, Expected),
    #[error(transparent)]
    Misfit(#[from] ParameterMisfit),
    #[error("{0} is not a parameter type")]
    Type(u8),
}

/// A parameter as `ros2 param` sees it.
#[derive(Clone)]
struct DeclaredParameter {
    value: Value,
    description: Arc<str>,
    is_read_only: bool,
    /// The entry of a manifest, unless the parameter is the node's own.
    spec: Option<Parameter>,
}

/// All parameters by name. It can be read while a change waits for its tree to load.
#[derive(Clone, Default)]
pub(super) struct ParameterTable(Arc<Mutex<IndexMap<String, DeclaredParameter>>>);

pub(super) struct Parameters {
    config: NodeConfig,
    table: ParameterTable,
    overrides: Overrides,
    namespace: String,
    /// The values that the manifests' parameters have been set to. They outlive a load.
    chosen: Map,
}

/// Changes that are sound in themselves, and have not been made yet.
pub(super) struct ParameterDraft {
    pub config: NodeConfig,
    /// Whether they name another tree.
    pub swaps: bool,
    /// Those that concern the manifests' parameters.
    pub keys: Vec<(String, Value)>,
    changes: Vec<(String, Value)>,
}

impl Parameters {
    /// The values at the start of the node `node`. A wrong one leaves its default in place.
    pub fn new(
        overrides: Overrides,
        built_in: Vec<Arc<Source>>,
        node: &str,
        found: &mut Diagnostics,
    ) -> Self {
        let mut config = NodeConfig::default();
        config.files.built_in = built_in;
        let table = ParameterTable::default();
        for definition in DEFINITIONS {
            let name = definition.name;
            let mut value = (definition.default)();
            if let Some(given) = overrides.get(name) {
                match (definition.set)(&mut config, &given.value) {
                    Ok(()) => value = given.value.clone(),
                    Err(why) => {
                        found.push(Diagnostic::error(format!("`{name}` {why}")).at(&given.span));
                    }
                }
            }
            let parameter = DeclaredParameter {
                value,
                description: definition.description.into(),
                is_read_only: definition.takes_effect == TakesEffect::AtStart,
                spec: None,
            };
            table.0.lock().insert(name.to_owned(), parameter);
        }
        let namespace = node.rsplit_once('/').map_or("", |(namespace, _)| namespace).to_owned();
        Self { config, table, overrides, namespace, chosen: Map::new() }
    }

    pub fn config(&self) -> &NodeConfig {
        &self.config
    }

    pub fn table(&self) -> ParameterTable {
        self.table.clone()
    }

    /// A warning for each value that was meant for this node, which has no such parameter.
    pub fn unknown_overrides(&self) -> Diagnostics {
        let table = self.table.0.lock();
        let mut found = Diagnostics::default();
        for (name, given) in self.overrides.iter() {
            // rclcpp's nodes have these, so files that several nodes share have them too.
            let is_common =
                name.starts_with("qos_overrides.") || name == "start_type_description_service";
            if !table.contains_key(name) && !is_common {
                let warning = Diagnostic::warning(format!("there is no parameter `{name}`"));
                let warning = warning.at(&given.span).suggest(name, table.keys());
                found.extend(
                    Some(warning).filter(|warning| !given.is_shared || warning.has_suggestion()),
                );
            }
        }
        found
    }

    /// Checks `changes`, and changes nothing.
    pub fn draft(
        &self,
        mut changes: Vec<(String, Value)>,
    ) -> Result<ParameterDraft, ParameterError> {
        let mut config = self.config.clone();
        let mut swaps = false;
        let mut keys = Vec::new();
        for (name, value) in &mut changes {
            if let Some(spec) = self.table.0.lock().get(name).and_then(|known| known.spec.as_ref())
            {
                *value = spec.fit(value)?;
                keys.push((name.clone(), value.clone()));
                continue;
            }
            let Some(definition) = DEFINITIONS.iter().find(|definition| definition.name == name)
            else {
                let near = near_match(name, self.table.0.lock().keys()).cloned();
                return Err(ParameterError::Unknown { name: name.clone(), near });
            };
            if definition.takes_effect == TakesEffect::AtStart {
                return Err(ParameterError::ReadOnly(name.clone()));
            }
            (definition.set)(&mut config, value)
                .map_err(|why| ParameterError::Wrong(name.clone(), why))?;
            swaps |= definition.takes_effect == TakesEffect::BySwap;
        }
        Ok(ParameterDraft { config, swaps, keys, changes })
    }

    /// Makes the changes, and logs them.
    pub fn commit(&mut self, draft: ParameterDraft) {
        self.config = draft.config;
        self.chosen.extend(draft.keys);
        let mut table = self.table.0.lock();
        for (name, value) in draft.changes {
            if let Some(parameter) = table.get_mut(&name) {
                log_change(&name, &value, &parameter.value);
                parameter.value = value;
            }
        }
    }
}

fn log_change(name: &str, new: &Value, old: &Value) {
    let [new, old] = [new, old].map(|value| printable(&value.summary().to_string()));
    tracing::info!("Parameter {name} = {new} (was {old})");
}
