//! Covers several nodes of a block with one operation that has several results.
//!
//! Every node has its own cover by now. An operation's *parts* are its action and its results, and
//! each has patterns over the same variables. Where all parts match with equal variables, one of
//! their nodes becomes the *host*: the operation issues in its place, and defines the others too.

use super::cover::dag::Dag;
use super::cover::matching::Match;
use super::grammar::rules::{TypedJoint, TypedRule};
use bowyer_machine::lir::{Alternative, Operand, Value};
use bowyer_model::{
    Effect, JointRule, OperandKind, Operation, Operator, Production, RuleOperand, Storage, Symbol,
    Target,
};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// How many nodes that fit a part are tried with one match of the first part.
const MOST_PARTNERS: usize = 4;

/// By operand.
type Bindings = SmallVec<[Option<Operand>; 4]>;

/// The values that a host defines, in the order of its meaning's results.
pub type Results = SmallVec<[Value; 2]>;

#[derive(Clone)]
struct PartMatch {
    node: Value,
    bindings: Bindings,
    saved: i64,
}

pub struct Joiner<'a> {
    pub dag: &'a mut Dag,
    pub target: &'a Target,
    pub needed: EntitySet<Value>,
    /// The nodes that stay even if no operation reads them.
    pub is_kept: &'a dyn Fn(Value) -> bool,
    /// Whether a block's closing branch may be what defines the node.
    pub may_end_block: &'a dyn Fn(Value) -> bool,
    pub users: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    /// For each node that has been joined, its host.
    pub hosts: SecondaryMap<Value, Option<Value>>,
    pub results: FxHashMap<Value, Results>,
}

