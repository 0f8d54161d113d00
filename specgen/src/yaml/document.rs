//! YAML text as a tree whose nodes can be found again in the text. Only this module knows serde_yaml.

use super::nesting::too_deep;
use crate::error::{Error, Report};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

const MAX_FILE_BYTES: usize = 2 << 20;
/// Counted with aliases expanded, as is the total size of the strings.
const MAX_NODES: usize = 300_000;
/// The YAML scanner takes time quadratic in the depth of brackets.
const MAX_BRACKETS: usize = 64;

pub struct Document {
    /// The file's name, for messages.
    pub path: String,
    pub text: String,
    pub root: Node,
    line_starts: Vec<usize>,
    /// The offsets of the strings that lie in the text just as they read, in order.
    offsets: Vec<(NodeId, usize)>,
}

pub struct Node {
    pub id: NodeId,
    pub value: Value,
}

impl Node {
    /// The value of a key that is written in this mapping itself.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let Value::Map(pairs) = &self.value else {
            return None;
        };
        let is_key = |node: &Node| matches!(&node.value, Value::Text(text) if text == key);
        pairs
            .iter()
            .find(|pair| is_key(&pair.0))
            .map(|pair| &pair.1)
    }
}

/// A node's number in order of appearance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(usize);

pub enum Value {
    Null,
    Flag(bool),
    Integer(i128),
    Real(f64),
    Text(String),
    List(Vec<Node>),
    /// In order, with any repeated keys.
    Map(Vec<(Node, Node)>),
}

