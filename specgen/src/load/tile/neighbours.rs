//! Reads neighbours: a list, or a rule with its exceptions.

use crate::links::LinkRule;
use crate::load::format::{self, MAX_UNITS};
use crate::yaml::{Fields, Node, Reader, Value, keys};
use bowyer_model::{Isa, UnitId, UnitTypeId};
use std::collections::BTreeSet;
use std::sync::LazyLock;

static KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::Links>);

#[derive(Clone, Default)]
pub struct Neighbours {
    rule: Option<LinkRule>,
    also: BTreeSet<UnitId>,
    except: BTreeSet<UnitId>,
}

/// The tile's units, as far as their types are known.
pub struct KnownUnits<'a> {
    pub isa: Option<&'a Isa>,
    pub types: &'a [Option<UnitTypeId>],
}

impl Neighbours {
    /// `shared` is the tile's own `neighbours` key, if it has one. It holds `None` if that is invalid.
    pub fn read<'a>(
        reader: &mut Reader<'a>,
        node: &'a Node,
        known: &KnownUnits,
        shared: Option<&Option<Neighbours>>,
    ) -> Option<Neighbours> {
        let fields = match node.value {
            Value::Text(_) => Fields::only(node, "`neighbours`", "rule"),
            Value::Map(_) => reader.fields(node, "`neighbours`", &KEYS)?,
            _ => {
                let also = known.results(reader, node);
                return Some(Neighbours {
                    also,
                    ..Neighbours::default()
                });
            }
        };
        let [also, except] = ["also", "except"].map(|key| {
            fields
                .get(key)
                .map(|list| known.results(reader, list))
                .unwrap_or_default()
        });
        if let Some(both) = also.intersection(&except).next() {
            reader
                .error(
                    node,
                    format!("unit {both} is under both `also` and `except`"),
                )
                .help("keep it in one of them");
        }
        let mut neighbours = match (fields.get("rule").or(fields.get("radius")), shared) {
            (Some(_), _) => Neighbours {
                rule: Some(rule(reader, &fields)?),
                ..Neighbours::default()
            },
            (None, Some(shared)) => shared.clone()?,
            (None, None) => return reader.required(&fields, "rule", "thesis").and(None),
        };
        neighbours.except.retain(|unit| !also.contains(unit));
        neighbours.except.extend(except);
        neighbours.also.extend(also);
        Some(neighbours)
    }

    /// What one unit reads, in rising order.
    pub fn of(&self, isa: &Isa, types: &[UnitTypeId], unit: usize) -> Vec<UnitId> {
        let mut read = self.also.clone();
        read.extend(
            self.rule
                .iter()
                .flat_map(|rule| rule.neighbours(isa, types, unit)),
        );
        read.difference(&self.except).copied().collect()
    }
}

fn rule<'a>(reader: &mut Reader<'a>, fields: &Fields<'a>) -> Option<LinkRule> {
    let given = fields.get("radius");
    let radius = given.map_or(Some(1), |node| {
        reader.number(node, "a radius", 0..=MAX_UNITS)
    });
    let index = fields.get("rule").map_or(Some(0), |node| {
        reader.choice(node, "rule for neighbours", LinkRule::NAMES.into_iter())
    });
    let rule = LinkRule::named(LinkRule::NAMES[usize::from(index?)], radius?)?;
    if let (LinkRule::All, Some(node)) = (rule, given) {
        reader
            .error(node, "the rule `all` has no radius")
            .help("remove one of the two");
    }
    Some(rule)
}

impl KnownUnits<'_> {
    /// The units that a list names, each of which must have a result register.
    fn results<'a>(&self, reader: &mut Reader<'a>, list: &'a Node) -> BTreeSet<UnitId> {
        let nodes = reader.list(list, "unit numbers").unwrap_or_default();
        nodes
            .iter()
            .filter_map(|node| self.result(reader, node))
            .collect()
    }

    fn result(&self, reader: &mut Reader, node: &Node) -> Option<UnitId> {
        let number = reader.integer(node, "a neighbour")?;
        let Some(&index) = usize::try_from(number)
            .ok()
            .and_then(|it| self.types.get(it))
        else {
            let last = self.types.len().saturating_sub(1);
            reader
                .error(node, format!("the neighbour {number} does not exist"))
                .label("no such unit")
                .help(format!("this tile's units are numbered from 0 to {last}"));
            return None;
        };
        let other = self.isa?.unit_type(index?);
        if !other.has_result {
            reader
                .error(
                    node,
                    format!(
                        "unit {number} ({}) has no result register to read",
                        other.name
                    ),
                )
                .help("remove it from the list; units are numbered from 0");
        }
        Some(number as UnitId)
    }
}
