//! The passes, and the order in which each stage runs them.

use crate::analysis::{Change, Context};
use crate::{nest, region, scalar, vector};
use bowyer_ir::Function;

pub struct Pass {
    pub name: &'static str,
    /// Leaves the function valid, but need not clean up.
    pub run: fn(&mut Function, &mut Context) -> Change,
    /// Whether each loop must first get a preheader.
    pub needs_preheaders: bool,
    /// What runs next if the pass has changed anything.
    pub cleanup: Sequence,
}

pub type Sequence = &'static [&'static Pass];

/// Runs passes on one function, each followed by its clean-up if it has changed anything.
pub struct Runner<'p>(Vec<&'p Pass>);

impl<'p> Runner<'p> {
    pub fn new(passes: &[&'p Pass]) -> Self {
        Runner(passes.iter().rev().copied().collect())
    }

    /// Goes on until a pass has changed the function, and gives that pass.
    pub fn next_change(
        &mut self,
        function: &mut Function,
        context: &mut Context,
    ) -> Option<&'p Pass> {
        loop {
            let pass = self.0.pop()?;
            if pass.needs_preheaders {
                let change = nest::preheaders::insert(function, context);
                context.invalidate(change);
            }
            let change = (pass.run)(function, context);
            context.invalidate(change);
            debug_assert!(context.is_current(function), "`{}` hid a change", pass.name);
            if change != Change::None {
                self.0.extend(pass.cleanup.iter().rev());
                return Some(pass);
            }
        }
    }
}

/// For each function before it is inlined anywhere, so that its true size is known.
pub static SCALAR: Sequence = &[
    &RAISE,
    &SIMPLIFY,
    &PROMOTE,
    &FORWARD,
    &PROMOTE,
    &REGROUP,
    &TAIL_CALLS,
    &SELECTS,
    &THREAD,
];

/// Gives loops the form that the later stages expect: tested at the bottom, without invariant work.
pub static CANONICAL_LOOPS: Sequence = &[
    &ARGUMENTS,
    &ROTATE,
    &THREAD,
    // Threading away the test of a flag can leave another test at the top.
    &ROTATE,
    &SELECTS,
    &PRELOAD,
    &PROMOTE_LOOPS,
    &FORWARD,
    &RANGES,
    &ALIGN,
    &DEAD_STORES,
    &HOIST,
    &MERGE_BLOCKS,
];

/// For a function of which the whole program has told more since its loops became canonical.
pub static INFORMED: Sequence = &[
    &ARGUMENTS,
    &RANGES,
    &PRELOAD,
    &PROMOTE_LOOPS,
    &FORWARD,
    &SIMPLIFY,
    &DEAD_STORES,
    &HOIST,
    &MERGE_BLOCKS,
];

/// For a function that has lost its early exit, or taken in that of a callee.
pub static PEELED: Sequence = &[&SIMPLIFY, &FORWARD, &THREAD];

/// On a tile without a multiplier, takes products out of loops before they become calls.
pub static PRODUCTS: Sequence = &[&STRENGTH];

/// Takes away the branches that lockstep code will not have either, before loops are weighed for streams.
pub static BEFORE_MAPPING: Sequence = &[&ALIGN, &IF_CONVERT, &EXTEND];

/// What lockstep code will gain by, beyond what the vectoriser can foresee.
pub static RESHAPING: Sequence = &[&INTERCHANGE, &FUSE, &ACCUMULATE, &FLATTEN];

/// Shapes loops for the pipeliner, while indices and types are still as the source has them.
pub static NESTS: Sequence = &[
    &ALIGN,
    &IF_CONVERT,
    &EXTEND,
    &INTERCHANGE,
    &FUSE,
    &ACCUMULATE,
    &FLATTEN,
    &VECTORISE,
    &UNROLL,
    &PACK,
    &ACCUMULATE,
    &CARRY,
    &CHAIN,
    &PREDICT_CASES,
];

/// For functions that legalisation has changed. Halves of 64-bit values are often constant or unused.
pub static LEGALISED: Sequence = &[&SIMPLIFY, &PROMOTE, &REGROUP, &THREAD, &SELECTS, &HOIST];

/// These suit the code to the tile, and hide what the earlier stages look for.
pub static FINAL: Sequence = &[
    &ADDRESSES,
    &HOIST,
    &STRENGTH,
    &COUNTERS,
    &MERGE_BLOCKS,
    &REASSOCIATE,
    &PREDICT,
    &DUPLICATE,
    &SINK,
    &SPECULATE,
    &RUN_AHEAD,
    &ANNOTATE,
    &VERSION,
    &PREDICT,
];

static TIDY: Sequence = &[&SIMPLIFY];
static TIDY_LOOPS: Sequence = &[&SIMPLIFY, &FORWARD, &DEAD_STORES, &HOIST];
/// The loop may already keep what it loads from a promoted cell, in phis of its own.
static AFTER_PROMOTION: Sequence = &[&FORWARD, &SIMPLIFY, &MERGE_PHIS];
/// The new inner loop may load from a fixed address.
static AFTER_INTERCHANGE: Sequence = &[&SIMPLIFY, &PRELOAD, &FORWARD, &SIMPLIFY, &HOIST];
/// A fused loop may be fused with the next in turn.
static AFTER_FUSION: Sequence = &[&SIMPLIFY, &FORWARD, &DEAD_STORES, &HOIST, &FUSE];
/// Once its inner loops are written out, a loop may be converted and unrolled in turn.
static AFTER_UNROLLING: Sequence = &[
    &SIMPLIFY,
    &PROMOTE,
    &FORWARD,
    &DEAD_STORES,
    &HOIST,
    &IF_CONVERT,
    &UNROLL,
];

