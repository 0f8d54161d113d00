//! Boolean functions of a few inputs, as truth tables.

/// Larger cells are left unused.
pub const MOST_INPUTS: usize = 4;

/// Bit n is the value when the inputs, the first lowest, spell n.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Function(pub u16);

const INPUTS: [u16; MOST_INPUTS] = [0xaaaa, 0xcccc, 0xf0f0, 0xff00];

impl Function {
    pub const FALSE: Function = Function(0);
    pub const TRUE: Function = Function(!0);
    pub const BUFFER: Function = Function(INPUTS[0]);
    pub const INVERTER: Function = Function(!INPUTS[0]);
    pub const NAND: Function = Function(!(INPUTS[0] & INPUTS[1]));

    /// `None` if the text is not a Liberty expression in these names.
    pub fn parse(text: &str, names: &[&str]) -> Option<Function> {
        let mut parser = Parser { text, names };
        // The limit bounds the recursion.
        let value = (text.len() < 1000).then(|| parser.or())??;
        parser.text.trim().is_empty().then_some(Function(value))
    }

    pub fn at(self, inputs: usize) -> bool {
        self.0 >> inputs & 1 == 1
    }

    /// The function whose value at each row is this one's at another.
    fn rearranged(self, row: impl Fn(usize) -> usize) -> Function {
        Function((0..16).map(|it| u16::from(self.at(row(it))) << it).sum())
    }

    pub fn with_constant(self, input: usize, value: bool) -> Function {
        self.rearranged(|row| row & !(1 << input) | usize::from(value) << input)
    }

    pub fn depends_on(self, input: usize) -> bool {
        self.with_constant(input, false) != self.with_constant(input, true)
    }

    /// Input k of the result is input `order[k]` of this. Any other is 0.
    pub fn reordered(self, order: &[usize]) -> Function {
        self.rearranged(|row| (order.iter().enumerate().map(|(k, to)| (row >> k & 1) << to)).sum())
    }
}

/// Liberty's operators, from the loosest: or, and (also a mere space), xor, not.
struct Parser<'a> {
    text: &'a str,
    names: &'a [&'a str],
}

impl Parser<'_> {
    fn eat(&mut self, marks: &[char]) -> bool {
        self.text = self.text.trim_start();
        let rest = self.text.strip_prefix(marks);
        self.text = rest.unwrap_or(self.text);
        rest.is_some()
    }

    fn or(&mut self) -> Option<u16> {
        let mut value = self.and()?;
        while self.eat(&['+', '|']) {
            value |= self.and()?;
        }
        Some(value)
    }

    fn and(&mut self) -> Option<u16> {
        let mut value = self.xor()?;
        while self.eat(&['*', '&']) || self.text.starts_with(|it| !"+|)".contains(it)) {
            value &= self.xor()?;
        }
        Some(value)
    }

    fn xor(&mut self) -> Option<u16> {
        let mut value = self.not()?;
        while self.eat(&['^']) {
            value ^= self.not()?;
        }
        Some(value)
    }

    fn not(&mut self) -> Option<u16> {
        if self.eat(&['!']) {
            return Some(!self.not()?);
        }
        let mut value = if self.eat(&['(']) {
            self.or().filter(|_| self.eat(&[')']))?
        } else {
            let end = self
                .text
                .find(|it: char| !it.is_alphanumeric() && it != '_');
            let name;
            (name, self.text) = self.text.split_at(end.unwrap_or(self.text.len()));
            match name {
                "0" => 0,
                "1" => !0,
                _ => *INPUTS.get(self.names.iter().position(|&it| it == name)?)?,
            }
        };
        while self.eat(&['\'']) {
            value = !value;
        }
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_have_libertys_precedence() {
        let parse = |text| Function::parse(text, &["A", "B", "C"]).map(|it| it.0);
        let [a, b, c, _] = INPUTS;
        assert_eq!(parse("(!((A B)+C))"), Some(!(a & b | c)));
        assert_eq!(parse("A & B ^ C | !A * B'"), Some(a & (b ^ c) | !a & !b));
        for wrong in ["", "A +", "(A", "A)", "D", "A $ B"] {
            assert_eq!(parse(wrong), None, "{wrong}");
        }
    }
}
