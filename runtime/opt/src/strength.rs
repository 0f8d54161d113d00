//! Strength reduction: an induction variable times an invariant becomes an induction variable of
//! its own. That saves no operation, but takes the multiplication off the path to an access.

use super::Context;
use super::nest::Nest;
use bowyer_ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

const LARGEST_FAMILY: usize = 16;
/// Each new variable holds a register throughout the loop.
const MOST_NEW_VARIABLES: usize = 6;

pub fn run(function: &mut Function, context: &Context) -> bool {
    if !context.for_speed {
        return false;
    }
    let nest = Nest::new(function);
    let mut reducer = Reducer {
        function,
        nest: &nest,
        updates: SecondaryMap::new(),
    };
    let mut substitution = Substitution::default();
    for index in (0..nest.preheaders.len()).filter(|&index| !nest.has_calls[index]) {
        let each = &nest.loops.loops[index];
        let params = reducer.function.blocks[each.header].params.clone();
        let families: Vec<_> = params
            .into_iter()
            .filter_map(|param| reducer.family(index, param))
            .collect();
        let family_of: FxHashMap<_, _> = families
            .iter()
            .flat_map(|family| family.iter().map(move |&member| (member, family)))
            .collect();
        let insts = each
            .blocks
            .iter()
            .flat_map(|&block| &reducer.function.blocks[block].insts);
        let products: Vec<_> = insts
            .filter_map(|inst| Some((inst.result()?, as_product(&nest, index, inst.result()?)?)))
            .collect();
        let (mut scaled, mut added) = (FxHashMap::default(), 0);
        for (product, (variable, factor)) in products {
            let Some(family) = family_of.get(&variable) else {
                continue;
            };
            if !scaled.contains_key(&(variable, factor)) && added < MOST_NEW_VARIABLES {
                added += 1;
                let twins = reducer.scale(index, family, factor);
                scaled.extend(
                    twins
                        .into_iter()
                        .map(|(member, twin)| ((member, factor), twin)),
                );
            }
            if let Some(&twin) = scaled.get(&(variable, factor)) {
                substitution.insert(product, twin.into());
            }
        }
    }
    let mut updates = reducer.updates;
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        for inst in std::mem::take(insts) {
            let twins = inst
                .result()
                .map(|result| std::mem::take(&mut updates[result]));
            insts.push(inst);
            insts.extend(twins.into_iter().flatten());
        }
    }
    function.substitute(substitution)
}

fn as_product(nest: &Nest, index: usize, value: Value) -> Option<(Value, Operand)> {
    match nest.as_update(index, value)? {
        (Binary::Mul, variable, factor) => Some((variable, factor)),
        (Binary::Shl, variable, Operand::Const(Type::I32, count)) => {
            Some((variable, Operand::i32(1i32.wrapping_shl(count as u32))))
        }
        _ => None,
    }
}

struct Reducer<'a> {
    function: &'a mut Function,
    nest: &'a Nest,
    /// The instructions to put after each value's definition.
    updates: SecondaryMap<Value, Vec<Inst>>,
}

impl Reducer<'_> {
    /// The values through which a header's parameter comes round again, that parameter first, if
    /// they are all phis or add an invariant.
    fn family(&self, index: usize, param: Value) -> Option<Vec<Value>> {
        let (header, preheader) = (
            self.nest.loops.loops[index].header,
            self.nest.preheaders[index],
        );
        let mut family = vec![param];
        let mut visited = 0;
        while let Some(&member) = family.get(visited) {
            visited += 1;
            let home = self.nest.homes[member]
                .filter(|&home| self.nest.loops.innermost(home) == Some(index))?;
            let sources = match self.nest.as_update(index, member) {
                Some((Binary::Add | Binary::Sub, source, _)) => vec![source],
                _ => {
                    let position = self.function.blocks[home]
                        .params
                        .iter()
                        .position(|&other| other == member);
                    let position = position.filter(|_| home != header || member == param)?;
                    let inside = self.nest.cfg.predecessors[home]
                        .iter()
                        .filter(|&&from| from != preheader);
                    let edges =
                        inside.flat_map(|&from| self.function.blocks[from].terminator.edges());
                    edges
                        .filter(|edge| edge.to == home)
                        .map(|edge| edge.args[position].as_value())
                        .collect::<Option<_>>()?
                }
            };
            for source in sources {
                if !family.contains(&source) {
                    family.push(source);
                }
                if family.len() > LARGEST_FAMILY {
                    return None;
                }
            }
        }
        (self.function.values[param] == Type::I32).then_some(family)
    }

    /// Gives each member of the family a twin that is `factor` times as large.
    fn scale(
        &mut self,
        index: usize,
        family: &[Value],
        factor: Operand,
    ) -> FxHashMap<Value, Value> {
        let twins: FxHashMap<_, _> = family
            .iter()
            .map(|&member| (member, self.function.values.push(Type::I32)))
            .collect();
        let preheader = self.nest.preheaders[index];
        let location = self.function.blocks[preheader].location;
        let twin_of = |function: &mut Function, operand: Operand| match operand
            .as_value()
            .and_then(|value| twins.get(&value))
        {
            Some(&twin) => twin.into(),
            None => function.append_binary(preheader, Binary::Mul, operand, factor),
        };
        for &member in family {
            let home = self.nest.homes[member].expect("a member is defined in the loop");
            if let Some((op, source, step)) = self.nest.as_update(index, member) {
                let args = [source.into(), step].map(|arg| twin_of(self.function, arg));
                self.updates[member].push(Inst::new(
                    Op::Binary(op),
                    &args,
                    Some(twins[&member]),
                    location,
                ));
                continue;
            }
            let params = &mut self.function.blocks[home].params;
            let position = params
                .iter()
                .position(|&param| param == member)
                .expect("a member is an update or a phi");
            params.push(twins[&member]);
            let mut predecessors = self.nest.cfg.predecessors[home].clone();
            predecessors.dedup();
            for from in predecessors {
                let mut terminator = std::mem::take(&mut self.function.blocks[from].terminator);
                for edge in terminator.edges_mut().filter(|edge| edge.to == home) {
                    edge.args.push(twin_of(self.function, edge.args[position]));
                }
                self.function.blocks[from].terminator = terminator;
            }
        }
        twins
    }
}
