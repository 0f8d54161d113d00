//! The text of one Verilog module.

use std::collections::HashMap;
use std::fmt::Write;

/// Lines are broken at a space once they are this long.
const LINE: usize = 116;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    /// An output that an `always` block drives.
    OutputRegister,
    Wire,
    Register,
}

impl Role {
    pub fn of(is_output: bool, is_register: bool) -> Role {
        match (is_output, is_register) {
            (true, true) => Role::OutputRegister,
            (true, false) => Role::Output,
            (false, true) => Role::Register,
            (false, false) => Role::Wire,
        }
    }

    fn is_port(self) -> bool {
        !matches!(self, Role::Wire | Role::Register)
    }
}

pub struct Declaration {
    pub role: Role,
    pub name: String,
    pub bits: usize,
    /// The index of its lowest bit.
    low: usize,
}

pub struct Module {
    pub name: String,
    about: String,
    declarations: Vec<Declaration>,
    places: HashMap<String, usize>,
    body: String,
    /// Signals of which some bits are not read.
    unused: Vec<String>,
}

/// Adds a line to a module's body.
macro_rules! line {
    ($module:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $module.line(&text)
    }};
}
pub(super) use line;

impl Module {
    pub fn new(name: &str, about: &str) -> Module {
        Module {
            name: name.into(),
            about: about.into(),
            declarations: Vec::new(),
            places: HashMap::new(),
            body: String::new(),
            unused: Vec::new(),
        }
    }

    /// Does nothing if the name is declared already. A signal has at least one bit.
    pub fn declare(&mut self, role: Role, name: &str, bits: usize) -> String {
        self.declare_from(role, name, bits, 0)
    }

    pub fn declare_from(&mut self, role: Role, name: &str, bits: usize, low: usize) -> String {
        if !self.has(name) {
            self.places.insert(name.into(), self.declarations.len());
            let (name, bits) = (name.into(), bits.max(1));
            self.declarations.push(Declaration {
                role,
                name,
                bits,
                low,
            });
        }
        name.into()
    }

    pub fn input(&mut self, name: &str, bits: usize) -> String {
        self.declare(Role::Input, name, bits)
    }

    /// Declares a wire or an output, and drives it.
    pub fn assign(&mut self, role: Role, name: &str, bits: usize, value: &str) -> String {
        line!(self, "assign {name} = {value};");
        self.declare(role, name, bits)
    }

    pub fn has(&self, name: &str) -> bool {
        self.places.contains_key(name)
    }

    pub fn bits(&self, name: &str) -> usize {
        self.declarations[self.places[name]].bits
    }

    pub fn ports(&self) -> impl Iterator<Item = &Declaration> {
        self.declarations.iter().filter(|it| it.role.is_port())
    }

    /// The signal, cut to so many bits or extended with zeros. It is 0 if there is no such signal.
    pub fn fit(&mut self, name: &str, bits: usize) -> String {
        if !self.has(name) {
            return number(bits, 0);
        }
        match self.bits(name) {
            own if own == bits => name.into(),
            own if own < bits => format!("{{{}, {name}}}", number(bits - own, 0)),
            _ => self.part(name, 0, bits),
        }
    }

    /// Some bits of a signal.
    pub fn part(&mut self, name: &str, first: usize, bits: usize) -> String {
        if bits == self.bits(name) {
            return name.into();
        }
        self.leave_unused(name);
        part(name, first, bits)
    }

    /// Tells a linter that not all its bits are meant to be read.
    pub fn leave_unused(&mut self, name: &str) {
        self.unused.push(name.into());
    }

    pub fn line(&mut self, text: &str) {
        if text.is_empty() {
            return self.body.push('\n');
        }
        let indent = 2 + text.len() - text.trim_start().len();
        let _ = writeln!(
            self.body,
            "{}",
            wrapped(text.trim_start(), &" ".repeat(indent), "    ")
        );
    }