/// A file's text, in UTF-8 or, after a byte-order mark, UTF-16.
pub fn read_text(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(std::io::Error::other(
            "it is larger than the limit of 2 MiB",
        ));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Document {
    pub fn parse(path: &str, text: &str) -> Result<Document, Error> {
        let text = text.trim_start_matches('\u{feff}');
        let fail = |at: usize, message: String, help: Option<&str>| {
            let report = Report {
                message,
                span: token_at(text, at),
                help: help.map(String::from),
                ..Report::default()
            };
            Error::in_file(path, text, [report])
        };
        if let Some(at) = too_deep(text, MAX_BRACKETS) {
            return Err(fail(
                at,
                format!("brackets nest more than {MAX_BRACKETS} deep"),
                None,
            ));
        }
        let (root, offsets) = build(text, None).map_err(|error| {
            let at =
                text.floor_char_boundary(error.location().map_or(0, |location| location.index()));
            let line = text[..at].rsplit('\n').next().unwrap_or_default();
            let tabbed = line.contains('\t') || text[at..].starts_with('\t');
            let help = if text[at..].starts_with('@') {
                Some("put quotes round text that starts with `@`")
            } else if tabbed {
                Some("YAML is indented with spaces, not tabs")
            } else {
                let has_odd_space = text.contains('\u{a0}');
                has_odd_space.then_some("a no-break space in this file counts as a letter")
            };
            fail(
                at,
                format!("cannot read this as YAML: {}", cause(&error)),
                help,
            )
        })?;
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        Ok(Document {
            path: path.into(),
            text: text.into(),
            root,
            line_starts,
            offsets,
        })
    }

    /// Where a node's first token lies. serde_yaml gives a position only with an error, so this
    /// reads the text again and fails on purpose at the node.
    pub fn span(&self, id: NodeId) -> Range<usize> {
        let location = build(&self.text, Some(id))
            .err()
            .and_then(|error| error.location());
        token_at(&self.text, location.map_or(0, |location| location.index()))
    }

    /// The line of the first string in a node, as `file:line`. Leaving out the folder makes
    /// generated code the same wherever it is made.
    pub fn origin(&self, id: NodeId) -> String {
        let first = self
            .offsets
            .get(self.offsets.partition_point(|&(other, _)| other < id));
        let offset = first.map_or(0, |&(_, offset)| offset);
        let line = self.line_starts.partition_point(|&start| start <= offset) + 1;
        format!(
            "{}:{line}",
            Path::new(&self.path)
                .file_name()
                .unwrap_or_default()
                .display()
        )
    }
}

/// The message without the key path before it, which can be long, or the position after it.
fn cause(error: &serde_yaml::Error) -> String {
    let message = error.to_string();
    let message = message.split(" at line ").next().unwrap_or_default();
    message.rsplit(": ").next().unwrap_or_default().into()
}

/// The scalar, or the rest of the line of the bracketed collection, that starts at `at`.
fn token_at(text: &str, at: usize) -> Range<usize> {
    let start = text.floor_char_boundary(at.min(text.trim_end().len()));
    let line = text[start..].lines().next().unwrap_or_default();
    let line = line.split(" #").next().unwrap_or_default();
    let closer = match line.chars().next() {
        Some('[') => line.find(']').map(|end| end + 1),
        Some('{') => line.rfind('}').map(|end| end + 1),
        Some(quote @ ('"' | '\'')) => line[1..].find(quote).map(|end| end + 2),
        _ => line.find([',', ']', '}', ':']),
    };
    start..start + line[..closer.unwrap_or(line.len())].trim_end().len()
}

fn build(
    text: &str,
    fail_at: Option<NodeId>,
) -> Result<(Node, Vec<(NodeId, usize)>), serde_yaml::Error> {
    let mut builder = Builder {
        start: text.as_ptr().addr(),
        offsets: Vec::new(),
        nodes: 0,
        bytes: 0,
        fail_at,
    };
    let root = builder.deserialize(serde_yaml::Deserializer::from_str(text))?;
    Ok((root, builder.offsets))
}

struct Builder {
    /// The address of the text.
    start: usize,
    offsets: Vec<(NodeId, usize)>,
    nodes: usize,
    bytes: usize,
    fail_at: Option<NodeId>,
}

impl Builder {
    fn next_id<E: de::Error>(&mut self) -> Result<NodeId, E> {
        let id = NodeId(self.nodes);
        self.nodes += 1;
        if self.fail_at == Some(id) || self.nodes > MAX_NODES || self.bytes > 2 * MAX_FILE_BYTES {
            return Err(E::custom(format_args!(
                "with its aliases expanded, it passes the limit of {MAX_NODES} values or 4 MiB"
            )));
        }
        Ok(id)
    }

    fn leaf<E: de::Error>(&mut self, value: Value) -> Result<Node, E> {
        Ok(Node {
            id: self.next_id()?,
            value,
        })
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value without a tag")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        self.leaf(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.leaf(Value::Null)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Node, E> {
        self.leaf(Value::Flag(flag))
    }

    fn visit_i64<E: de::Error>(self, integer: i64) -> Result<Node, E> {
        self.visit_i128(integer.into())
    }

    fn visit_u64<E: de::Error>(self, integer: u64) -> Result<Node, E> {
        self.visit_i128(integer.into())
    }

    fn visit_u128<E: de::Error>(self, integer: u128) -> Result<Node, E> {
        self.visit_i128(integer.try_into().unwrap_or(i128::MAX))
    }

    fn visit_i128<E: de::Error>(self, integer: i128) -> Result<Node, E> {
        self.leaf(Value::Integer(integer))
    }

    fn visit_f64<E: de::Error>(self, real: f64) -> Result<Node, E> {
        self.leaf(Value::Real(real))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        self.bytes += text.len();
        self.leaf(Value::Text(text.into()))
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Node, E> {
        let node = self.visit_str(text)?;
        self.offsets
            .push((node.id, text.as_ptr().addr() - self.start));
        Ok(node)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let id = self.next_id()?;
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(&mut *self)? {
            items.push(item);
        }
        Ok(Node {
            id,
            value: Value::List(items),
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let id = self.next_id()?;
        let mut entries = Vec::new();
        while let Some(key) = map.next_key_seed(&mut *self)? {
            entries.push((key, map.next_value_seed(&mut *self)?));
        }
        Ok(Node {
            id,
            value: Value::Map(entries),
        })
    }
}

/// Any text as a YAML scalar on one line, which reads the same inside brackets and outside.
pub fn scalar(text: &str) -> String {
    let is_plain =
        |c: char| c.is_ascii_graphic() && !",[]{}".contains(c) || c.is_alphanumeric() || c == ' ';
    if text.chars().all(is_plain) {
        let quoted = serde_yaml::to_string(text).expect("any string is valid YAML");
        return quoted.trim_end().into();
    }
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if is_plain(c) || c.is_ascii_graphic() => c.into(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
