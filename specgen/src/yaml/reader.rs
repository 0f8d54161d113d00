//! Takes typed values from a YAML tree, noting each error and carrying on, so that one run
//! reports them all.

use super::document::{Document, Node, NodeId, Value};
use crate::error::{Error, Report, suggest};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

/// Finding an error's position costs a pass over the file.
const MAX_REPORTS: usize = 20;
const MAX_NAME_BYTES: usize = 64;

pub struct Reader<'a> {
    pub document: &'a Document,
    diagnostics: Vec<Diagnostic>,
}

pub struct Diagnostic {
    node: NodeId,
    /// The node's text and the part of it that is wrong.
    part: Option<(String, Range<usize>)>,
    other: Option<(NodeId, String)>,
    report: Report,
}

impl Diagnostic {
    pub fn label(&mut self, label: impl Into<String>) -> &mut Diagnostic {
        self.report.label = label.into();
        self
    }

    pub fn help(&mut self, help: impl Into<String>) -> &mut Diagnostic {
        self.report.help = Some(help.into());
        self
    }

    pub fn other(&mut self, node: &Node, label: &str) -> &mut Diagnostic {
        self.other = Some((node.id, label.into()));
        self
    }

    pub fn part(&mut self, text: &str, part: Range<usize>) -> &mut Diagnostic {
        self.part = Some((text.into(), part));
        self
    }
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub key: &'a Node,
    pub value: &'a Node,
}

/// A mapping with fixed keys.
pub struct Fields<'a> {
    pub node: &'a Node,
    what: &'static str,
    entries: Vec<Entry<'a>>,
    /// The advice given for unknown keys. A key that it names is not also reported as missing.
    advice: Vec<String>,
}

impl<'a> Fields<'a> {
    /// Takes a lone value as short for a mapping with that one key.
    pub(crate) fn only(node: &'a Node, what: &'static str, name: &'static str) -> Self {
        Fields {
            node,
            what,
            entries: vec![Entry {
                name,
                key: node,
                value: node,
            }],
            advice: Vec::new(),
        }
    }

    pub fn entry(&self, name: &str) -> Option<Entry<'a>> {
        self.entries
            .iter()
            .find(|entry| entry.name == name)
            .copied()
    }

    pub fn get(&self, name: &str) -> Option<&'a Node> {
        self.entry(name).map(|entry| entry.value)
    }
}

