//! The parameters that manifests declare, which come and go with a load.

use super::definitions::DEFINITIONS;
use super::{DeclaredParameter, Parameters};
use crate::base::{Diagnostic, Diagnostics, Value};
use crate::manifest::Parameter;

/// The parameters of a program that is about to run, each with its value.
pub(in crate::ros::node) struct DeclaredParameters(Vec<(Parameter, Value)>);

impl DeclaredParameters {
    pub fn values(&self) -> Vec<(String, Value)> {
        self.0.iter().map(|(spec, value)| (spec.name.clone(), value.clone())).collect()
    }
}

impl Parameters {
    /// Gives each of `specs` the value that it was last set to, or given at the start, or else its
    /// default. `changes` are about to be made. This changes nothing.
    pub fn plan(
        &self,
        specs: &[Parameter],
        changes: &[(String, Value)],
        found: &mut Diagnostics,
    ) -> DeclaredParameters {
        let planned = specs.iter().map(|spec| {
            let changed = changes.iter().rfind(|(name, _)| *name == spec.name);
            let set = changed.map(|(_, value)| value).or(self.chosen.get(&spec.name));
            let value = self.chosen_value(spec, set, found);
            (spec.clone(), value.unwrap_or_else(|| spec.default_in(&self.namespace)))
        });
        DeclaredParameters(planned.collect())
    }

    fn chosen_value(
        &self,
        spec: &Parameter,
        set: Option<&Value>,
        found: &mut Diagnostics,
    ) -> Option<Value> {
        let given = self.overrides.get(&spec.name);
        let why = match spec.fit(set.or(given.map(|given| &given.value))?) {
            Ok(value) => return Some(value),
            Err(why) => why.to_string(),
        };
        // A new type or range must be able to load, as no value could be set to suit it before.
        let is_known = set.is_some() || self.table.0.lock().contains_key(&spec.name);
        found.push(match given.filter(|_| !is_known) {
            Some(given) => Diagnostic::error(why).at(&given.span),
            None => Diagnostic::warning(why).at(&spec.span).with_help("it gets its default"),
        });
        None
    }

    /// Puts these in the place of those that the last manifests declared.
    pub fn declare(&mut self, DeclaredParameters(declared): DeclaredParameters) {
        let mut table = self.table.0.lock();
        let mut before = table.split_off(DEFINITIONS.len());
        for (spec, value) in declared {
            if let Some(old) = before.swap_remove(&spec.name).filter(|old| old.value != value) {
                super::log_change(&spec.name, &value, &old.value);
            }
            let description = spec.description.as_str().into();
            let name = spec.name.clone();
            let parameter =
                DeclaredParameter { value, description, is_read_only: false, spec: Some(spec) };
            table.insert(name, parameter);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_manifest_can_declare_one_of_the_nodes_own() {
        let own: Vec<_> = DEFINITIONS.iter().map(|definition| definition.name).collect();
        assert_eq!(own, Parameter::TAKEN);
    }
}
