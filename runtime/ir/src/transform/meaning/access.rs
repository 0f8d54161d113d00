//! The load or the store of a meaning.
//!
//! It stays whole, unless each lane has its own guard.

use super::expander::Expander;
use crate::writer::number;
use crate::{Access, Binary, Lanes, MemoryOp, Operand, Type};
use bowyer_model::{BinaryOp, DataType, Expr, MemoryAccess, NodeId};

/// Where an access goes, and when.
struct Plan {
    address: [Operand; 2],
    /// That of each piece.
    piece: Access,
    /// One for each piece. `None` is a guard that always holds.
    guards: Vec<Option<Operand>>,
}

impl Expander<'_, '_> {
    pub fn load(&mut self, access: MemoryAccess) {
        let (plan, data_type) = (self.plan(access), self.instance.data_type);
        let ty = Type::of_tile_result(data_type);
        let loaded = if let [guard] = plan.guards[..] {
            let signed = data_type.is_signed() && data_type.lanes() == 1 && plan.piece.bytes < 4;
            let moved = if ty.bits() < 32 { Type::I32 } else { ty };
            self.load_piece(&plan, plan.address, guard, signed, moved)
        } else {
            let piece = |(index, &guard): (u32, _)| {
                let address = self.displaced(plan.address, index * u32::from(plan.piece.bytes));
                self.load_piece(&plan, address, guard, false, Type::I32)
            };
            let pieces: Vec<_> = (0..).zip(&plan.guards).map(piece).collect();
            self.build(&pieces, shape_of(&plan))
        };
        self.response = Some(self.cast(loaded, ty));
    }

    pub fn store(&mut self, access: MemoryAccess, value: NodeId) {
        let (plan, data_type) = (self.plan(access), self.instance.data_type);
        let stored = match data_type {
            DataType::Int {
                lanes: 1,
                bits: ..32,
                ..
            } => {
                let lane = self.lane(value, 0).operand;
                self.after_faults(lane, value, 1)
            }
            _ => self.register(value, data_type.lanes()),
        };
        if let [guard] = plan.guards[..] {
            let ty = Type::of_tile_result(data_type);
            let stored = self.cast(stored, if ty.bits() < 32 { Type::I32 } else { ty });
            self.access(plan.piece, plan.address, guard, Some(stored), None);
            return;
        }
        let pieces = self.cast(stored, shape_of(&plan).into());
        for (index, &guard) in (0..).zip(&plan.guards) {
            let address = self.displaced(plan.address, index * u32::from(plan.piece.bytes));
            let piece = self.extract(pieces, index);
            self.access(plan.piece, address, guard, Some(piece), None);
        }
    }

    fn plan(&mut self, access: MemoryAccess) -> Plan {
        let data_type = self.instance.data_type;
        let (bytes, lane_bytes) = (data_type.bytes(), data_type.bits() / 8);
        let address = self.address(access.address);
        let has_lane_guards = (access.guard)
            .is_some_and(|it| data_type.lanes() > 1 && !self.is_uniform[usize::from(it)]);
        let piece = if has_lane_guards {
            lane_bytes.min(4)
        } else {
            bytes
        };
        let is_valid = access.never_faults.then(|| self.is_valid(address, access));
        let guard = |index: u32| {
            let Some(guard) = access.guard else {
                return is_valid;
            };
            let lane = index * piece / lane_bytes;
            let holds = self.condition(guard, lane);
            let holds = self.after_faults(holds, guard, lane + 1);
            Some(is_valid.map_or(holds, |is_valid| {
                self.select(is_valid, holds, Operand::ZERO)
            }))
        };
        Plan {
            guards: (0..bytes / piece).map(guard).collect(),
            address,
            piece: Access {
                align: (access.is_unaligned && piece > 1).then_some(1),
                ..Access::plain(piece as u8)
            },
        }
    }

    /// A base and an offset.
    fn address(&mut self, id: NodeId) -> [Operand; 2] {
        let [base, offset] = match self.meaning.node(id).expr {
            Expr::Binary(BinaryOp::Add, a, b) if self.element(id).bits() == 32 => {
                [a, b].map(|side| self.exact(side, 0))
            }
            _ => [self.exact(id, 0), Operand::ZERO],
        };
        let base = self.cast(base, Type::I32);
        [self.after_faults(base, id, 1), offset]
    }

    fn displaced(&mut self, [base, offset]: [Operand; 2], bytes: u32) -> [Operand; 2] {
        match offset.as_const() {
            Some(_) => [base, self.by(Binary::Add, offset, bytes.into())],
            None => [self.binary(Binary::Add, base, offset), number(bytes)],
        }
    }

    /// Whether an access at this address would not fault.
    fn is_valid(&mut self, [base, offset]: [Operand; 2], access: MemoryAccess) -> Operand {
        let bytes = i64::from(self.instance.data_type.bytes());
        let address = self.binary(Binary::Add, base, offset);
        let limit = i64::from(self.instance.memory) - bytes + 1;
        let is_inside = self.by(Binary::LtU, address, limit.max(0));
        let excess = match access.is_unaligned {
            true => Operand::ZERO,
            false => self.by(Binary::And, address, bytes - 1),
        };
        self.select(excess, Operand::ZERO, is_inside)
    }

    /// What is not loaded is 0.
    fn load_piece(
        &mut self,
        plan: &Plan,
        address: [Operand; 2],
        guard: Option<Operand>,
        signed: bool,
        ty: Type,
    ) -> Operand {
        let access = Access {
            signed,
            ..plan.piece
        };
        let loaded = self.access(access, address, guard, None, Some(ty));
        let loaded = loaded.expect("a load has a result");
        guard.map_or(loaded, |guard| {
            self.select(guard, loaded, Operand::Const(ty, 0))
        })
    }

    fn access(
        &mut self,
        access: Access,
        address: [Operand; 2],
        guard: Option<Operand>,
        stored: Option<Operand>,
        loaded: Option<Type>,
    ) -> Option<Operand> {
        let parts = MemoryOp {
            access,
            guard,
            stored,
            address,
        };
        self.writer.access(parts, loaded)
    }
}

/// The vector that has a lane for each piece.
fn shape_of(plan: &Plan) -> Lanes {
    Lanes::new(plan.guards.len() as u32, 8 * u32::from(plan.piece.bytes))
        .expect("the pieces fill a register at most")
}
