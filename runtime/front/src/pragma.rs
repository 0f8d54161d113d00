//! The pragmas that may stand before a loop, in C, C++ and Kudzul-C.
//!
//! What they ask for is packed into one number, since that is all that clang will carry to its
//! output without acting on it.

use bowyer_ir::{LoopHints, Unrolling, Vectorising};

/// The number has a field of this size for each [`Setting`].
const FIELD_BITS: u32 = 10;
const OFF: u32 = 1;
const ON: u32 = (1 << FIELD_BITS) - 1;
/// As a safe distance: any, and the iterations may also run at once.
const PARALLEL: u32 = ON - 1;
/// Tells the number from one that the user wrote.
const MARK: u32 = 1 << (3 * FIELD_BITS);
/// The clauses of OpenMP that give each thread its own copy of a variable.
pub const COPYING: [&str; 6] = [
    "private",
    "firstprivate",
    "lastprivate",
    "reduction",
    "linear",
    "copyin",
];

#[derive(Clone, Default, PartialEq)]
enum Setting {
    #[default]
    Unset,
    Off,
    On,
    Parallel,
    /// A constant expression.
    Count(String),
}

/// What a run of pragmas says about the loop that follows.
#[derive(Clone, Default)]
pub struct LoopPragmas {
    unroll: Setting,
    vectorise: Setting,
    safe_distance: Setting,
    /// The variables of clauses that make copies. An array among them does carry dependences.
    copied: Vec<String>,
}

impl LoopPragmas {
    /// Each pragma that [`Self::add`] accepts has one of these words.
    pub const KEYWORDS: [&str; 9] = [
        "unroll",
        "nounroll",
        "novector",
        "ivdep",
        "unroll_and_jam",
        "nounroll_and_jam",
        "clang",
        "simd",
        "parallel",
    ];

    /// Takes in the tokens after `#pragma`, and says whether they are a pragma for a loop.
    pub fn add(&mut self, tokens: &[&str]) -> bool {
        match tokens.strip_prefix(&["GCC"]).unwrap_or(tokens) {
            ["unroll"] => self.unroll = Setting::On,
            ["unroll", count @ ..] => self.unroll = Setting::Count(count.join(" ")),
            ["nounroll", ..] => self.unroll = Setting::Off,
            ["novector", ..] => self.vectorise = Setting::Off,
            ["ivdep"] => self.safe_distance = Setting::On,
            ["unroll_and_jam" | "nounroll_and_jam", ..] => {}
            ["clang", "loop", rest @ ..] => self.add_options(rest),
            ["omp", "simd", rest @ ..] | ["omp", "for", "simd", rest @ ..] => self.add_simd(rest),
            ["omp", "parallel", "for", "simd", rest @ ..] => {
                self.add_simd(rest);
                self.add_parallel(rest);
            }
            ["omp", "parallel", "for", rest @ ..] => self.add_parallel(rest),
            _ => return false,
        }
        true
    }

    fn add_options(&mut self, tokens: &[&str]) {
        for (name, argument) in clauses(tokens) {
            match (name, argument) {
                ("unroll", ["disable"]) => self.unroll = Setting::Off,
                ("unroll", _) => self.unroll = Setting::On,
                ("unroll_count", count) => self.unroll = Setting::Count(count.join(" ")),
                ("vectorize", ["disable"]) => self.vectorise = Setting::Off,
                ("vectorize", _) | ("vectorize_width", ["fixed" | "scalable"]) => {
                    self.want_vectors()
                }
                ("vectorize_width", [count @ .., ",", "fixed" | "scalable"] | count) => {
                    self.vectorise = Setting::Count(count.join(" "));
                }
                _ => {}
            }
            if argument == ["assume_safety"] {
                self.safe_distance = Setting::On;
            }
        }
    }

    fn add_simd(&mut self, tokens: &[&str]) {
        self.want_vectors();
        let (mut distance, mut promises) = (Setting::On, true);
        for (name, argument) in clauses(tokens) {
            match name {
                "safelen" => distance = Setting::Count(argument.join(" ")),
                "simdlen" => self.vectorise = Setting::Count(argument.join(" ")),
                "reduction" if !argument.contains(&"[") => self.add_copied(argument),
                "aligned" | "linear" | "nontemporal" | "order" | "private" | "lastprivate" => {}
                // With `collapse`, `if` and the like, the promise is not about this loop alone.
                _ => promises = false,
            }
        }
        if promises {
            self.safe_distance = distance;
        }
    }

