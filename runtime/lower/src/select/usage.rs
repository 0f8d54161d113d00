//! Who uses each value of a function.

use bowyer_ir::{Function, Inst, Operand, Value};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, Default)]
pub struct Uses<'f> {
    pub count: u32,
    /// An instruction that uses the value, and as which operand.
    user: Option<(&'f Inst, usize)>,
}

impl<'f> Uses<'f> {
    /// The value's one use, if it has no other and that is in an instruction.
    pub fn only_instruction(self) -> Option<(&'f Inst, usize)> {
        self.user.filter(|_| self.count == 1)
    }
}

pub fn find_uses(function: &Function) -> SecondaryMap<Value, Uses<'_>> {
    let mut uses = SecondaryMap::<Value, Uses>::new();
    function.for_each_operand(|operand| {
        if let Operand::Value(value) = operand {
            uses[value].count += 1;
        }
    });
    for inst in function.insts() {
        for (position, operand) in inst.args.iter().enumerate() {
            if let Operand::Value(value) = *operand {
                uses[value].user = Some((inst, position));
            }
        }
    }
    uses
}
