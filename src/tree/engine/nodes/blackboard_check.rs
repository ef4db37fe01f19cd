//! Version 3's `BlackboardCheck…` nodes, which tick their child while two values are equal.

use super::prelude::*;
use crate::base::Value;
use crate::tree::Input;
use crate::tree::blackboard::EntryType;

struct BlackboardCheck {
    value_type: EntryType,
    values: [Input; 2],
    on_mismatch: Setting<Status>,
}

pub(super) fn register(registry: &mut Registry) {
    for (id, value_type) in [
        ("BlackboardCheckInt", EntryType::Int),
        ("BlackboardCheckBool", EntryType::Bool),
        ("BlackboardCheckDouble", EntryType::Float),
        ("BlackboardCheckString", EntryType::Text),
    ] {
        let model = NodeModel::new(id)
            .port(Port::input("value_A").default(""))
            .port(Port::input("value_B").default(""))
            .port(Port::input("return_on_mismatch").default("FAILURE"));
        registry.built_in(NodeKind::Decorator, model, move |node| {
            let values = ["value_A", "value_B"].map(|port| node.input(port));
            let on_mismatch = Setting::new(node, "return_on_mismatch");
            node.flow.rule = FlowRule::gate(on_mismatch.fixed());
            Kind::other(BlackboardCheck { value_type, values, on_mismatch })
        });
    }
}

impl Behavior for BlackboardCheck {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let read = |input: &Input| {
            input.peek(cx.blackboard)?;
            match cx.get_as_written(input).ok()? {
                Value::Int(number) if self.value_type == EntryType::Text => {
                    Some(number.to_string().into())
                }
                value => self.value_type.convert(&value),
            }
        };
        let are_equal = match self.values.each_ref().map(read) {
            [Some(Value::Float(a)), Some(Value::Float(b))] => (a - b).abs() <= f32::EPSILON.into(),
            [a, b] => a.is_some() && a == b,
        };
        if are_equal { Ok(Next::Tick(0)) } else { at.finish(self.on_mismatch.get(cx)?, cx) }
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