impl Joiner<'_> {
    pub fn find_users(&mut self) {
        for node in Vec::from_iter(self.needed.iter()) {
            self.note_reads(node);
        }
    }

    fn note_reads(&mut self, node: Value) {
        let covers = self.dag.nodes[node].covers.iter().take(1);
        for input in covers.flat_map(Alternative::values) {
            self.users[input].push(node);
        }
    }

    /// `span` holds the block's nodes.
    pub fn join_block(&mut self, span: Range<usize>, rules: &[TypedJoint]) {
        self.dag.block_start = span.start;
        let nodes = span.map(Value::new).filter(|&it| self.needed.contains(it));
        let nodes: Vec<_> = nodes
            .filter(|&it| self.dag.nodes[it].shape.is_some())
            .collect();
        for joint in rules {
            let matches_of = |part: &[TypedRule]| {
                Vec::from_iter(nodes.iter().flat_map(|&it| self.matches(part, it)))
            };
            let firsts = matches_of(&joint.parts[0]);
            if firsts.is_empty() {
                continue;
            }
            let others = joint.parts[1..]
                .iter()
                .map(|part| Partners::new(matches_of(part)));
            let others: Vec<_> = others.collect();
            for first in firsts {
                let _ = self.extend(joint.rule, &others, &mut smallvec![first]);
            }
        }
    }

    fn matches(&self, part: &[TypedRule], node: Value) -> Vec<PartMatch> {
        let mut found = Vec::new();
        let data = &self.dag.nodes[node];
        let forms = [node]
            .into_iter()
            .chain(data.equivalents.iter().map(|it| it.0));
        for shape in forms.filter_map(|it| self.dag.nodes[it].shape.as_ref()) {
            for rule in part
                .iter()
                .filter(|it| it.pattern[0].data_type == shape.data_type)
            {
                let is_root = |it: Operator| rule.pattern[0].symbol == Symbol::Operator(it);
                for shape in shape.commutations().filter(|it| is_root(it.operator)) {
                    let described = |it: Match| PartMatch {
                        node,
                        bindings: bindings_of(rule, &it),
                        saved: it.saved,
                    };
                    found.extend(self.dag.matches(rule, &shape).into_iter().map(described));
                }
            }
        }
        found
    }

    /// Finds matches for the remaining parts, and joins the first set that can be joined.
    fn extend(
        &mut self,
        rule: &JointRule,
        others: &[Partners],
        chosen: &mut SmallVec<[PartMatch; 3]>,
    ) -> Option<()> {
        let (latest, earlier) = chosen.split_last()?;
        if self.hosts[latest.node].is_some() || earlier.iter().any(|it| it.node == latest.node) {
            return None;
        }
        let bindings = merged(chosen)?;
        let Some((partners, others)) = others.split_first() else {
            return self.join(rule, chosen, &bindings);
        };
        let is_free = |it: &&PartMatch| self.hosts[it.node].is_none();
        let fitting = partners
            .fitting(&bindings)
            .filter(is_free)
            .take(MOST_PARTNERS);
        Vec::from_iter(fitting).into_iter().find_map(|partner| {
            chosen.push(partner.clone());
            let outcome = self.extend(rule, others, chosen);
            chosen.pop();
            outcome
        })
    }

    fn join(&mut self, rule: &JointRule, parts: &[PartMatch], bindings: &Bindings) -> Option<()> {
        let operation = self.target.isa.operation(rule.opcode);
        let is_unaligned = |it: &Operation| it.meaning.access().is_some_and(|it| it.is_unaligned);
        let replaced = self.dag.nodes[parts[0].node].covers.first();
        if replaced.is_some_and(|it| is_unaligned(self.target.isa.operation(it.opcode)))
            != is_unaligned(operation)
        {
            return None;
        }
        let operand = |(kind, bound): (&OperandKind, &Option<Operand>)| match (kind, *bound) {
            (OperandKind::Label, _) => Some(Operand::Target),
            (OperandKind::State(_), None | Some(Operand::Immediate(_))) => None,
            // Writing any other value to a predicate would change it.
            (&OperandKind::State(id), Some(Operand::Value(value)))
                if self.target.isa.state(id).is_predicate =>
            {
                let range = &self.dag.nodes[value].range;
                bound.filter(|_| *range.start() >= 0 && *range.end() <= 1)
            }
            (_, bound) => bound.or(Some(Operand::Immediate(0))),
        };
        let operands = operation.operands.iter().zip(bindings).map(operand);
        let cover = Alternative {
            opcode: rule.opcode,
            data_type: rule.data_type,
            operands: operands.collect::<Option<_>>()?,
        };
        let nodes: Results = parts.iter().map(|it| it.node).collect();
        let group = Group {
            leaving: self.leaving(&nodes, &cover),
            nodes,
            cover,
        };
        let mut results: Results = smallvec![group.nodes[0]; operation.meaning.results.len()];
        for (part, &node) in rule.parts.iter().zip(&group.nodes) {
            part.result
                .inspect(|&index| results[usize::from(index)] = node);
        }
        let apart: i64 = parts
            .iter()
            .map(|it| self.dag.nodes[it.node].cost + it.saved)
            .sum();
        let pays = i64::from(rule.cost) <= apart
            && group.cover.can_fit_bundle(self.target)
            && self.suits_readers(operation, &group, &results);
        // An action keeps its place among the others.
        let may_host = if operation.effect() == Effect::Pure {
            parts.len()
        } else {
            1
        };
        let mut hosts = group.nodes[..may_host].iter().copied().filter(|_| pays);
        let host = hosts.find(|&host| self.can_host(operation, &group, host))?;
        for &node in &group.nodes {
            self.dag.nodes[node].covers.clear();
            self.hosts[node] = Some(host);
        }
        for &node in &group.leaving[parts.len()..] {
            self.needed.remove(node);
        }
        for input in group.cover.values() {
            if self.needed.insert(input) {
                self.note_reads(input);
            }
        }
        self.dag.nodes[host].covers.push(group.cover);
        self.note_reads(host);
        self.results.insert(host, results);
        Some(())
    }

    /// The nodes whose covers go: those of the parts, and those that only they read.
    fn leaving(&self, parts: &[Value], cover: &Alternative) -> Vec<Value> {
        let (mut leaving, mut visited) = (parts.to_vec(), 0);
        while let Some(&node) = leaving.get(visited) {
            visited += 1;
            for input in self.dag.nodes[node]
                .covers
                .iter()
                .take(1)
                .flat_map(Alternative::values)
            {
                let stays = (self.is_kept)(input)
                    || self.hosts[input].is_some()
                    || cover.values().any(|it| it == input)
                    || self.users[input].iter().any(|it| !leaving.contains(it));
                leaving.extend((!stays && !leaving.contains(&input)).then_some(input));
            }
        }
        leaving
    }

    /// The operations that would still read a value.
    fn readers<'g>(
        &'g self,
        group: &'g Group,
        value: Value,
    ) -> impl Iterator<Item = (Value, &'g Alternative)> {
        let users = self.users[value]
            .iter()
            .filter(|it| !group.leaving.contains(it));
        users.filter_map(move |&user| {
            let cover = self.dag.nodes[user].covers.first();
            Some((user, cover.filter(|it| it.values().any(|it| it == value))?))
        })
    }

    /// A destination is worth having only if its readers can take it where it lands. One beside an
    /// action stays there round a loop, so the same goes for the operand that it replaces.
    fn suits_readers(&self, operation: &Operation, group: &Group, results: &[Value]) -> bool {
        let isa = &self.target.isa;
        let can_take = |storage: Storage, value: Value, reader: &Alternative| {
            let other = isa.operation(reader.opcode);
            let mut operands = other.operands.iter().zip(&reader.operands);
            match storage {
                Storage::Result => true,
                Storage::File => other
                    .unit_types
                    .iter()
                    .any(|it| operation.unit_types.contains(it)),
                Storage::State(id) => {
                    operands.any(|it| it == (&OperandKind::State(id), &Operand::Value(value)))
                }
            }
        };
        let mut assignments = operation.meaning.results.iter().zip(results);
        if group.nodes.len() == 1 && operation.effect() == Effect::Pure {
            let (storage, value) = (operation.meaning.results[0].storage, results[0]);
            let mut readers = self.readers(group, value).peekable();
            return readers.peek().is_some() && readers.all(|it| can_take(storage, value, it.1));
        }
        let all_take = |storage, value| {
            self.readers(group, value)
                .all(|it| can_take(storage, value, it.1))
        };
        operation.effect() == Effect::Pure
            || assignments.all(|(assignment, &value)| {
                let is_stepped = !operation.meaning.reads_response(assignment.value);
                let stepped = self.dag.nodes[value]
                    .shape
                    .iter()
                    .flat_map(|it| it.inputs.first());
                let mut stepped = stepped.filter(|_| is_stepped);
                all_take(assignment.storage, value)
                && stepped.all(
                    |it| !matches!(*it, Operand::Value(it) if !all_take(assignment.storage, it)),
                )
            })
    }

    /// Whether the operands exist before the host's place, and the results are read only after it.
    fn can_host(&self, operation: &Operation, group: &Group, host: Value) -> bool {
        let (first, last) = (
            *group.nodes.iter().min().unwrap_or(&host),
            *group.nodes.iter().max().unwrap_or(&host),
        );
        // What a node that is not yet needed reads is not among the users, so it must precede every part.
        let is_ready = |input: Value| match self.needed.contains(input) {
            true => self.hosts[input].unwrap_or(input) < host && !group.nodes.contains(&input),
            false => input < first && self.reads_nothing_moved(input),
        };
        let is_branch = operation.effect() == Effect::Branch;
        let is_read_later = |&node: &Value| {
            let mut readers = self.readers(group, node);
            match is_branch && node != host {
                true => readers.next().is_none() && (self.may_end_block)(node),
                false => readers.all(|(reader, _)| reader > host),
            }
        };
        let prints = |node: usize| {
            let mut covers = self.dag.nodes[Value::new(node)].covers.iter();
            covers.any(|it| self.target.isa.operation(it.opcode).effect() == Effect::Print)
        };
        let moves_fault = operation.divides() && (first.index()..last.index()).any(prints);
        group.cover.values().all(is_ready) && group.nodes.iter().all(is_read_later) && !moves_fault
    }

    /// Whether the cover of a node that was not needed reads only values that are where they were.
    fn reads_nothing_moved(&self, node: Value) -> bool {
        let mut inputs = self.dag.nodes[node]
            .covers
            .iter()
            .take(1)
            .flat_map(Alternative::values);
        self.dag.nodes[node].is_covered()
            && inputs.all(|it| self.needed.contains(it) && self.hosts[it].is_none())
    }
}

