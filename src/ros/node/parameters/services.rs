//! The six services of a node's parameters.

use std::future::ready;

use rclrs::Node;

use super::values::{read_value, write_value};
use super::{DeclaredParameter, ParameterTable};
use crate::manifest::ElementKind;
use crate::ros::error::RosError;
use crate::ros::messages::{
    DescribeParameters, DescribeParametersResponse, GetParameterTypes, GetParameterTypesResponse,
    GetParameters, GetParametersResponse, ListParameters, ListParametersRequest,
    ListParametersResponse, ListParametersResult, Parameter, ParameterDescriptor, ParameterValue,
    SetParameters, SetParametersAtomically, SetParametersAtomicallyResponse, SetParametersResponse,
    SetParametersResult,
};
use crate::ros::node::reload::{Control, ControlThread, Refusal};
use crate::ros::node::services::{Offered, offer_one};
use crate::ros::without_nul;

pub(in crate::ros::node) fn offer(
    node: &Node,
    control: &ControlThread,
) -> Result<[Offered; 6], RosError> {
    let table = control.table.clone();
    let get = offer_one::<GetParameters, _>(node, "get_parameters", move |request| {
        ready(GetParametersResponse { values: table.each(&request.names, value_of) })
    })?;
    let table = control.table.clone();
    let types = offer_one::<GetParameterTypes, _>(node, "get_parameter_types", move |request| {
        let types = table.each(&request.names, |name, parameter| value_of(name, parameter).type_);
        ready(GetParameterTypesResponse { types })
    })?;
    let table = control.table.clone();
    let describe =
        offer_one::<DescribeParameters, _>(node, "describe_parameters", move |request| {
            ready(DescribeParametersResponse { descriptors: table.each(&request.names, describe) })
        })?;
    let table = control.table.clone();
    let list = offer_one::<ListParameters, _>(node, "list_parameters", move |request| {
        ready(ListParametersResponse { result: table.list(&request) })
    })?;

    let requests = control.requests.clone();
    let set_each = offer_one::<SetParameters, _>(node, "set_parameters", move |request| {
        let count = request.parameters.len();
        let results = requests.ask(move |control| {
            let parameters = request.parameters.into_iter();
            parameters.map(|parameter| result(set(control, vec![parameter]))).collect()
        });
        async move {
            let refuse_all = |why: RosError| vec![result(Err(why.into())); count];
            SetParametersResponse { results: results.await.unwrap_or_else(refuse_all) }
        }
    })?;
    let requests = control.requests.clone();
    let name = "set_parameters_atomically";
    let set_all = offer_one::<SetParametersAtomically, _>(node, name, move |request| {
        let outcome = requests.ask(move |control| set(control, request.parameters));
        async move {
            let outcome = outcome.await.unwrap_or_else(|why| Err(why.into()));
            SetParametersAtomicallyResponse { result: result(outcome) }
        }
    })?;
    Ok([get, types, describe, list, set_each, set_all])
}

fn set(control: &mut Control, parameters: Vec<Parameter>) -> Result<(), Refusal> {
    let read =
        |parameter: Parameter| read_value(parameter.value).map(|value| (parameter.name, value));
    control.set_parameters(parameters.into_iter().map(read).collect::<Result<_, _>>()?)
}

fn result(outcome: Result<(), Refusal>) -> SetParametersResult {
    SetParametersResult {
        successful: outcome.is_ok(),
        reason: outcome.err().map(|why| without_nul(&why.to_string())).unwrap_or_default(),
    }
}

fn value_of(_name: &str, parameter: Option<&DeclaredParameter>) -> ParameterValue {
    parameter.map(|parameter| write_value(&parameter.value)).unwrap_or_default()
}

fn describe(name: &str, parameter: Option<&DeclaredParameter>) -> ParameterDescriptor {
    let mut descriptor = ParameterDescriptor {
        name: without_nul(name),
        type_: value_of(name, parameter).type_,
        description: parameter.map(|known| without_nul(&known.description)).unwrap_or_default(),
        read_only: parameter.is_some_and(|known| known.is_read_only),
        ..ParameterDescriptor::default()
    };
    let spec = parameter.and_then(|known| known.spec.as_ref());
    let Some(spec) = spec.filter(|spec| spec.min.or(spec.max).is_some()) else { return descriptor };
    // Binding generators differ in the type of a range, so it is made by its default.
    if spec.kind.element == ElementKind::Integer {
        descriptor.integer_range.extend([Default::default()]);
        descriptor.integer_range[0].from_value = spec.min.map_or(i64::MIN, |min| min as i64);
        descriptor.integer_range[0].to_value = spec.max.map_or(i64::MAX, |max| max as i64);
    } else {
        descriptor.floating_point_range.extend([Default::default()]);
        descriptor.floating_point_range[0].from_value = spec.min.unwrap_or(f64::MIN);
        descriptor.floating_point_range[0].to_value = spec.max.unwrap_or(f64::MAX);
    }
    descriptor
}

impl ParameterTable {
    fn each<T>(
        &self,
        names: &[String],
        answer: impl Fn(&str, Option<&DeclaredParameter>) -> T,
    ) -> Vec<T> {
        let table = self.0.lock();
        names.iter().map(|name| answer(name, table.get(name))).collect()
    }

    /// The names under the request's prefixes, with at most `depth` dotted parts after them.
    fn list(&self, request: &ListParametersRequest) -> ListParametersResult {
        let is_shallow =
            |rest: &str| request.depth == 0 || (rest.matches('.').count() as u64) < request.depth;
        let is_under = |name: &str, prefix: &str| {
            let rest = name.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('.'));
            name == prefix || rest.is_some_and(is_shallow)
        };
        let is_listed = |name: &&String| match &request.prefixes[..] {
            [] => is_shallow(name),
            prefixes => prefixes.iter().any(|prefix| is_under(name, prefix)),
        };
        let mut names: Vec<_> = self.0.lock().keys().filter(is_listed).cloned().collect();
        names.sort();
        let prefixes = names.iter().filter_map(|name| Some(name.rsplit_once('.')?.0.to_owned()));
        let mut prefixes: Vec<_> = prefixes.collect();
        prefixes.dedup();
        ListParametersResult { names, prefixes }
    }
}
