//! A unit's decoder: from the opcode and the type in each stage to its multiplexers' selects.

use super::module::{Module, Role, line, number};
use super::names::UnitNames;
use crate::encoding::bits_for;
use crate::hardware::{Mux, Sink, UnitDesign};
use bowyer_model::{DataType, Opcode, Slot, Target};
use std::collections::BTreeMap;

/// A signal that the decoder drives.
pub struct Control {
    name: String,
    bits: usize,
    stage: u16,
    /// By opcode, and then by the type's code. A type at which it does not matter is left out.
    values: BTreeMap<Opcode, BTreeMap<usize, u128>>,
}

/// A control as a function of the type alone, which several operations may share.
struct TypeTable {
    bits: usize,
    values: BTreeMap<usize, u128>,
}

pub struct Decoder<'a> {
    pub target: &'a Target,
    pub slot: &'a Slot,
    pub design: &'a UnitDesign,
    pub names: &'a UnitNames<'a>,
}

fn type_name(data_type: DataType) -> String {
    format!("TYPE_{data_type}").to_uppercase()
}

/// A stage's copy of one of the instruction's fields.
fn staged(name: &str, stage: u16) -> String {
    match stage {
        0 => name.into(),
        _ => format!("{name}_stage{stage}"),
    }
}

impl Decoder<'_> {
    fn opcode_name(&self, opcode: Opcode) -> String {
        format!("OP_{}", self.target.isa.operation(opcode).name)
    }

    /// The signal that takes one of `values` for each of a multiplexer's arms.
    pub fn control(
        &self,
        name: &str,
        bits: usize,
        sink: Sink,
        mux: &Mux,
        values: &[u128],
    ) -> Control {
        let mut control = Control {
            name: name.into(),
            bits,
            stage: mux.stage,
            values: BTreeMap::new(),
        };
        let code = |data_type| self.slot.types.iter().position(|&it| it == data_type);
        for &(form, arm) in &mux.choices {
            let form = &self.design.forms[form];
            let by_type = control.values.entry(form.opcode).or_default();
            by_type.extend(code(form.data_type).map(|code| (code, values[arm])));
        }
        for form in self.design.forms.iter().filter(|_| sink.is_strobe()) {
            if let Some((by_type, code)) = control
                .values
                .get_mut(&form.opcode)
                .zip(code(form.data_type))
            {
                by_type.entry(code).or_insert(0);
            }
        }
        control
    }

    /// The select of a multiplexer: 0 if it is idle, and else its arm, counted from 1.
    pub fn select(&self, module: &mut Module, sink: Sink, mux: &Mux) -> (String, Control) {
        let bits = bits_for(mux.arms.len() as u32 + 1).into();
        let name = module.declare(
            Role::Register,
            &format!("{}_select", self.names.sink(sink)),
            bits,
        );
        let values = Vec::from_iter(1..=mux.arms.len() as u128);
        let control = self.control(&name, bits, sink, mux, &values);
        (name, control)
    }

    pub fn write(&self, module: &mut Module, controls: &[Control]) {
        let mut stages: BTreeMap<u16, Vec<&Control>> = BTreeMap::new();
        controls
            .iter()
            .for_each(|it| stages.entry(it.stage).or_default().push(it));
        self.codes(module);
        let mut before = 0;
        for (stage, controls) in stages {
            module.section(&format!("The decoder of stage {stage}."));
            if stage > 0 {
                module.delay_flag(
                    &staged("valid", before),
                    &staged("valid", stage),
                    stage - before,
                );
                for name in ["opcode", "data_type"] {
                    let (from, to) = (staged(name, before), staged(name, stage));
                    module.delay(&from, &to, module.bits(name), stage - before);
                }
            }
            self.stage(module, stage, &controls);
            before = stage;
        }
    }

    fn codes(&self, module: &mut Module) {
        let opcodes = self.slot.opcodes.iter().map(|&it| self.opcode_name(it));
        let types = self.slot.types.iter().map(|&it| type_name(it));
        module.section("The codes of operations and types.");
        module.line("// verilator lint_off UNUSEDPARAM");
        for (field, names) in [
            ("opcode", Vec::from_iter(opcodes)),
            ("data_type", types.collect()),
        ] {
            let codes = Vec::from_iter(
                (0..)
                    .zip(names)
                    .map(|(code, name): (u32, _)| format!("{name}={code}")),
            );
            line!(
                module,
                "localparam [{}:0] {};",
                module.bits(field) - 1,
                codes.join(", ")
            );
        }
        module.line("// verilator lint_on UNUSEDPARAM");
    }

    fn stage(&self, module: &mut Module, stage: u16, controls: &[&Control]) {
        let mut tables = Vec::new();
        let mut arms: BTreeMap<Opcode, Vec<String>> = BTreeMap::new();
        for control in controls {
            for (&opcode, values) in &control.values {
                let first = values.values().next().copied().unwrap_or(0);
                let value = match values.values().all(|&it| it == first) {
                    true => number(control.bits, first),
                    false => table_name(stage, share(&mut tables, control.bits, values)),
                };
                let arm = arms.entry(opcode).or_default();
                arm.extend(
                    (value != number(control.bits, 0))
                        .then(|| format!("{} = {value};", control.name)),
                );
            }
        }
        module.line("always @* begin");
        if !tables.is_empty() {
            self.tables(module, stage, &tables);
        }
        let names = Vec::from_iter(controls.iter().map(|it| it.name.as_str()));
        line!(module, "  {{{}}} = 0;", names.join(", "));
        line!(module, "  if ({})", staged("valid", stage));
        line!(module, "    case ({})", staged("opcode", stage));
        for (opcode, assignments) in arms {
            let operation = self.target.isa.operation(opcode);
            let origin = &self.target.origins.operations[usize::from(opcode.0)];
            module.comment(
                6,
                &format!(
                    "From {origin}. {} Meaning: {}",
                    operation.summary, operation.meaning.text
                ),
            );
            line!(module, "      {}: begin", self.opcode_name(opcode));
            assignments
                .iter()
                .for_each(|it| line!(module, "        {it}"));
            module.line("      end");
        }
        module.line("      default: ;");
        module.line("    endcase");
        module.line("end");
    }

    fn tables(&self, module: &mut Module, stage: u16, tables: &[TypeTable]) {
        let declared = |(index, it): (usize, &TypeTable)| {
            module.declare(Role::Register, &table_name(stage, index), it.bits)
        };
        let names = format!(
            "{{{}}}",
            Vec::from_iter(tables.iter().enumerate().map(declared)).join(", ")
        );
        let row = |(code, &data_type)| {
            let value =
                |it: &TypeTable| number(it.bits, it.values.get(&code).copied().unwrap_or(0));
            (
                type_name(data_type),
                format!(
                    "{{{}}}",
                    Vec::from_iter(tables.iter().map(value)).join(", ")
                ),
            )
        };
        let rows = Vec::from_iter(self.slot.types.iter().enumerate().map(row));
        let all = tables.iter().map(|it| it.bits).sum();
        let row = module.declare(Role::Register, &staged("by_type", stage), all);
        module.choice(2, &row, &staged("data_type", stage), &rows, &number(all, 0));
        line!(module, "  {names} = {row};");
    }
}

fn table_name(stage: u16, index: usize) -> String {
    staged(&format!("by_type{index}"), stage)
}

/// The index of a table that has these values, to which they are added.
fn share(tables: &mut Vec<TypeTable>, bits: usize, values: &BTreeMap<usize, u128>) -> usize {
    let agrees = |table: &TypeTable| {
        let is_same = |(code, value)| table.values.get(code).is_none_or(|it| it == value);
        table.bits == bits && values.iter().all(is_same)
    };
    let index = tables.iter().position(agrees).unwrap_or_else(|| {
        tables.push(TypeTable {
            bits,
            values: BTreeMap::new(),
        });
        tables.len() - 1
    });
    tables[index].values.extend(values);
    index
}