/// Nodes that one operation might cover.
struct Group {
    /// By part.
    nodes: Results,
    leaving: Vec<Value>,
    cover: Alternative,
}

/// The matches of one part in a block, by the values that they bind.
struct Partners {
    all: Vec<PartMatch>,
    by_value: FxHashMap<(usize, Value), Vec<usize>>,
}

impl Partners {
    fn new(all: Vec<PartMatch>) -> Self {
        let mut by_value = FxHashMap::<_, Vec<_>>::default();
        for (index, found) in all.iter().enumerate() {
            bound_values(&found.bindings)
                .for_each(|key| by_value.entry(key).or_default().push(index));
        }
        Partners { all, by_value }
    }

    /// Those that agree with the bindings, and have a value in common with them.
    fn fitting<'a>(&'a self, bindings: &Bindings) -> impl Iterator<Item = &'a PartMatch> + use<'a> {
        let sharing = bound_values(bindings).filter_map(|key| self.by_value.get(&key));
        let (fewest, bindings) = (sharing.min_by_key(|it| it.len()), bindings.clone());
        let candidates = fewest.into_iter().flatten().map(|&index| &self.all[index]);
        candidates.filter(move |it| agree(&it.bindings, &bindings))
    }
}

/// A pattern may leave out an operand, such as an offset, which must then be 0 in the other parts too.
fn bindings_of(rule: &TypedRule, found: &Match) -> Bindings {
    let Production::Instruction { operands, .. } = &rule.rule.production else {
        unreachable!("a part is no rewrite");
    };
    let bound = |(operand, &bound): (&RuleOperand, &Option<Operand>)| match operand {
        RuleOperand::Zero => Some(Operand::Immediate(0)),
        _ => bound,
    };
    operands.iter().zip(found.bindings()).map(bound).collect()
}

fn bound_values(bindings: &Bindings) -> impl Iterator<Item = (usize, Value)> {
    bindings
        .iter()
        .enumerate()
        .filter_map(|(index, bound)| match bound {
            Some(Operand::Value(value)) => Some((index, *value)),
            _ => None,
        })
}

fn agree(a: &Bindings, b: &Bindings) -> bool {
    a.iter()
        .zip(b)
        .all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
}

fn merged(matches: &[PartMatch]) -> Option<Bindings> {
    matches[1..]
        .iter()
        .try_fold(matches[0].bindings.clone(), |all, next| {
            let either = all.iter().zip(&next.bindings).map(|(a, b)| a.or(*b));
            agree(&all, &next.bindings).then(|| either.collect())
        })
}