    /// Starts a paragraph. The text must not begin with a user's words, which a tool may take for a directive.
    pub fn section(&mut self, text: &str) {
        self.body.push('\n');
        self.comment(0, text);
    }

    pub fn comment(&mut self, indent: usize, text: &str) {
        let _ = writeln!(self.body, "{}", comment(text, 2 + indent));
    }

    pub fn instance(
        &mut self,
        module: &str,
        parameters: &[(&str, usize)],
        name: &str,
        ports: &[(&str, String)],
    ) {
        let parameters = Vec::from_iter(
            parameters
                .iter()
                .map(|(key, value)| format!(".{key}({value})")),
        );
        let parameters = match parameters.is_empty() {
            true => String::new(),
            false => format!(" #({})", parameters.join(", ")),
        };
        let ports = Vec::from_iter(
            ports
                .iter()
                .map(|(port, signal)| format!(".{port}({signal})")),
        );
        line!(self, "{module}{parameters} {name} (");
        line!(self, "    {}", ports.join(", "));
        self.line(");");
    }

    /// Declares `to` as what `from` was so many bundles ago.
    pub fn delay(&mut self, from: &str, to: &str, bits: usize, cycles: u16) {
        self.declare(Role::Wire, to, bits);
        line!(
            self,
            "tile_delay #(.BITS({bits}), .CYCLES({cycles})) {to}_delay (clk, advance, 1'b1, {from}, {to});"
        );
    }

    /// The same for a flag, which a reset clears.
    pub fn delay_flag(&mut self, from: &str, to: &str, cycles: u16) {
        self.declare(Role::Wire, to, 1);
        line!(
            self,
            "tile_flag_delay #(.CYCLES({cycles})) {to}_delay (clk, rst, advance, {from}, {to});"
        );
    }

    /// A `case` that gives a signal one of some values, or else `otherwise`.
    pub fn choice(
        &mut self,
        indent: usize,
        name: &str,
        select: &str,
        arms: &[(String, String)],
        otherwise: &str,
    ) {
        let indent = " ".repeat(indent);
        line!(self, "{indent}case ({select})");
        for (label, value) in arms {
            line!(self, "{indent}  {label}: {name} = {value};");
        }
        line!(self, "{indent}  default: {name} = {otherwise};");
        line!(self, "{indent}endcase");
    }

    /// Sets a register to 0 at the start of a simulation. Hardware may start with any value.
    pub fn start_at_zero(&mut self, name: &str) {
        let _ = writeln!(
            self.body,
            "`ifndef SYNTHESIS\n  initial {name} = 0;\n`endif"
        );
    }

    /// The signals that are only declared and driven, and those that are read in part.
    fn not_read(&self) -> Vec<&str> {
        let mut mentions = HashMap::new();
        for word in words(&self.body) {
            *mentions.entry(word).or_insert(0) += 1;
        }
        let silent = self.declarations.iter().filter(|it| {
            let mentions = mentions.get(it.name.as_str()).copied().unwrap_or(0);
            matches!((it.role, mentions), (Role::Input, 0) | (Role::Wire, 1))
        });
        let mut names = Vec::from_iter(
            silent
                .map(|it| &it.name)
                .chain(&self.unused)
                .map(String::as_str),
        );
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn text(&self) -> String {
        let declared = |it: &Declaration| {
            let role = match it.role {
                Role::Input => "input  wire",
                Role::Output => "output wire",
                Role::OutputRegister => "output reg ",
                Role::Wire => "wire",
                Role::Register => "reg ",
            };
            let range = (it.bits > 1).then(|| format!("[{}:{}]", it.low + it.bits - 1, it.low));
            format!("{role} {:8} {}", range.unwrap_or_default(), it.name)
        };
        let ports = Vec::from_iter(self.ports().map(|it| format!("    {}", declared(it))));
        let mut text = format!(
            "{}\nmodule {} (\n{}\n);\n",
            comment(&self.about, 0),
            self.name,
            ports.join(",\n")
        );
        for declaration in self.declarations.iter().filter(|it| !it.role.is_port()) {
            let _ = writeln!(text, "  {};", declared(declaration));
        }
        text += &self.body;
        let unused = self.not_read();
        if !unused.is_empty() {
            let sink = wrapped(
                &format!("wire unused = &{{{}}};", unused.join(", ")),
                "  ",
                "    ",
            );
            let _ = writeln!(text, "\n`ifdef VERILATOR\n{sink}\n`endif");
        }
        text + "endmodule\n"
    }
}

/// The names of signals and modules in some Verilog, without those of ports and the words of comments.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter_map(|line| line.split("//").next());
    let words =
        code.flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c)));
    words.filter(|it| !it.is_empty() && !it.starts_with('.'))
}

