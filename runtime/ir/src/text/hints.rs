//! The text of loop hints, and of what `restrict` promises.

use super::cursor::Cursor;
use crate::diagnostics::Result;
use crate::{LoopHints, LoopRole, RestrictSet, Restrictions, Unrolling, Vectorising};

const A_HINT: &str = "`unroll`, `vectorise`, `safe_distance`, `parallel`, `restrict`, `widened`, `remainder` or `wait`";

/// What follows an edge, which is nothing for the default.
pub fn print_hints(hints: LoopHints) -> String {
    let unrolling = match hints.unrolling {
        Unrolling::Auto => String::new(),
        Unrolling::Never => "unroll never".into(),
        Unrolling::Full => "unroll full".into(),
        Unrolling::By(count) => format!("unroll {count}"),
    };
    let vectorising = match hints.vectorising {
        Vectorising::Auto => String::new(),
        Vectorising::Never => "vectorise never".into(),
        Vectorising::Wanted => "vectorise wanted".into(),
        Vectorising::By(count) => format!("vectorise {count}"),
    };
    let promise = match hints.safe_distance {
        0 => String::new(),
        LoopHints::INDEPENDENT => "safe_distance any".into(),
        distance => format!("safe_distance {distance}"),
    };
    let restrict = print_set("restrict", hints.restrict).trim_start().into();
    let role = match hints.role {
        LoopRole::Whole => String::new(),
        LoopRole::Widened(count) => format!("widened {count}"),
        LoopRole::Wait => "wait".into(),
        LoopRole::Remainder => "remainder".into(),
    };
    let parallel = if hints.is_parallel { "parallel" } else { "" }.into();
    let mut items = vec![unrolling, vectorising, promise, parallel, restrict, role];
    items.retain(|item| !item.is_empty());
    match &items[..] {
        [] => String::new(),
        _ => format!(" hints({})", items.join(", ")),
    }
}

pub fn parse_hints(cursor: &mut Cursor) -> Result<LoopHints> {
    let mut hints = LoopHints::default();
    if cursor.eat("hints") {
        cursor.expect("(")?;
        parse_hint(cursor, &mut hints)?;
        while cursor.eat(",") {
            parse_hint(cursor, &mut hints)?;
        }
        cursor.expect(")")?;
    }
    Ok(hints)
}

fn parse_hint(cursor: &mut Cursor, hints: &mut LoopHints) -> Result<()> {
    let count = |token: &str| token.parse().ok().filter(|&count: &u16| count > 0);
    if cursor.eat("unroll") {
        hints.unrolling = cursor.take("`never`, `full` or a count", |token| match token {
            "never" => Some(Unrolling::Never),
            "full" => Some(Unrolling::Full),
            _ => count(token).map(Unrolling::By),
        })?;
    } else if cursor.eat("vectorise") {
        hints.vectorising = cursor.take("`never`, `wanted` or a count", |token| match token {
            "never" => Some(Vectorising::Never),
            "wanted" => Some(Vectorising::Wanted),
            _ => count(token).map(Vectorising::By),
        })?;
    } else if cursor.eat("safe_distance") {
        hints.safe_distance = cursor.take("`any` or a count", |token| match token {
            "any" => Some(LoopHints::INDEPENDENT),
            _ => count(token),
        })?;
    } else if cursor.eat("parallel") {
        hints.is_parallel = true;
    } else if cursor.token == "restrict" {
        hints.restrict = parse_set(cursor, "restrict")?;
    } else if cursor.eat("widened") {
        hints.role = LoopRole::Widened(cursor.take("a count", count)?);
    } else if cursor.eat("wait") {
        hints.role = LoopRole::Wait;
    } else if cursor.eat("remainder") {
        hints.role = LoopRole::Remainder;
    } else {
        return Err(cursor.expected(A_HINT));
    }
    Ok(())
}

pub fn print_restrictions(restrictions: Restrictions) -> String {
    print_set("through", restrictions.through) + &print_set("avoids", restrictions.avoids)
}

pub fn parse_restrictions(cursor: &mut Cursor) -> Result<Restrictions> {
    Ok(Restrictions {
        through: parse_set(cursor, "through")?,
        avoids: parse_set(cursor, "avoids")?,
    })
}

/// The keyword and the pointers' numbers, unless there are none.
pub fn print_set(keyword: &str, set: RestrictSet) -> String {
    let numbers = (0..RestrictSet::BITS).filter(|number| set >> number & 1 != 0);
    let numbers: Vec<_> = numbers.map(|number| number.to_string()).collect();
    match set {
        0 => String::new(),
        _ => format!(" {keyword} [{}]", numbers.join(", ")),
    }
}

pub fn parse_set(cursor: &mut Cursor, keyword: &str) -> Result<RestrictSet> {
    let mut set = 0;
    if cursor.eat(keyword) {
        cursor.expect("[")?;
        while set == 0 || cursor.eat(",") {
            set |= cursor.take("a pointer's number, from 0 to 63", |token| {
                RestrictSet::checked_shl(1, token.parse().ok()?)
            })?;
        }
        cursor.expect("]")?;
    }
    Ok(set)
}