macro_rules! passes {
    ($($pass:ident = $name:literal, $run:path, preheaders: $needs:literal, then $cleanup:expr;)*) => {
        $(pub static $pass: Pass =
            Pass { name: $name, run: $run, needs_preheaders: $needs, cleanup: $cleanup };)*
        pub static ALL: Sequence = &[$(&$pass),*];
    };
}

passes! {
    RAISE = "raise", scalar::raise::run, preheaders: false, then &[];
    SIMPLIFY = "simplify", scalar::simplify::run, preheaders: false, then &[];
    RANGES = "ranges", scalar::simplify::run_with_ranges, preheaders: false, then &[];
    ARGUMENTS = "arguments", scalar::arguments::run, preheaders: false, then TIDY;
    ALIGN = "align", scalar::align::run, preheaders: false, then &[];
    MERGE_BLOCKS = "merge-blocks", scalar::merge_blocks::run, preheaders: false, then &[];
    MERGE_PHIS = "merge-phis", scalar::merge_phis::run, preheaders: false, then TIDY;
    TAIL_CALLS = "tail-calls", scalar::tail_calls::run, preheaders: false, then TIDY;
    PROMOTE = "promote", scalar::promote::run, preheaders: false, then TIDY;
    REGROUP = "regroup", scalar::regroup::run, preheaders: false, then TIDY;
    FORWARD = "forward", scalar::forward::run, preheaders: false, then TIDY;
    DEAD_STORES = "dead-stores", scalar::dead_stores::run, preheaders: false, then TIDY;
    THREAD = "thread", scalar::thread::run, preheaders: false, then TIDY;
    SELECTS = "selects", scalar::if_convert::run_cheap, preheaders: false, then TIDY;
    ROTATE = "rotate", nest::rotate::run, preheaders: false, then TIDY;
    HOIST = "hoist", nest::hoist::run, preheaders: true, then TIDY;
    // A clean-up would remove the copies, which nothing reads until `forward` has run.
    PRELOAD = "preload", nest::hoist::run_with_loads, preheaders: true, then &[];
    PROMOTE_LOOPS = "promote-loops", nest::promote::run, preheaders: true, then AFTER_PROMOTION;
    IF_CONVERT = "if-convert", scalar::if_convert::run, preheaders: true, then TIDY_LOOPS;
    EXTEND = "extend", nest::extend::run, preheaders: true, then &[&RANGES];
    INTERCHANGE = "interchange", nest::interchange::run, preheaders: true, then AFTER_INTERCHANGE;
    FUSE = "fuse", nest::fuse::run, preheaders: true, then AFTER_FUSION;
    UNROLL = "unroll", nest::unroll::run, preheaders: true, then AFTER_UNROLLING;
    FLATTEN = "flatten", vector::flatten::run, preheaders: true, then &[&ACCUMULATE];
    VECTORISE = "vectorise", vector::loops::run, preheaders: true, then TIDY_LOOPS;
    PACK = "pack", vector::straight::run, preheaders: false, then TIDY_LOOPS;
    ACCUMULATE = "accumulate", nest::accumulate::run, preheaders: false, then TIDY;
    CARRY = "carry", nest::carry::run, preheaders: true, then TIDY_LOOPS;
    CHAIN = "chain", scalar::chain::run, preheaders: false, then &[];
    ADDRESSES = "addresses", nest::addresses::run, preheaders: false, then TIDY;
    STRENGTH = "strength", nest::strength::run, preheaders: true, then TIDY;
    COUNTERS = "counters", nest::counters::run, preheaders: true, then &[&SIMPLIFY, &HOIST];
    REASSOCIATE = "reassociate", scalar::reassociate::run, preheaders: false, then &[];
    PREDICT = "predict", region::predict::run, preheaders: true, then &[];
    PREDICT_CASES = "predict-cases", region::predict::run_on_switches, preheaders: true, then &[];
    DUPLICATE = "duplicate", region::duplicate::run, preheaders: false, then &[&SIMPLIFY, &FORWARD];
    SINK = "sink", region::sink::run, preheaders: false, then &[];
    SPECULATE = "speculate", region::speculate::run, preheaders: false, then &[];
    RUN_AHEAD = "run-ahead", region::run_ahead::run, preheaders: true, then &[];
    ANNOTATE = "annotate", nest::annotate::run, preheaders: true, then &[];
    VERSION = "version", nest::version::run, preheaders: true, then &[&SIMPLIFY, &HOIST];
}

// These need the whole program, so none is a `Pass`.
pub const INLINE: &str = "inline";
pub const CALLBACKS: &str = "callbacks";
pub const EARLY_EXITS: &str = "early-exits";
pub const CONSTANTS: &str = "constants";
pub const PAD: &str = "pad";
pub const CLONE: &str = "clone";
pub const MAP: &str = "map";
pub const WEIGH: &str = "weigh";

/// The names that an [`Observer`](crate::Observer) is called with.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    [
        INLINE,
        CALLBACKS,
        EARLY_EXITS,
        CONSTANTS,
        PAD,
        CLONE,
        MAP,
        WEIGH,
    ]
    .into_iter()
    .chain(ALL.iter().map(|pass| pass.name))
}
