//! Finds the operations that would speed up a space's programs most, for `bowyer discover`.
//!
//! | module | job |
//! |---|---|
//! | `mine` | makes candidates of the hot code, with `pattern` for those that compute |
//! | `price` | gives each its latency, from the cost model |
//! | `bench` | compiles and runs the programs on the base with some operations added |
//! | `choose` | takes the best candidate, one at a time, since their gains overlap |
//! | `findings` | measures the result as a user would get it, and writes it out |

mod bench;
mod choose;
mod definition;
mod findings;
mod mine;
mod pattern;
mod price;
mod request;
#[cfg(test)]
mod tests;

pub use findings::Findings;
pub use request::Request;

use crate::space::{Error, Space, thread_pool};

pub fn discover<'s>(space: &'s Space, request: &Request) -> Result<Findings<'s>, Error> {
    thread_pool(request.jobs)?.install(|| {
        let bench = bench::Bench::new(space, &request.interrupt)?;
        let pricer = price::Pricer::new(&bench, request.model)?;
        let (chosen, tried) = choose::choose(&bench, &pricer, request)?;
        (request.on_progress)("verifying the result".into());
        Findings::new(space, &bench, &pricer, chosen, tried)
    })
}
