//! Notes what has been done to a loop, or why not, for `--explain`.

use crate::analysis::induction::Induction;
use bowyer_ir::{Block, Function, Remark};

const REFUSAL: &str = "It is not vectorised: ";

pub fn remark(function: &mut Function, induction: &Induction, text: &str) {
    let location = function.blocks[induction.latches[0]].location;
    add(
        function,
        Remark {
            location,
            text: text.into(),
        },
    );
}

/// Whatever is done to a loop outdates a refusal.
pub fn add(function: &mut Function, remark: Remark) {
    function.remarks.retain(|it| {
        it.location != remark.location || !it.text.starts_with(REFUSAL) && *it != remark
    });
    function.remarks.push(remark);
}

/// Only the first cause is kept, since it is nearest to the source. An empty one says nothing.
pub fn refuse(function: &mut Function, induction: &Induction, cause: &str) {
    let location = function.blocks[induction.latches[0]].location;
    let is_settled = |it: &Remark| {
        it.location == location && (it.text.contains("vectorised") || it.text.contains("at once"))
    };
    if !cause.is_empty() && !function.remarks.iter().any(is_settled) {
        function.remarks.push(Remark {
            location,
            text: format!("{REFUSAL}{cause}."),
        });
    }
}

/// The blocks are the loops' latches, and `done` is a word such as "fused".
pub fn remark_on_both(function: &mut Function, latches: [Block; 2], done: &str) {
    let [first, second] = latches.map(|it| function.blocks[it].location);
    for (location, other) in [(first, second), (second, first)] {
        let text = match other.line {
            0 => format!("It is {done} with a loop of the library."),
            line => format!("It is {done} with the loop at line {line}."),
        };
        function.remarks.push(Remark { location, text });
    }
}
