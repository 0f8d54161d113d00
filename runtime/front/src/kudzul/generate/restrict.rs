//! Local `restrict` pointers: their scopes, their values, and the accesses within the scopes.

use super::state::*;
use bowyer_ir::*;

impl Generator<'_> {
    /// Starts a scope, if the new local variable is such a pointer.
    pub(super) fn open_restrict(&mut self, place: &Place) {
        let bit = RestrictSet::checked_shl(1, self.body.restricted.len() as u32);
        if let Some((variable, bit)) = place.as_variable().zip(bit)
            && place.ty.qualifiers.restrict
            && place.ty.pointee().is_some()
        {
            let (start, pointers) = (self.builder.block(), Vec::new());
            (self.body.restricted).push((variable, RestrictScope { start, pointers }));
            self.body.open_restrict |= bit;
        }
    }

    /// What to assign to the variable. A `restrict` pointer gets a copy, which tells its uses from
    /// other uses of the same value.
    pub(super) fn note_pointer(&mut self, variable: Value, value: Operand) -> Operand {
        let Some((_, scope)) = self.body.restricted.iter_mut().find(|it| it.0 == variable) else {
            return value;
        };
        let copy = self.builder.value(Op::Copy, &[value], Type::I32);
        scope.pointers.extend(copy.as_value());
        copy
    }

    /// Tells the access that was just added which scopes it lies in.
    pub(super) fn enclose_access(&mut self) {
        let block = self.builder.block();
        if let Some(access) = self.builder.function.blocks[block].insts.last_mut() {
            access.restrictions.avoids = self.body.open_restrict;
        }
    }
}

impl Body<'_> {
    /// Works out the restrictions of the finished function, and removes the copies.
    pub(super) fn declare_restrict(self, function: &mut Function) {
        let scopes: Vec<_> = self.restricted.into_iter().map(|it| it.1).collect();
        function.declare_restrict(&scopes, 0);
        let is_pointer = |value: &Value| scopes.iter().any(|it| it.pointers.contains(value));
        let mut copies = Substitution::default();
        for data in function.blocks.values_mut() {
            data.insts.retain(|inst| {
                let copy = inst.result().filter(is_pointer);
                copy.map(|it| copies.insert(it, inst.args[0])).is_none()
            });
        }
        function.substitute(copies);
    }
}