/// Ports that take the wires of their own names.
pub fn same(names: &'static str) -> Vec<(&'static str, String)> {
    names.split_whitespace().map(|it| (it, it.into())).collect()
}

pub fn number(bits: usize, value: u128) -> String {
    match value {
        ..256 => format!("{bits}'d{value}"),
        _ => format!("{bits}'h{value:x}"),
    }
}

/// A value that does not matter.
pub fn anything(bits: usize) -> String {
    format!("{bits}'bx")
}

pub fn part(name: &str, first: usize, bits: usize) -> String {
    match bits {
        1 => format!("{name}[{first}]"),
        _ => format!("{name}[{}:{first}]", first + bits - 1),
    }
}

/// The concatenation of some values, of which the first is the lowest.
pub fn joined(values: impl IntoIterator<Item = String>) -> String {
    let mut values = Vec::from_iter(values);
    values.reverse();
    match &values[..] {
        [only] => only.clone(),
        _ => format!("{{{}}}", values.join(", ")),
    }
}

/// The value of the first pair whose condition holds. The last needs none.
pub fn first_of(choices: impl IntoIterator<Item = (String, String)>) -> Option<String> {
    let choices = Vec::from_iter(choices);
    let ((_, last), rest) = choices.split_last()?;
    let tests = rest
        .iter()
        .map(|(condition, value)| format!("{condition} ? {value} : "));
    Some(tests.collect::<String>() + last)
}

pub fn any_of(conditions: impl IntoIterator<Item = String>) -> String {
    let any = conditions
        .into_iter()
        .reduce(|all, it| format!("{all} || {it}"));
    any.unwrap_or_else(|| number(1, 0))
}

/// A comment that is all comment to every tool. Some read a line comment as a block, join lines at a
/// backslash, or expand macros in it, and a comment's first word can be a directive.
fn comment(text: &str, indent: usize) -> String {
    let plain = |c: char| match c {
        '`' | '\\' => '\'',
        ' '..='~' => c,
        _ if c.is_whitespace() => ' ',
        _ => '?',
    };
    let text = String::from_iter(text.chars().map(plain));
    let text = text
        .replace("*/", "* /")
        .replace("/*", "/ *")
        .replace("//", "/ /");
    let is_directive = |word: &str| {
        let word = word.to_ascii_lowercase();
        let tools = [
            "verilator",
            "synopsys",
            "synthesis",
            "pragma",
            "cadence",
            "ambit",
        ];
        tools.iter().any(|it| word.starts_with(it))
    };
    let quoted = |word| {
        if is_directive(word) {
            format!("'{word}'")
        } else {
            word.into()
        }
    };
    let text = Vec::from_iter(text.split_whitespace().map(quoted)).join(" ");
    wrapped(&text, &format!("{}// ", " ".repeat(indent)), "")
}

/// Every line starts with `margin`, and all but the first have `further` after that.
fn wrapped(text: &str, margin: &str, further: &str) -> String {
    let (mut lines, mut start) = (margin.to_owned(), 0);
    for (index, word) in text.split(' ').enumerate() {
        if index > 0 && lines.len() - start + word.len() >= LINE {
            start = lines.len() + 1;
            lines += &format!("\n{margin}{further}");
        } else if index > 0 {
            lines.push(' ');
        }
        lines += word;
    }
    lines
}
