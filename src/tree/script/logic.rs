//! The parts of a script, for callers that judge them one by one.

use super::Script;
use super::expr::{Expr, Path, PathRoot};
use super::functions::{Function, Maker};
use super::operators::{Binary, Unary};
use crate::tree::Slot;

/// An expression, taken apart at its `&&`, `||` and `!`.
#[derive(Debug)]
pub(crate) enum Logic<T> {
    Leaf(T),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl<T> Logic<T> {
    /// The truth, or `None` if that is unknown. It asks `leaf` no more than it has to.
    pub fn truth<E>(
        &self,
        leaf: &mut impl FnMut(&T) -> Result<Option<bool>, E>,
    ) -> Result<Option<bool>, E> {
        let (parts, decisive) = match self {
            Self::Leaf(part) => return leaf(part),
            Self::Not(part) => return Ok(part.truth(leaf)?.map(|truth| !truth)),
            Self::All(parts) => (parts, false),
            Self::Any(parts) => (parts, true),
        };
        let mut truth = Some(!decisive);
        for part in parts {
            match part.truth(leaf)? {
                Some(found) if found == decisive => return Ok(Some(decisive)),
                Some(_) => {}
                None => truth = None,
            }
        }
        Ok(truth)
    }

    pub fn leaves(&self) -> Vec<&T> {
        match self {
            Self::Leaf(leaf) => vec![leaf],
            Self::Not(part) => part.leaves(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::leaves).collect(),
        }
    }
}

impl Script {
    /// Takes the expression apart, and has `leaf` make something of each part.
    pub fn logic<T>(&self, leaf: &mut impl FnMut(Self) -> T) -> Logic<T> {
        self.logic_of(self.body.unopened(), leaf)
    }

    fn logic_of<T>(&self, expr: &Expr, leaf: &mut impl FnMut(Self) -> T) -> Logic<T> {
        match expr {
            Expr::Unary(Unary::Not, operand) => Logic::Not(Box::new(self.logic_of(operand, leaf))),
            Expr::Binary(sign @ (Binary::And | Binary::Or), sides) => {
                let mut parts = Vec::new();
                for side in &**sides {
                    match (self.logic_of(side, leaf), sign) {
                        (Logic::All(inner), Binary::And) | (Logic::Any(inner), Binary::Or) => {
                            parts.extend(inner);
                        }
                        (part, _) => parts.push(part),
                    }
                }
                if *sign == Binary::And { Logic::All(parts) } else { Logic::Any(parts) }
            }
            _ => {
                let part = Self {
                    body: expr.clone().opened(),
                    text: Box::default(),
                    dialect: self.dialect,
                };
                Logic::Leaf(leaf(part))
            }
        }
    }

    /// The entries whose values it reads.
    pub fn read_slots(&self) -> Vec<Slot> {
        self.body.read_slots()
    }

    /// Those of them that it cannot do without.
    pub fn needed_slots(&self) -> Vec<Slot> {
        let mut optional = Vec::new();
        self.body.each_part(&mut |part| match part {
            Expr::Call(Function::Known, _, arguments) => optional.extend(arguments[0].read_slots()),
            Expr::Make(making, _) if making.maker == Maker::Default => {
                optional.extend(making.arguments[0].read_slots());
            }
            _ => {}
        });
        let mut slots = self.read_slots();
        slots.retain(|slot| !optional.contains(slot));
        slots
    }

    /// Every entry that it names.
    pub fn slots(&self) -> Vec<Slot> {
        self.body.slots()
    }

    /// The entry, if the script is nothing but its name.
    pub fn sole_slot(&self) -> Option<Slot> {
        if let Expr::Key(slot, _) = self.body.unopened() { Some(*slot) } else { None }
    }
}

impl Expr {
    pub fn read_slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        self.each_part(&mut |part| match part {
            Self::Key(slot, _) => slots.push(*slot),
            Self::Path(path, _) => {
                if let PathRoot::Entry(slot) = path.root {
                    slots.push(slot);
                }
            }
            _ => {}
        });
        slots
    }

    pub fn slots(&self) -> Vec<Slot> {
        let mut slots = self.read_slots();
        self.each_part(&mut |part| match part {
            Self::Age(Some(slot), _) | Self::Assign(_, slot, _) | Self::AssignPart(_, slot, _) => {
                slots.push(*slot);
            }
            Self::Path(path, _) => {
                if let PathRoot::EntryOr(slot, _) = path.root {
                    slots.push(slot);
                }
            }
            _ => {}
        });
        slots
    }

    /// Calls `visit` with this expression and with all that it contains.
    pub fn each_part(&self, visit: &mut dyn FnMut(&Self)) {
        visit(self);
        let parts: Vec<&Self> = match self {
            Self::Float(_) | Self::Int(..) | Self::Literal(_) | Self::Key(..) | Self::Age(..) => {
                Vec::new()
            }
            Self::Open(open) => vec![&open.body],
            Self::Path(path, _) => path.parts().collect(),
            Self::Unary(_, operand) | Self::Assign(_, _, operand) => vec![operand],
            Self::Arithmetic(operations) => {
                let rest = operations.rest.iter().map(|(_, operand)| operand);
                std::iter::once(&operations.first).chain(rest).collect()
            }
            Self::Binary(_, sides) | Self::Compare(_, sides) => sides.iter().collect(),
            Self::Chain(first, links) => {
                std::iter::once(&**first).chain(links.iter().map(|(_, side)| side)).collect()
            }
            Self::Choice(parts) => parts.iter().collect(),
            Self::Call(_, _, parts) | Self::Statements(parts) => parts.iter().collect(),
            Self::Make(making, _) => making.arguments.iter().collect(),
            Self::AssignPart(_, _, sides) => sides.0.parts().chain([&sides.1]).collect(),
        };
        for part in parts {
            part.each_part(visit);
        }
    }
}

impl Path {
    fn parts(&self) -> impl Iterator<Item = &Expr> {
        let root = if let PathRoot::Computed(root) = &self.root { Some(root) } else { None };
        root.into_iter().chain(self.computed.iter().map(|(_, index)| index))
    }
}
