//! What is done to a design as a whole, once its modules are gates.

mod buffer;
mod export;
mod flatten;
mod netlist;
mod simplify;
mod timing;

pub use export::verilog;
pub use netlist::Netlist;
pub use timing::Timing;

use super::liberty::Library;
use super::mapping::{Modules, Variant};
use super::part::Part;
use bowyer_runtime::Error;

/// Gives a netlist that is ready to be timed. `top` has the part of that module's own gates.
pub fn link<'a>(
    library: &'a Library,
    modules: &Modules,
    top: (&Variant, Part),
    part_of: flatten::PartOf,
) -> Result<Netlist<'a>, Error> {
    let mut netlist = flatten::flatten(library, modules, top, part_of);
    netlist.sort()?;
    simplify::simplify(&mut netlist);
    buffer::buffer(&mut netlist);
    netlist.sort()?;
    Ok(netlist)
}
