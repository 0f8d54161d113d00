//! Computations as expressions over one lane, from which operations are defined.

mod constants;
mod meaning;
mod naming;
mod role;
mod term;
mod translate;

pub use constants::Constants;
pub use role::{Pattern, Role};
pub use term::Element;
pub use translate::{in_narrow_lanes, translate};

use super::definition::Definition;
use bowyer_model::DataType;

impl Pattern {
    /// The instruction's type, with so many lanes.
    pub fn data_type(&self, lanes: u32) -> DataType {
        let element = match self.element {
            Element::Float => DataType::F32,
            Element::Int(bits) => DataType::int(meaning::is_signed(self), bits),
        };
        element.with_lanes(lanes)
    }

    pub fn define(&self, types: Vec<DataType>) -> Definition {
        let lanes = types.iter().map(|it| it.lanes()).max().unwrap_or(1);
        let (name, summary) = naming::describe(self, lanes);
        let text = meaning::write(self, lanes);
        Definition {
            operands: text.operands,
            result: text.result,
            ..Definition::new(&name, &summary, types, &text.meaning)
        }
    }
}
