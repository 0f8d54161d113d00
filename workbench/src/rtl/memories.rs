//! The files from which the testbench takes a program. The `.hex` files are as `$readmemh` reads them.

use bowyer_model::Target;
use bowyer_runtime::inspect::hardware::Load;

pub const FILES: [&str; 6] = [
    "code.hex",
    "directory.hex",
    "local.hex",
    "common.hex",
    "arguments.hex",
    "run.txt",
];

/// In the order of [`FILES`].
pub fn texts(load: &Load, target: &Target, cycle_limit: u64) -> [String; 6] {
    [
        words(as_words(&load.code.bytes)),
        words(load.code.directory(target).iter().copied()),
        words_but_zeros(&load.start.local),
        words(as_words(&load.start.common)),
        words(load.start.registers.iter().copied()),
        settings(load, cycle_limit),
    ]
}

/// Those of each tile, after the line at which each tile's start, and that at which they all end.
pub fn answers(tiles: &[Vec<u32>]) -> String {
    let mut starts = vec![tiles.len() as u32 + 1];
    for (index, answers) in tiles.iter().enumerate() {
        starts.push(starts[index] + answers.len() as u32);
    }
    words(starts.into_iter().chain(tiles.concat()))
}

/// Every line has the same length, so the testbench can seek to a word.
fn words(words: impl Iterator<Item = u32>) -> String {
    words.map(|word| format!("{word:08x}\n")).collect()
}

/// Zeros fill up the last word.
fn as_words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let word = |bytes: &[u8]| (bytes.iter()).rfold(0, |word, &byte| word << 8 | u32::from(byte));
    bytes.chunks(4).map(word)
}

fn words_but_zeros(bytes: &[u8]) -> String {
    let (mut text, mut next) = (String::new(), 0);
    for (index, word) in as_words(bytes).enumerate().filter(|it| it.1 != 0) {
        if index != next {
            text += &format!("@{index:x}\n");
        }
        text += &format!("{word:08x}\n");
        next = index + 1;
    }
    text
}

/// A name and a number on each line. The last lines give the type and the address of each number of the result.
fn settings(load: &Load, cycle_limit: u64) -> String {
    let area = load.result.as_ref();
    let numbers = area.iter().flat_map(|area| {
        let slots = area.ty.slots().take(area.ty.width());
        slots.map(|(offset, ty)| format!("{ty} {}\n", area.address as usize + offset))
    });
    let numbers = Vec::from_iter(numbers);
    let flag = area.and_then(|it| Some(it.address + it.exit_flag()?));
    let settings = [
        ("tiles", load.tiles as u64),
        ("code_bytes", load.code.bytes.len() as u64),
        ("bundles", load.code.addresses.len() as u64 - 1),
        ("common_bytes", load.start.common.len() as u64),
        // Not every tool reads a greater number.
        ("max_cycles", cycle_limit.min(i64::MAX as u64)),
        ("result", area.map_or(0, |it| it.address).into()),
        ("exit_flag", flag.unwrap_or(0).into()),
        ("numbers", numbers.len() as u64),
    ];
    let lines = settings.map(|(name, value)| format!("{name} {value}\n"));
    lines.concat() + &numbers.concat()
}
