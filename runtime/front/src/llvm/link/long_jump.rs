//! `setjmp` and `longjmp`, as ordinary control flow, which any tile can run.
//!
//! `setjmp` leaves a token in its buffer: the address of a frame object of its own. `longjmp` only
//! notes the token and returns. After each call that may have led to it, a function looks for that
//! note, and either resumes at its own `setjmp` with that token or returns in turn.

use bowyer_ir::writer::{Writer, block_like, number, split_after};
use bowyer_ir::{
    Access, Binary, Block, Edge, FrameObject, Function, FunctionId, Inst, Op, Operand, Symbol,
    Terminator, Type,
};
use cranelift_entity::{EntitySet, PrimaryMap};

/// The library's side.
pub struct LongJump {
    pub setjmp: Option<FunctionId>,
    pub longjmp: FunctionId,
    /// Two words: the token of the jump under way or else 0, and the value that it brings.
    pub pending: Operand,
}

/// A `setjmp`'s token, and the block after it, which takes its result.
type Landing = (Operand, Block);

impl LongJump {
    pub fn rewrite(&self, functions: &mut PrimaryMap<FunctionId, Function>) {
        let mut jumpers = EntitySet::new();
        jumpers.insert(self.longjmp);
        while let Some((id, _)) = functions.iter().find(|(id, function)| {
            !jumpers.contains(*id) && function.insts().any(|inst| may_jump(inst, &jumpers))
        }) {
            jumpers.insert(id);
        }
        for id in jumpers.iter().filter(|&id| id != self.longjmp) {
            self.rewrite_function(&mut functions[id], &jumpers);
        }
    }

    fn rewrite_function(&self, function: &mut Function, jumpers: &EntitySet<FunctionId>) {
        let is_setjmp = |inst: &Inst| inst.callee().is_some_and(|id| Some(id) == self.setjmp);
        split_after(function, |inst| is_setjmp(inst) || may_jump(inst, jumpers));
        let unwind = block_like(function, function.entry());
        let token = function.add_param(unwind, Type::I32).into();
        let mut landings = Vec::new();
        for block in function.layout.clone() {
            let data = &mut function.blocks[block];
            let Some(rest) = data.terminator.successors().next() else {
                continue;
            };
            if let Some(call) = data.insts.pop_if(|inst| is_setjmp(inst)) {
                landings.push(set_landing(function, block, &call, rest));
            } else if data.insts.last().is_some_and(|it| may_jump(it, jumpers)) {
                let mut writer = Writer::appending(function, block);
                let condition = self.read(&mut writer, 0);
                writer.finish(block);
                function.blocks[block].terminator = Terminator::Branch {
                    condition,
                    then: Edge::new(unwind, vec![condition]),
                    otherwise: Edge::to(rest),
                };
            }
        }
        let last = landings.into_iter().fold(unwind, |block, landing| {
            self.try_landing(function, block, token, landing)
        });
        let zeros = function.results.iter().map(|&ty| Operand::Const(ty, 0));
        function.blocks[last].terminator = Terminator::Return(zeros.collect());
        function.layout.push(last);
        function.restore_ssa(&EntitySet::new());
    }

    /// Makes `block` test for one landing, and gives the block that it goes on to otherwise.
    fn try_landing(
        &self,
        function: &mut Function,
        block: Block,
        token: Operand,
        (own, rest): Landing,
    ) -> Block {
        let [land, next] = [(); 2].map(|()| block_like(function, block));
        function.layout.extend([block, land]);
        function.blocks[block].terminator = Terminator::Branch {
            condition: function.append_binary(block, Binary::Eq, token, own),
            then: Edge::to(land),
            otherwise: Edge::to(next),
        };
        let mut writer = Writer::appending(function, land);
        writer.store(Operand::ZERO, Type::I32, self.pending, 0);
        let args = vec![self.read(&mut writer, 4)];
        writer.finish(land);
        function.blocks[land].terminator = Terminator::Jump(Edge::new(rest, args));
        next
    }

    fn read(&self, writer: &mut Writer, offset: u32) -> Operand {
        writer.compute(
            Op::Load(Access::plain(4)),
            &[self.pending, number(offset)],
            Type::I32,
        )
    }
}

fn may_jump(inst: &Inst, jumpers: &EntitySet<FunctionId>) -> bool {
    inst.op == Op::Call && inst.callee().is_none_or(|id| jumpers.contains(id))
}

/// Stands for the call to `setjmp` that ended `block`.
fn set_landing(function: &mut Function, block: Block, call: &Inst, rest: Block) -> Landing {
    let object = function.frame.push(FrameObject { size: 1, align: 1 });
    let token = Operand::Address(Symbol::Frame(object), 0);
    let mut writer = Writer::appending(function, block);
    writer.store(token, Type::I32, call.args[1], 0);
    writer.finish(block);
    function.blocks[rest].params = call.results.to_vec();
    let args = vec![Operand::ZERO];
    function.blocks[block].terminator = Terminator::Jump(Edge::new(rest, args));
    (token, rest)
}
