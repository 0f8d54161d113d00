//! Extends a narrow variable before its loop, so that no iteration need.
//!
//! A reader leaves the upper bits of a narrow integer as they fall, and extends it where they count.
//! If nothing reads them otherwise, the first value may as well be extended. The range analysis then
//! finds that a variable which only takes extended values stays so.

use super::expand::append_to;
use crate::analysis::{Change, Context};
use bowyer_ir::{Function, Inst, Op, Operand, Type, Value};
use rustc_hash::FxHashMap;

const LARGEST_WEB: usize = 16;

/// What one instruction or edge does with a value.
enum Use<'f> {
    /// It may become this value.
    Passed(Value),
    Read(&'f Inst),
    Other,
}

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(function);
    if flow.loops.is_empty()
        || !function
            .insts()
            .any(|it| matches!(it.op, Op::Extend { .. }))
    {
        return Change::None;
    }
    let (uses, mut planned) = (uses(function), Vec::new());
    for (id, data) in flow.loops.iter() {
        let params = function.blocks[data.header].params.iter().enumerate();
        planned.extend(params.filter_map(|(index, &param)| {
            Some((flow.preheader(id), index, extension(param, &uses)?))
        }));
    }
    let change = Change::Instructions.when(!planned.is_empty());
    for (preheader, index, op) in planned {
        let mut entry = std::mem::take(&mut function.blocks[preheader].terminator);
        for edge in entry.edges_mut() {
            edge.args[index] = append_to(function, preheader, |code| {
                code.0.compute(op.clone(), &[edge.args[index]], Type::I32)
            });
        }
        function.blocks[preheader].terminator = entry;
    }
    change
}

fn uses(function: &Function) -> FxHashMap<Operand, Vec<Use<'_>>> {
    let mut uses = FxHashMap::<_, Vec<_>>::default();
    for data in function.layout.iter().map(|&it| &function.blocks[it]) {
        for inst in &data.insts {
            for (index, &arg) in inst.args.iter().enumerate() {
                uses.entry(arg).or_default().push(match (&inst.op, index) {
                    (Op::Select, 1 | 2) => Use::Passed(inst.results[0]),
                    (Op::Extend { .. } | Op::Store(_), 0) => Use::Read(inst),
                    _ => Use::Other,
                });
            }
        }
        (data.terminator.operands().iter())
            .for_each(|&it| uses.entry(it).or_default().push(Use::Other));
        for edge in data.terminator.edges() {
            let passed = edge.args.iter().zip(&function.blocks[edge.to].params);
            passed.for_each(|(&arg, &param)| uses.entry(arg).or_default().push(Use::Passed(param)));
        }
    }
    uses
}

/// The parameter's own extension, if no bit above those that it keeps is ever read.
fn extension(param: Value, uses: &FxHashMap<Operand, Vec<Use>>) -> Option<Op> {
    let (op, kept) = uses.get(&param.into())?.iter().find_map(|it| match it {
        Use::Read(Inst {
            op: op @ Op::Extend { bits, .. },
            ..
        }) => Some((op, *bits)),
        _ => None,
    })?;
    let (mut web, mut visited) = (vec![param], 0);
    while let Some(&member) = web.get(visited).filter(|_| web.len() < LARGEST_WEB) {
        visited += 1;
        for each in uses.get(&member.into()).into_iter().flatten() {
            match each {
                Use::Passed(next) => web.extend(Some(*next).filter(|it| !web.contains(it))),
                Use::Read(Inst {
                    op: Op::Extend { bits, .. },
                    ..
                }) if *bits <= kept => {}
                Use::Read(Inst {
                    op: Op::Store(access),
                    ..
                }) if access.bytes <= kept / 8 => {}
                _ => return None,
            }
        }
    }
    (visited == web.len()).then(|| op.clone())
}
