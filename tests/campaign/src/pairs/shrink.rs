//! Ways to make a program's text smaller. They need not leave it valid.

use std::ops::Range;

/// The text without some lines, without the lines round a block, or with a part made constant.
pub fn smaller_texts(text: &str) -> Vec<String> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let keep = |kept: &[Range<usize>]| -> String {
        kept.iter().map(|it| lines[it.clone()].concat()).collect()
    };
    let (count, mut texts) = (lines.len(), Vec::new());
    let blocks: Vec<_> = (0..count).filter_map(|at| block(&lines, at)).collect();
    for Range { start, end } in blocks.iter().cloned() {
        texts.push(keep(&[0..start, end..count]));
    }
    // From the end, so that a use goes before its definition.
    for size in [8, 1] {
        for end in (1..=count).rev().step_by(size) {
            texts.push(keep(&[0..end.saturating_sub(size), end..count]));
        }
    }
    for Range { start, end } in blocks {
        texts.push(keep(&[0..start, start + 1..end - 1, end..count]));
    }
    let constant = |part: Range<usize>| [&text[..part.start], "1", &text[part.end..]].concat();
    texts.extend(parts(text).map(constant));
    texts
}

/// The lines from one that opens a brace to the later one that closes it.
fn block(lines: &[&str], start: usize) -> Option<Range<usize>> {
    let mut depth = 0;
    let closes = |line: &&str| {
        depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
        depth <= 0
    };
    let length = lines[start..].iter().position(closes)?;
    (length > 0).then_some(start..start + length + 1)
}

/// What stands in parentheses, and MIR's operands. A 1 is safe as an index, a divisor or a count.
fn parts(text: &str) -> impl Iterator<Item = Range<usize>> {
    let inside = move |(open, _): (usize, &str)| {
        let mut depth = 0;
        let length = text[open..].bytes().position(|byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        })?;
        Some(open + 1..open + length)
    };
    let operand = move |(start, _): (usize, &str)| {
        let digits = text[start + 1..].bytes().take_while(u8::is_ascii_digit);
        let end = start + 1 + digits.count();
        text[end..].starts_with([',', '\n']).then_some(start..end)
    };
    let parenthesised = text.match_indices('(').filter_map(inside);
    let operands = text.match_indices('%').filter_map(operand);
    parenthesised.chain(operands).filter(|part| part.len() > 1)
}