    fn add_parallel(&mut self, tokens: &[&str]) {
        let mut copied = Vec::new();
        for (name, argument) in clauses(tokens) {
            match name {
                "reduction" | "private" | "firstprivate" | "lastprivate"
                    if !argument.contains(&"[") =>
                {
                    copied.push(argument)
                }
                "default" if matches!(argument, ["shared" | "none"]) => {}
                "shared" | "schedule" | "num_threads" | "proc_bind" | "collapse" | "order"
                | "simdlen" | "aligned" => {}
                _ => return,
            }
        }
        copied.into_iter().for_each(|it| self.add_copied(it));
        self.safe_distance = Setting::Parallel;
    }

    /// Takes a clause's list of variables, which may follow a colon.
    fn add_copied(&mut self, argument: &[&str]) {
        let list = argument.rsplit(|&it| it == ":").next().unwrap_or_default();
        (self.copied).extend(list.split(|&it| it == ",").map(|it| it.join(" ")));
    }

    fn want_vectors(&mut self) {
        if self.vectorise == Setting::Unset {
            self.vectorise = Setting::On;
        }
    }

    pub fn drop_promise(&mut self) {
        self.safe_distance = Setting::Unset;
    }

    /// Drops the promise that iterations may run at once.
    pub fn keep_in_order(&mut self) {
        if self.safe_distance == Setting::Parallel {
            self.safe_distance = Setting::On;
        }
    }

    /// The packed number, as a constant expression of C.
    pub fn expression(&self) -> String {
        let field = |setting: &Setting| match setting {
            Setting::Count(n) => {
                format!(
                    "(({n}) < {OFF} ? {OFF} : ({n}) < {PARALLEL} ? (int)({n}) : {PARALLEL} - 1)"
                )
            }
            fixed => fixed.field().to_string(),
        };
        // The classes below 5 are the integers, and 8 is the floats.
        let is_scalar =
            |name: &String| format!(" * (0x11e >> __builtin_classify_type({name}) & 1)");
        format!(
            "{MARK} + {} + ({} << {FIELD_BITS}) + ({}{} << 2 * {FIELD_BITS})",
            field(&self.unroll),
            field(&self.vectorise),
            field(&self.safe_distance),
            String::from_iter(self.copied.iter().map(is_scalar)),
        )
    }

    /// The packed number, without a compiler's help. So a count must be a decimal number, and a
    /// loop with a reduction promises nothing.
    pub fn number(&self) -> u32 {
        let promise = self.safe_distance.field() * u32::from(self.copied.is_empty());
        MARK | self.unroll.field()
            | self.vectorise.field() << FIELD_BITS
            | promise << (2 * FIELD_BITS)
    }
}

impl Setting {
    fn field(&self) -> u32 {
        match self {
            Setting::Unset => 0,
            Setting::Off => OFF,
            Setting::On => ON,
            Setting::Parallel => PARALLEL,
            Setting::Count(text) => {
                let count = text.trim_matches(['(', ' ', ')']).parse();
                count.map_or(0, |count: u32| count.clamp(OFF, PARALLEL - 1))
            }
        }
    }
}

/// As [`LoopPragmas::keep_in_order`], on a packed number.
pub fn in_order(number: u32) -> u32 {
    number | (u32::from(unpack(number).is_parallel) * ON) << (2 * FIELD_BITS)
}

/// The hints that a packed number stands for. Any other number stands for none.
pub fn unpack(number: u32) -> LoopHints {
    let field = |index| match number & !(MARK - 1) {
        MARK => number >> (index * FIELD_BITS) & ON,
        _ => 0,
    };
    LoopHints {
        unrolling: match field(0) {
            0 => Unrolling::Auto,
            OFF => Unrolling::Never,
            ON => Unrolling::Full,
            count => Unrolling::By(count as u16),
        },
        vectorising: match field(1) {
            0 => Vectorising::Auto,
            OFF => Vectorising::Never,
            ON => Vectorising::Wanted,
            count => Vectorising::By(count as u16),
        },
        safe_distance: match field(2) {
            OFF => 0,
            ON | PARALLEL => LoopHints::INDEPENDENT,
            distance => distance as u16,
        },
        is_parallel: field(2) == PARALLEL,
        ..LoopHints::default()
    }
}

/// Each name, with what stands in the brackets after it.
fn clauses<'t, 's>(mut tokens: &'t [&'s str]) -> Vec<(&'s str, &'t [&'s str])> {
    let mut clauses = Vec::new();
    while let [name, rest @ ..] = tokens {
        let mut depth = 0;
        let close = rest.iter().position(|&token| {
            depth += i32::from(token == "(") - i32::from(token == ")");
            depth <= 0
        });
        let (argument, after) = match close {
            Some(close @ 1..) => (&rest[1..close], &rest[close + 1..]),
            _ => (&rest[..0], rest),
        };
        clauses.extend((*name != ",").then_some((*name, argument)));
        tokens = after;
    }
    clauses
}
