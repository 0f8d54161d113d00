//! The module that takes a bundle apart, as the tile's `Encoding` says.
//!
//! Where a slot's bytes lie depends on all the slots before it. The sums are formed in a tree, once
//! for the fields and once for the constants.

use super::module::{Module, Role, line, number, part};
use super::names;
use crate::encoding::{bits_for, constant_bytes, most_constants};
use crate::hardware::CodeMemory;
use bowyer_model::{Field, IMMEDIATE_SIZES, Slot, Source, Target};

/// It gives the instructions of one sequencer's units, and those of the buses.
pub fn module(target: &Target, code: &CodeMemory, sequencer: u16) -> Module {
    let about = "Takes a bundle apart. Its header has a bit for each slot. The fields of the slots that are \
        there follow, and then their constants.";
    let encoding = &target.encoding;
    let mut writer = Writer {
        module: Module::new(
            &names::of_sequencer(target, "tile_decode", sequencer),
            about,
        ),
        sequencer,
        target,
        offset_bits: bits_for(encoding.longest + 1).into(),
        is_staged: code.has_decode_stage,
        outputs: Vec::new(),
    };
    writer.module.input("clk", 1);
    writer.module.input("step", 1);
    writer.module.input("bundle", 8 * encoding.longest as usize);
    writer.module.leave_unused("bundle");
    writer
        .module
        .declare(Role::OutputRegister, "length", code.address_bits as usize);
    writer.write();
    writer.module
}

struct Writer<'a> {
    module: Module,
    target: &'a Target,
    sequencer: u16,
    /// The bits of a number of bytes within a bundle.
    offset_bits: usize,
    is_staged: bool,
    outputs: Vec<String>,
}

/// A function that gives the bytes of the bundle from some offset on.
struct Window {
    function: &'static str,
    variable: &'static str,
    bytes: usize,
}