impl<'a> Reader<'a> {
    pub fn new(document: &'a Document) -> Reader<'a> {
        Reader {
            document,
            diagnostics: Vec::new(),
        }
    }

    pub fn error(&mut self, node: &Node, message: impl Into<String>) -> &mut Diagnostic {
        let report = Report {
            message: message.into(),
            ..Report::default()
        };
        self.diagnostics.push_mut(Diagnostic {
            node: node.id,
            part: None,
            other: None,
            report,
        })
    }

    pub fn has_errors(&self) -> bool {
        !self.diagnostics.is_empty()
    }

    /// Fails with all the errors noted so far, in the order of the file.
    pub fn check(&mut self) -> Result<(), Error> {
        let mut diagnostics = std::mem::take(&mut self.diagnostics);
        let count = diagnostics.len();
        if count == 0 {
            return Ok(());
        }
        diagnostics.sort_by_key(|diagnostic| diagnostic.node);
        let reports = diagnostics
            .into_iter()
            .take(MAX_REPORTS)
            .map(|diagnostic| self.locate(diagnostic));
        let error = Error::in_file(&self.document.path, &self.document.text, reports);
        Err(match count.saturating_sub(MAX_REPORTS) {
            0 => error,
            more => error.and(Error::plain(format_args!("{more} more in this file"))),
        })
    }

    fn locate(&self, diagnostic: Diagnostic) -> Report {
        let mut span = self.document.span(diagnostic.node);
        if let Some((text, part)) = diagnostic.part {
            // Escaped text differs from its source, and is marked from its start.
            if let Some(found) = find_part(&self.document.text[span.start..], &text, part) {
                span = span.start + found.start..span.start + found.end;
            }
        }
        let other = diagnostic
            .other
            .map(|(node, label)| (self.document.span(node), label));
        Report {
            span,
            other,
            ..diagnostic.report
        }
    }

    fn expected<T>(&mut self, node: &Node, wanted: impl Display) -> Option<T> {
        let found = match &node.value {
            Value::Null => "nothing".into(),
            Value::Flag(flag) => format!("`{flag}`"),
            Value::Integer(integer) => format!("the number {integer}"),
            Value::Real(real) => format!("the number {real:?}"),
            Value::Text(_) => "text".into(),
            Value::List(_) => "a list".into(),
            Value::Map(_) => "keys and values".into(),
        };
        self.error(node, format!("expected {wanted}, found {found}"));
        None
    }

    /// A mapping's entries, with those of any merge key (`<<`) that it does not override.
    pub fn entries(&mut self, node: &'a Node, what: &str) -> Option<Vec<Entry<'a>>> {
        let pairs = match &node.value {
            Value::Map(pairs) => pairs,
            _ => return self.expected(node, format_args!("{what} as `key: value` pairs")),
        };
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        let mut seen = BTreeMap::new();
        for (key, value) in pairs {
            let Some(name) = self.text(key, "a key") else {
                continue;
            };
            if let Some(first) = seen.insert(name, key) {
                self.error(key, format!("the key `{name}` is repeated"))
                    .label("given again here")
                    .other(first, "first given here")
                    .help("keep one of them");
            } else if name != "<<" {
                entries.push(Entry { name, key, value });
            } else if let Value::List(maps) = &value.value {
                merged.extend(
                    maps.iter()
                        .filter_map(|map| self.entries(map, what))
                        .flatten(),
                );
            } else {
                merged.extend(self.entries(value, what)?);
            }
        }
        merged.retain(|entry| seen.insert(entry.name, entry.key).is_none());
        entries.append(&mut merged);
        Some(entries)
    }

    /// The entries under an optional key.
    pub fn entries_of(&mut self, fields: &Fields<'a>, name: &str) -> Vec<Entry<'a>> {
        let node = fields
            .get(name)
            .filter(|node| !matches!(node.value, Value::Null));
        node.and_then(|node| self.entries(node, &format!("`{name}`")))
            .unwrap_or_default()
    }

    pub fn fields(
        &mut self,
        node: &'a Node,
        what: &'static str,
        keys: &[impl AsRef<str>],
    ) -> Option<Fields<'a>> {
        let entries = self.entries(node, what)?;
        let mut advice = Vec::new();
        let keys = keys.iter().map(AsRef::as_ref);
        let is_unknown = |entry: &&Entry| keys.clone().all(|key| key != entry.name);
        for entry in entries.iter().filter(is_unknown) {
            let help = suggest(entry.name, keys.clone());
            self.error(entry.key, format!("unknown key `{}` in {what}", entry.name))
                .help(&help);
            advice.push(help);
        }
        Some(Fields {
            node,
            what,
            entries,
            advice,
        })
    }

    /// Fails if the file's `format` is newer than ours, before any new key is reported as unknown.
    pub fn check_format(&mut self, newest: u32) -> Result<(), Error> {
        if let Some(node) = self.document.root.get("format") {
            match self.integer(node, "the format's version") {
                Some(format) if format > newest.into() => {
                    let cause = format!(
                        "the file has format {format}, and this Bowyer reads up to {newest}"
                    );
                    self.error(node, cause).help("use a newer Bowyer");
                }
                Some(..1) => _ = self.error(node, "formats are counted from 1"),
                _ => {}
            }
        }
        self.check()
    }

    pub fn required(&mut self, fields: &Fields<'a>, name: &str, example: &str) -> Option<&'a Node> {
        let node = fields.get(name);
        if node.is_none() && !fields.advice.contains(&suggest(name, [name])) {
            self.error(
                fields.node,
                format!("{} needs the key `{name}`", fields.what),
            )
            .help(format!("add it, as in `{name}: {example}`"));
        }
        node
    }

    pub fn list(&mut self, node: &'a Node, what: &str) -> Option<&'a [Node]> {
        match &node.value {
            Value::List(items) => Some(items),
            _ => self.expected(node, format_args!("a list of {what}, in brackets")),
        }
    }

    pub fn text(&mut self, node: &'a Node, what: &str) -> Option<&'a str> {
        match &node.value {
            Value::Text(text) => Some(text),
            _ => self.expected(node, what),
        }
    }

    /// The name of a tile or an instruction set.
    pub fn name(&mut self, node: &'a Node) -> Option<&'a str> {
        let name = self.text(node, "a name")?;
        // XML has no way to write the last two.
        let is_unfit = |c: char| {
            c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
        };
        if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(is_unfit) {
            self.error(
                node,
                format!("a name is one line of 1 to {MAX_NAME_BYTES} bytes"),
            );
            return None;
        }
        Some(name)
    }

    /// Checks a key that will appear in listings and generated code.
    pub fn identifier(&mut self, entry: Entry<'a>) -> Option<&'a str> {
        if !is_identifier(entry.name) {
            self.error(
                entry.key,
                format!("`{}` cannot be used as a name", entry.name),
            )
            .help(format!(
                "use a letter, then letters, digits and `_`, {MAX_NAME_BYTES} at most"
            ));
            return None;
        }
        Some(entry.name)
    }

    pub fn flag(&mut self, fields: &Fields<'a>, name: &str, default: bool) -> bool {
        match fields.get(name) {
            None => default,
            Some(Node {
                value: Value::Flag(flag),
                ..
            }) => *flag,
            Some(node) => self.expected(node, "`true` or `false`").unwrap_or(default),
        }
    }

    pub fn integer(&mut self, node: &Node, what: &str) -> Option<i128> {
        match node.value {
            Value::Integer(integer) => Some(integer),
            _ => self.expected(node, format_args!("a whole number for {what}")),
        }
    }

    pub fn number<T>(&mut self, node: &Node, what: &str, range: RangeInclusive<T>) -> Option<T>
    where
        T: TryFrom<i128> + PartialOrd + Display,
    {
        let integer = self.integer(node, what)?;
        self.within(node, what, integer, T::try_from(integer).ok(), range)
    }

    /// A number that may have a fraction.
    pub fn real(&mut self, node: &Node, what: &str, range: RangeInclusive<f64>) -> Option<f64> {
        let real = match node.value {
            Value::Integer(integer) => integer as f64,
            Value::Real(real) => real,
            _ => return self.expected(node, format_args!("a number for {what}")),
        };
        self.within(node, what, real, Some(real), range)
    }

    fn within<T: PartialOrd + Display>(
        &mut self,
        node: &Node,
        what: &str,
        written: impl Display,
        number: Option<T>,
        range: RangeInclusive<T>,
    ) -> Option<T> {
        let number = number.filter(|number| range.contains(number));
        if number.is_none() {
            self.error(node, format!("{what} cannot be {written}"))
                .label("out of range")
                .help(format!(
                    "use a number from {} to {}",
                    range.start(),
                    range.end()
                ));
        }
        number
    }

    /// The index of the name that a node gives, in any letter case.
    pub fn choice<'n>(
        &mut self,
        node: &'a Node,
        what: &str,
        names: impl Iterator<Item = &'n str> + Clone,
    ) -> Option<u16> {
        let name = self.text(node, &format!("the name of some {what}"))?;
        let index = names
            .clone()
            .position(|known| known.eq_ignore_ascii_case(name));
        if index.is_none() {
            self.error(node, format!("unknown {what} `{name}`"))
                .help(suggest(name, names));
        }
        index.map(|index| index as u16)
    }
}

/// Where part of a scalar's text lies in the source from that scalar on. Folding and indentation
/// change only white space, so the other characters are paired off.
fn find_part(source: &str, text: &str, part: Range<usize>) -> Option<Range<usize>> {
    let opening = match source.chars().next()? {
        '"' | '\'' => 1,
        '|' | '>' => source.find('\n')?,
        _ => 0,
    };
    let visible = |it: &(usize, char)| !it.1.is_whitespace();
    let mut written = source
        .char_indices()
        .filter(|it| it.0 >= opening)
        .filter(visible);
    let (mut start, mut end) = (None, opening);
    for (at, letter) in text
        .char_indices()
        .filter(visible)
        .take_while(|it| it.0 < part.end)
    {
        let (place, _) = written.next().filter(|it| it.1 == letter)?;
        start = start.or((at >= part.start).then_some(place));
        end = place + letter.len_utf8();
    }
    Some(start.unwrap_or(end)..end)
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.len() <= MAX_NAME_BYTES
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
