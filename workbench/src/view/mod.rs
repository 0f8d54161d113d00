//! One self-contained web page that shows a schedule on its tile.
//!
//! The page is the files of `page/` around one piece of JSON. Whatever a user wrote goes only into
//! that, and the scripts put it into the document only as text.

mod call_tree;
mod data;
mod output;
mod recording;
mod sources;

pub use recording::{Refusal, Run};

use bowyer_runtime::{Program, Source};

const STYLES: &[&str] = &[
    include_str!("page/frame.css"),
    include_str!("page/grid.css"),
    include_str!("page/side.css"),
];

/// They share one scope, in this order.
const SCRIPTS: &[&str] = &[
    include_str!("page/dom.js"),
    include_str!("page/program.js"),
    include_str!("page/regions.js"),
    include_str!("page/routes.js"),
    include_str!("page/recording.js"),
    include_str!("page/layout.js"),
    include_str!("page/datapath.js"),
    include_str!("page/grid.js"),
    include_str!("page/groups.js"),
    include_str!("page/inspector.js"),
    include_str!("page/find.js"),
    include_str!("page/source.js"),
    include_str!("page/time.js"),
    include_str!("page/streams.js"),
    include_str!("page/run.js"),
    include_str!("page/panels.js"),
    include_str!("page/stepper.js"),
    include_str!("page/main.js"),
];

/// `sources` are the files that the program came from.
pub fn page(program: &Program, sources: &[Source], run: Option<&Run>) -> String {
    // Without a `<`, no text can end the element that holds the JSON.
    let json = data::json(program, sources, run).replace('<', "\\u003c");
    include_str!("page/page.html")
        .replace("/* style */", &STYLES.join("\n"))
        .replace("/* scripts */", &SCRIPTS.join("\n"))
        .replacen("/* data */", &json, 1)
}
