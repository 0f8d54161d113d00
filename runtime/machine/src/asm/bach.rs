//! The format of Bach, Black Arrow's own compiler, which leaves buses implicit.
//!
//! It has no `gl`. An operand `g N` reads what unit N's result register held one cycle ago, and takes
//! up some bus for that cycle. Bowyer schedules for the same tile with buses that do not hold their
//! values, and then replaces each pair of a `gl` and its reader.

use super::instruction::{Instruction, Kind, Operand};
use super::listing::Listing;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_model::{Target, UnitId};
use std::collections::BTreeMap;

/// The tile as Bach's format sees it: a `g` operand cannot say that a value waits on a bus.
pub fn without_holding(target: &Target) -> Result<Target> {
    let mut unheld = target.clone();
    unheld.datapath.bus_holds = false;
    for (number, unit) in unheld.datapath.units.iter().enumerate() {
        if let Some(operation) = unheld.datapath.operation_over_capacity(&unheld.isa, unit) {
            let cause = format!(
                "in Bach's format no value can wait on a bus, so unit {number} cannot gather the operands of `{}`",
                operation.name
            );
            return Err(Error::new(cause).help("give the unit more registers, or use `--emit asm`"));
        }
    }
    Ok(unheld)
}

impl Listing {
    /// The units whose result registers are on their way during `bundle`, for a `g` operand of a
    /// bundle that may come next.
    pub fn sent_ahead(&self, bundle: usize, target: &Target) -> Vec<UnitId> {
        if self.computes_successor(bundle, target) {
            let units = 0..target.datapath.units.len() as UnitId;
            return (units.filter(|&unit| target.unit_type(unit).drives_buses)).collect();
        }
        earlier_units(
            self.successors(bundle, target)
                .flat_map(|next| &self.bundles[next]),
        )
    }

    /// Rewrites code in which every bus is read one cycle after its `gl`. It keeps its timing.
    /// `computed` gives the bundles to which a bundle's computed branch may bring a value on a bus.
    pub fn name_bus_sources(
        &mut self,
        target: &Target,
        computed: impl Fn(usize) -> Vec<usize>,
    ) -> Result<()> {
        let sources = self.bus_sources(target, computed)?;
        // A bus that no `gl` has just written is undefined, so any value will do for it.
        let mut units = 0..target.datapath.units.len() as UnitId;
        let any = units.find(|&unit| target.unit_type(unit).drives_buses);
        for (index, bundle) in self.bundles.iter_mut().enumerate() {
            bundle.retain(|it| !matches!(it.kind, Kind::Global { .. }));
            for operand in bundle.iter_mut().flat_map(|it| &mut it.operands) {
                if let Operand::Bus(bus) = *operand {
                    let source = sources.get(&(index, bus)).copied().or(any);
                    *operand = source.map_or(*operand, Operand::Earlier);
                }
            }
        }
        Ok(())
    }

    /// By bundle and by each bus that it reads, the unit whose result the bus carries.
    fn bus_sources(
        &self,
        target: &Target,
        computed: impl Fn(usize) -> Vec<usize>,
    ) -> Result<BTreeMap<(usize, u16), UnitId>> {
        let mut sources = BTreeMap::new();
        for (index, bundle) in self.bundles.iter().enumerate() {
            let mut successors: Vec<_> = self.successors(index, target).collect();
            if self.computes_successor(index, target) {
                successors.extend(computed(index));
                successors.retain(|&next| next < self.bundles.len());
            }
            for (bus, unit) in bundle.iter().filter_map(carried) {
                let readers = successors.iter().copied();
                for next in readers.filter(|&next| self.buses_read(next).any(|it| it == bus)) {
                    if *sources.entry((next, bus)).or_insert(unit) != unit {
                        return Err(Error::internal(format!(
                            "no `g` operand can stand for bus {bus} in bundle {next}, \
                             since the paths to it bring the results of different units"
                        )));
                    }
                }
            }
        }
        Ok(sources)
    }
}

/// The distinct units that the `g` operands of these instructions name.
fn earlier_units<'a>(instructions: impl IntoIterator<Item = &'a Instruction>) -> Vec<UnitId> {
    let operands = instructions
        .into_iter()
        .flat_map(|instruction| &instruction.operands);
    let mut units: Vec<_> = operands
        .filter_map(|operand| match operand {
            Operand::Earlier(unit) => Some(*unit),
            _ => None,
        })
        .collect();
    units.sort_unstable();
    units.dedup();
    units
}

/// Checks the `g` operands of a bundle's first instructions, if the last of those has any.
pub(super) fn check_buses(
    bundle: &[Instruction],
    has_gl: bool,
    target: &Target,
) -> std::result::Result<(), String> {
    let (needed, buses) = (earlier_units(bundle).len(), target.datapath.buses);
    if earlier_units(bundle.last()).is_empty() {
        Ok(())
    } else if has_gl {
        Err("a listing uses `g` operands or `gl`, never both".into())
    } else if needed > buses.into() {
        Err(format!(
            "the `g` operands of this bundle need {needed} buses, but the tile has {buses}"
        ))
    } else {
        Ok(())
    }
}

/// The bus and the unit of a `gl`.
fn carried(instruction: &Instruction) -> Option<(u16, UnitId)> {
    match (instruction.kind, &instruction.operands[..]) {
        (Kind::Global { bus }, &[Operand::Result(unit)]) => Some((bus, unit)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use bowyer_ir::diagnostics::Source;
    use bowyer_testing::tile;

    /// The bundles in Bach's form, or the cause of refusal. `;` breaks a line.
    fn rewritten(body: &str) -> String {
        let target = tile("tiny");
        let text = format!("1 1; 4 BR MEM ALU SHIFT; 0; {body}").replace(';', "\n");
        let mut listing = crate::asm::read(&Source::new("a.s", text), &target).unwrap();
        if let Err(error) = listing.name_bus_sources(&target, |_| Vec::new()) {
            return error.message().into();
        }
        let text = listing.display(&target).to_string();
        text[text.find('*').unwrap()..].trim().replace('\n', ";")
    }

    #[test]
    fn a_bus_is_named_by_what_the_paths_to_it_bring() {
        assert_eq!(
            rewritten("* gl 0 b 3; * 2 wreg 0 G 0; gl 0 b 3; 0 brz s32 2 G 0 i 1"),
            "*;* 0 brz s32 2 g 3 i 1;  2 wreg 0 g 3"
        );
        let meeting = |condition| {
            format!(
                "* gl 0 b 3; 0 brz s32 2 {condition} i 2; * 2 wreg 0 G 0; gl 0 b 1; * 2 wreg 1 G 0"
            )
        };
        assert!(rewritten(&meeting("r 0")).contains("different units"));
        assert!(rewritten(&meeting("i 1")).ends_with("* 2 wreg 0 g 3;* 2 wreg 1 g 1"));
    }

    #[test]
    fn nothing_falls_through_a_jump() {
        let body =
            "* gl 0 b 3; 0 brz s32 2 i 0 i 2; * 2 wreg 0 G 0; * gl 0 b 2; 0 brz s32 2 G 0 i 1";
        assert!(rewritten(body).ends_with("* 2 wreg 0 g 2;* 0 brz s32 2 g 3 i 1"));
    }
}
