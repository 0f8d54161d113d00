//! Reads an occupancy, which both an operation and a unit may give.

use super::format::LATENCY;
use crate::yaml::{Node, Reader, Value};
use bowyer_model::{Effect, Operation, UNPIPELINED};

/// `latency` is that of the operation there, if it is known.
pub fn occupancy(
    reader: &mut Reader,
    node: &Node,
    operation: &Operation,
    latency: Option<u16>,
) -> Option<u16> {
    let cycles = match &node.value {
        Value::Text(text) if text.eq_ignore_ascii_case("all") => UNPIPELINED,
        _ => reader.number(node, "an occupancy, unless it is `all`", LATENCY)?,
    };
    let name = &operation.name;
    if cycles > 1 && matches!(operation.effect(), Effect::Branch | Effect::Print) {
        reader
            .error(
                node,
                format!("`{name}` cannot occupy its unit for more than a cycle"),
            )
            .help("only a computation, a load or a store can");
    } else if let Some(latency) = latency.filter(|&it| it < cycles && cycles != UNPIPELINED) {
        reader
            .error(
                node,
                format!("`{name}` cannot occupy its unit for longer than its latency"),
            )
            .help(format!(
                "its latency is {latency}: raise that, or write `all`"
            ));
    }
    Some(cycles)
}
