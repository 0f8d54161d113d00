//! A tile's reference manual, as one HTML page that needs no script and no other file.
//!
//! What holds for every tile is written in the `.html` files here. The rest is read from the target.

mod calls;
mod encoding;
pub mod html;
mod machine;
mod operations;

use super::svg::escaped;
use bowyer_model::Target;

type Section = fn(&Target) -> String;

/// Each section's anchor, heading and content.
const SECTIONS: [(&str, &str, Section); 7] = [
    ("units", "Units and links", machine::units),
    ("storage", "Registers and memory", machine::storage),
    ("timing", "Timing and faults", machine::timing),
    ("notation", "Notation", |_| {
        include_str!("notation.html").into()
    }),
    ("operations", "Operations", operations::section),
    ("encoding", "Encoding", encoding::section),
    ("calls", "Calling convention", calls::section),
];

pub fn page(target: &Target) -> String {
    let (name, isa) = (escaped(&target.name), html::code(&target.isa.name));
    let (mut contents, mut sections) = (String::new(), String::new());
    for (anchor, heading, section) in SECTIONS {
        contents += &html::link(anchor, heading);
        let content = section(target);
        sections +=
            &format!("<section id=\"{anchor}\">\n<h2>{heading}</h2>\n{content}</section>\n");
    }
    let main = format!(
        "<h1>{name}</h1>
<p>This is the reference manual of a VLIW processor with an exposed datapath and the instruction set {isa}.
In each cycle it issues one <em>bundle</em>, in which each unit may start an operation. Nothing is forwarded or
interlocked: each instruction names the registers and wires that its operands come from.</p>
{sections}"
    );
    html::document(&format!("{name}: reference manual"), &contents, &main)
}