impl Writer<'_> {
    fn write(&mut self) {
        let (isa, encoding) = (&self.target.isa, &self.target.encoding);
        let (header, slots) = (encoding.header_bytes() as usize, &encoding.slots);
        let all_fields: usize = slots.iter().map(|it| usize::from(it.bytes)).sum();
        let constants = |slot| constant_bytes(isa, slot, encoding.address_bytes, 4) as usize;
        let fields = Window {
            function: "fields_at",
            variable: "fields",
            bytes: slots
                .iter()
                .map(|it| it.bytes.into())
                .max()
                .unwrap_or(0)
                .max(1),
        };
        let rest = Window {
            function: "constants_at",
            variable: "rest",
            bytes: slots.iter().map(constants).max().unwrap_or(0).max(4),
        };
        self.function(&fields, all_fields.max(fields.bytes));
        self.function(&rest, (encoding.longest as usize - header).max(rest.bytes));
        self.module
            .line("function [31:0] immediate_of(input [31:0] bytes, input [2:0] size);");
        self.module.line("  immediate_of = size[2] ? bytes : size[1] ? {{16{bytes[15]}}, bytes[15:0]} : size[0] ? {{24{bytes[7]}}, bytes[7:0]} : 32'd0;");
        self.module.line("endfunction");

        self.module
            .section("Offsets count from the end of the header.");
        self.module.line("always @* begin");
        let sizes = slots.iter().enumerate().map(|(bit, it)| {
            format!(
                "bundle[{bit}] ? {} : {}",
                self.offset(it.bytes.into()),
                self.offset(0)
            )
        });
        let ends = self.sums("fields_end", sizes.collect());
        let (mut most, mut sizes) = (0, vec![ends[slots.len() - 1].clone()]);
        for (index, slot) in slots.iter().enumerate() {
            let start = index.checked_sub(1).map(|before| ends[before].as_str());
            let window = self.window(&fields, start, most);
            sizes.extend(self.fields(index, slot, &window));
            most += usize::from(slot.bytes);
        }
        let ends = self.sums("constants_end", sizes);
        let with_constants = slots.iter().enumerate().filter(|it| constants(it.1) > 0);
        for ((index, slot), start) in with_constants.zip(&ends) {
            if !self.is_own(slot) {
                continue;
            }
            let before = most_constants(
                isa,
                &self.target.datapath,
                &slots[..index],
                encoding.address_bytes,
            );
            let window = self.window(&rest, Some(start), all_fields + before as usize);
            self.constants(index, slot, &window, constants(slot));
        }
        let bits = self.module.bits("length");
        let last = self.module.fit(&ends[ends.len() - 1], bits);
        line!(
            self.module,
            "  length = {last} + {};",
            number(bits, header as u128)
        );
        self.module.line("end");
        if self.is_staged {
            self.module
                .section("Every branch stalls, which leaves time for a register.");
            self.module.line("always @(posedge clk)");
            self.module.line("  if (step) begin");
            self.outputs
                .iter()
                .for_each(|it| line!(self.module, "    {it} <= {it}_next;"));
            self.module.line("  end");
        }
    }

    fn is_own(&self, slot: &Slot) -> bool {
        (self.target.sequencer_of(slot.kind)).is_none_or(|it| it == self.sequencer)
    }

    fn offset(&self, bytes: usize) -> String {
        number(self.offset_bits, bytes as u128)
    }

    /// The largest shift comes first, so that the later ones need fewer bits.
    fn function(&mut self, window: &Window, reach: usize) {
        let (name, bits) = (window.function, 8 * window.bytes);
        let header = 8 * self.target.encoding.header_bytes() as usize;
        let (all, levels) = (8 * reach, bits_for(reach as u32 + 1).into());
        let levels = self.offset_bits.min(levels);
        let body = self
            .module
            .declare(Role::Wire, &format!("{}_source", window.variable), all);
        let given = (self.module.bits("bundle") - header).min(all);
        let mut parts = vec![part("bundle", header, given)];
        parts.extend((all > given).then(|| number(all - given, 0)));
        self.module.declare(Role::Register, window.variable, bits);
        self.module.leave_unused(window.variable);
        self.module.section("The bytes from an offset on.");
        line!(
            self.module,
            "assign {body} = {};",
            super::module::joined(parts)
        );
        self.module.line("// verilator lint_off UNUSEDSIGNAL");
        line!(
            self.module,
            "function [{}:0] {name}(input [{}:0] source, input [{}:0] offset);",
            bits - 1,
            all - 1,
            self.offset_bits - 1
        );
        line!(self.module, "  reg [{}:0] bytes;", all - 1);
        self.module.line("  // verilator lint_on UNUSEDSIGNAL");
        self.module.line("  begin");
        self.module.line("    bytes = source;");
        for level in (0..levels).rev() {
            line!(
                self.module,
                "    bytes = offset[{level}] ? bytes >> {} : bytes;",
                8 << level
            );
        }
        line!(self.module, "    {name} = bytes[{}:0];", bits - 1);
        self.module.line("  end");
        self.module.line("endfunction");
    }

    /// The call that gives the bytes from `start`, which is at most `most`.
    fn window(&mut self, window: &Window, start: Option<&str>, most: usize) -> String {
        let bits = usize::from(bits_for(most as u32 + 1)).min(self.offset_bits);
        let offset = match start.filter(|_| bits > 0) {
            None => self.offset(0),
            Some(start) if bits == self.offset_bits => start.into(),
            Some(start) => format!(
                "{{{}, {}}}",
                number(self.offset_bits - bits, 0),
                self.module.part(start, 0, bits)
            ),
        };
        format!("{}({}_source, {offset})", window.function, window.variable)
    }

    /// Names the sum of each term and all before it.
    fn sums(&mut self, name: &str, terms: Vec<String>) -> Vec<String> {
        let names = (0..terms.len()).map(|it| {
            self.module
                .declare(Role::Register, &format!("{name}{it}"), self.offset_bits)
        });
        let names = Vec::from_iter(names);
        for (name, term) in names.iter().zip(terms) {
            self.module.leave_unused(name);
            line!(self.module, "  {name} = {term};");
        }
        for level in 0..bits_for(names.len() as u32) {
            for index in (0..names.len()).filter(|it| it >> level & 1 == 1) {
                let (own, before) = (&names[index], &names[(index >> level << level) - 1]);
                line!(self.module, "  {own} = {own} + {before};");
            }
        }
        names
    }

    /// Declares an output, and gives the variable that the decoder sets for it.
    fn output(&mut self, slot: &Slot, field: &str, bits: usize) -> String {
        let name = format!("{}_{field}", names::slot(self.target, slot.kind));
        if !self.is_own(slot) {
            self.module.leave_unused(&name);
            return self.module.declare(Role::Register, &name, bits);
        }
        self.module.declare(Role::OutputRegister, &name, bits);
        if !self.is_staged {
            return name;
        }
        self.outputs.push(name.clone());
        self.module
            .declare(Role::Register, &format!("{name}_next"), bits)
    }

    /// Gives the size of the slot's constants, if it can have any.
    fn fields(&mut self, bit: usize, slot: &Slot, window: &str) -> Option<String> {
        let (prefix, is_main) = (
            names::slot(self.target, slot.kind),
            !slot.opcodes.is_empty(),
        );
        self.module.comment(2, &format!("Slot {bit}: {prefix}."));
        let valid = self.output(slot, "valid", 1);
        line!(self.module, "  {valid} = bundle[{bit}];");
        line!(
            self.module,
            "  fields = {valid} ? {window} : {};",
            number(self.module.bits("fields"), 0)
        );
        let numbered = |name: &'static str, fields: &[Field]| {
            Vec::from_iter(
                fields
                    .iter()
                    .enumerate()
                    .map(|(index, &it)| (format!("{name}{index}"), it)),
            )
        };
        let mut all = [
            numbered("select", &slot.selects),
            numbered("index", &slot.indices),
        ]
        .concat();
        if is_main {
            all.splice(
                ..0,
                [
                    ("opcode".into(), slot.opcode),
                    ("data_type".into(), slot.data_type),
                ],
            );
        }
        let mut variables = Vec::new();
        for (name, Field { offset, bits }) in all {
            let value = if bits == 0 {
                number(1, 0)
            } else {
                part("fields", offset.into(), bits.into())
            };
            variables.push(self.output(slot, &name, bits.into()));
            line!(
                self.module,
                "  {} = {value};",
                variables[variables.len() - 1]
            );
        }
        let (isa, address_bytes) = (&self.target.isa, self.target.encoding.address_bytes);
        if constant_bytes(isa, slot, address_bytes, 4) == 0 {
            return None;
        }
        let mut terms = Vec::new();
        for (index, select) in variables[2..][..slot.selects.len()].iter().enumerate() {
            let size = self
                .module
                .declare(Role::Register, &format!("{prefix}_size{index}"), 3);
            let code = |bytes| slot.code(Source::Immediate(bytes)).unwrap_or(0).into();
            let tests = IMMEDIATE_SIZES
                .map(|it| format!("{select} == {}", number(self.module.bits(select), code(it))));
            line!(self.module, "  {size} = {};", super::module::joined(tests));
            terms.push(self.module.fit(&size, self.offset_bits));
        }
        let fixed = slot
            .opcodes
            .iter()
            .map(|&it| slot.layout(isa, it, address_bytes).fixed_bytes);
        let mut sizes = std::collections::BTreeMap::<u8, Vec<String>>::new();
        for (code, bytes) in (0..).zip(fixed).filter(|it| it.1 > 0) {
            let test = format!(
                "{} == {}",
                variables[0],
                number(self.module.bits(&variables[0]), code)
            );
            sizes.entry(bytes).or_default().push(test);
        }
        let tests = sizes.into_iter().map(|(bytes, tests)| {
            format!(
                "{valid} && ({}) ? {} : ",
                tests.join(" || "),
                self.offset(bytes.into())
            )
        });
        let tests = String::from_iter(tests);
        terms.extend((!tests.is_empty()).then(|| format!("({tests}{})", self.offset(0))));
        Some(terms.join(" + "))
    }

    fn constants(&mut self, bit: usize, slot: &Slot, window: &str, most: usize) {
        let (prefix, all) = (
            names::slot(self.target, slot.kind),
            self.module.bits("rest"),
        );
        let (isa, address_bytes) = (&self.target.isa, self.target.encoding.address_bytes);
        let own = match all - 8 * most {
            0 => window.to_owned(),
            rest => format!(
                "{window} & {{{}, {{{}{{1'b1}}}}}}",
                number(rest, 0),
                8 * most
            ),
        };
        self.module
            .comment(2, &format!("The constants of {prefix}."));
        line!(
            self.module,
            "  rest = bundle[{bit}] ? {own} : {};",
            super::module::anything(all)
        );
        for select in 0..slot.selects.len() {
            let size = format!("{prefix}_size{select}");
            let is_immediate = self.output(slot, &format!("is_immediate{select}"), 1);
            let immediate = self.output(slot, &format!("immediate{select}"), 32);
            line!(self.module, "  {is_immediate} = {size} != 3'd0;");
            line!(
                self.module,
                "  {immediate} = immediate_of(rest[31:0], {size});"
            );
            line!(self.module, "  rest = rest >> {{{size}, 3'd0}};");
        }
        let fixed = slot
            .opcodes
            .iter()
            .map(|&it| slot.layout(isa, it, address_bytes).fixed_bytes);
        if let Some(bits @ 1..) = fixed.max().map(|it| 8 * usize::from(it)) {
            let constants = self.output(slot, "constants", bits);
            line!(self.module, "  {constants} = {};", part("rest", 0, bits));
        }
    }
}
