//! Text to a listing. Only the spelling is checked here; [`super::legal`] has the machine's rules.

use super::instruction::{Instruction, Kind, Operand};
use super::listing::{DESTINATIONS, FORMAT, Listing};
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::{Element, Location, ResultArea};
use bowyer_model::{Grid, StateId, Target, UnitId};
use smallvec::{SmallVec, smallvec};
use std::num::NonZeroU32;
use std::str::{FromStr, SplitWhitespace};

pub fn read(source: &Source, target: &Target) -> Result<Listing> {
    let mut lines = lines(source);
    let grid = grid(source, &mut lines)?;
    let (units, line) = unit_types(source, &mut lines)?;
    if !same_units(&units, target) {
        let message = format!(
            "the listing is for a tile with other units than `{}`",
            target.name
        );
        return Err(line
            .error(message)
            .help("name its own tile with `--target`, or reschedule it with `bowyer compile`"));
    }
    let mut listing = Listing {
        grid,
        ..Listing::default()
    };
    let mut line = header_line(source, &mut lines, "the arguments")?;
    for name in line.counted_words("arguments")? {
        let argument = name
            .parse()
            .map_err(|cause: String| source.error_in(name, cause));
        listing.arguments.push(argument?);
    }
    for mut line in lines {
        if line.text.starts_with('.') {
            line.directive(&mut listing, target)?;
        } else {
            if let Some(rest) = line.text.strip_prefix('*') {
                listing.bundles.push(Vec::new());
                if rest.is_empty() {
                    continue;
                }
                line.words = rest.split_whitespace();
            }
            let instruction = line.instruction(target)?;
            let bundle = listing.bundles.last_mut();
            bundle
                .ok_or_else(|| line.error("no `*` has opened a bundle for this"))?
                .push(instruction);
        }
        line.end()?;
    }
    listing.sort_bundles();
    Ok(listing)
}

/// Whether the listing's header names this tile's units.
pub fn is_for(source: &Source, target: &Target) -> Result<bool> {
    let mut lines = lines(source);
    grid(source, &mut lines)?;
    Ok(same_units(&unit_types(source, &mut lines)?.0, target))
}

fn same_units(names: &[&str], target: &Target) -> bool {
    let same =
        |(unit, name): (UnitId, &&str)| target.unit_type(unit).name.eq_ignore_ascii_case(name);
    names.len() == target.datapath.units.len() && (0..).zip(names).all(same)
}

fn grid<'a>(source: &'a Source, lines: &mut impl Iterator<Item = Line<'a>>) -> Result<Grid> {
    check_format(source)?;
    let line = header_line(source, lines, "the number of tiles")?;
    let grid = match Vec::from_iter(line.words.clone().map(str::parse))[..] {
        [Ok(across), Ok(down)] => Grid::new(across, down),
        _ => Err("a listing starts with its tiles across and down, such as `1 1`".into()),
    };
    grid.map_err(|cause| line.error(cause))
}

fn unit_types<'a>(
    source: &'a Source,
    lines: &mut impl Iterator<Item = Line<'a>>,
) -> Result<(Vec<&'a str>, Line<'a>)> {
    let mut line = header_line(source, lines, "the units")?;
    Ok((line.counted_words("units")?, line))
}

/// Comes first, since the rest of a newer listing may make no sense.
fn check_format(source: &Source) -> Result<()> {
    for mut line in lines(source) {
        if line.word("a directive")?.eq_ignore_ascii_case(".format") {
            let format: NonZeroU32 = line.next("a version, counted from 1")?;
            if format.get() > FORMAT {
                let cause = format!(
                    "the listing has format {format}, and this Bowyer reads up to {FORMAT}"
                );
                return Err(line.error(cause).help("use a newer Bowyer"));
            }
        }
    }
    Ok(())
}

fn header_line<'a>(
    source: &Source,
    lines: &mut impl Iterator<Item = Line<'a>>,
    what: &str,
) -> Result<Line<'a>> {
    let end = source.text().len();
    let missing = || {
        source.error(
            end..end,
            format!("the listing ends before its header gives {what}"),
        )
    };
    lines.next().ok_or_else(missing)
}

fn lines(source: &Source) -> impl Iterator<Item = Line<'_>> {
    (1..)
        .zip(source.text().lines())
        .filter_map(move |(number, text)| {
            let text = text.split_once('#').map_or(text, |(code, _)| code).trim();
            let words = text.split_whitespace();
            (!text.is_empty()).then_some(Line {
                source,
                number,
                text,
                words,
            })
        })
}

/// A line that is not blank, without its comment.
struct Line<'a> {
    source: &'a Source,
    number: u32,
    text: &'a str,
    words: SplitWhitespace<'a>,
}

impl<'a> Line<'a> {
    fn directive(&mut self, listing: &mut Listing, target: &Target) -> Result<()> {
        let name = self.word("a directive")?;
        let end = match name.to_ascii_lowercase().as_str() {
            ".format" => {
                self.word("a version")?;
                0
            }
            ".reserve" => {
                listing.reserved = self.next("a number of bytes")?;
                u64::from(listing.reserved)
            }
            ".result" => {
                let area = listing.result.insert(self.result_area()?);
                u64::from(area.address) + u64::from(area.bytes())
            }
            ".common" => {
                listing.common.extend(self.bytes()?);
                0
            }
            ".data" => {
                let (address, bytes) = (self.next::<u32>("an address")?, self.bytes()?);
                let end = u64::from(address) + bytes.len() as u64;
                listing.data.push((address, bytes));
                end
            }
            _ => {
                let error = self
                    .source
                    .error_in(name, format!("unknown directive `{name}`"));
                return Err(
                    error.suggest(name, [".format", ".reserve", ".result", ".data", ".common"])
                );
            }
        };
        let memory = target.datapath.memory;
        if end > u64::from(memory) {
            return Err(self.error(format!(
                "this reaches past the tile's {memory} bytes of memory"
            )));
        }
        Ok(())
    }

    fn result_area(&mut self) -> Result<ResultArea> {
        const EXPECTED: &str = "a result's type, such as u32, f64 or {f32[2]}";
        let (address, name) = (self.next("an address")?, self.words.next().unwrap_or("s32"));
        let ty: Element = self.parse(name, EXPECTED)?;
        if ty.is_opaque() || ty.bytes() > ResultArea::LARGEST {
            return Err(self.unexpected(name, EXPECTED));
        }
        Ok(ResultArea { address, ty })
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let hex = self.word("bytes in hexadecimal")?;
        let digit = |byte: u8| char::from(byte).to_digit(16);
        let pairs = hex.as_bytes().chunks(2);
        let bytes = pairs.map(|pair| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8));
        let bytes: Option<_> = bytes.collect();
        bytes.ok_or_else(|| {
            self.source
                .error_in(hex, "expected pairs of hexadecimal digits")
        })
    }

    fn instruction(&mut self, target: &Target) -> Result<Instruction> {
        let first = self.word("a unit")?;
        let (kind, operands) = if first.eq_ignore_ascii_case("gl") {
            (
                Kind::Global {
                    bus: self.next("a bus")?,
                },
                smallvec![self.operand(target)?],
            )
        } else {
            let unit = self.parse(first, "a unit's number or `gl`")?;
            let name = self.word("an operation")?;
            if name.eq_ignore_ascii_case("wreg") {
                let register = self.next("a file register")?;
                (
                    Kind::Write { unit, register },
                    smallvec![self.operand(target)?],
                )
            } else {
                self.main_instruction(unit, name, target)?
            }
        };
        Ok(Instruction {
            kind,
            operands,
            destinations: self.destinations(kind, target)?,
            location: Location::new(0, self.number),
            claim: None,
        })
    }

    fn main_instruction(
        &mut self,
        unit: UnitId,
        name: &str,
        target: &Target,
    ) -> Result<(Kind, SmallVec<[Operand; 3]>)> {
        let isa = &target.isa;
        let opcode = isa.opcode(name).ok_or_else(|| {
            let error = self
                .source
                .error_in(name, format!("`{}` has no operation `{name}`", isa.name));
            error.suggest(
                name,
                isa.operations
                    .iter()
                    .map(|operation| &*operation.name)
                    .chain(["wreg"]),
            )
        })?;
        let data_type = self.next("a type such as s32, 4s16, u128 or none")?;
        let count: u8 = self.next("the number of operands")?;
        let operands = (0..count)
            .map(|_| self.operand(target))
            .collect::<Result<_>>()?;
        Ok((
            Kind::Main {
                unit,
                opcode,
                data_type,
            },
            operands,
        ))
    }

    /// The rest of the line, if it starts with the word for that.
    fn destinations(&mut self, kind: Kind, target: &Target) -> Result<SmallVec<[Operand; 2]>> {
        let mut destinations = SmallVec::new();
        if matches!(kind, Kind::Main { .. }) && self.words.clone().next() == Some(DESTINATIONS) {
            self.words.next();
            while destinations.is_empty() || self.words.clone().next().is_some() {
                destinations.push(self.operand(target)?);
            }
        }
        Ok(destinations)
    }

    fn operand(&mut self, target: &Target) -> Result<Operand> {
        const EXPECTED: &str = "an operand: r, b, G, g or i, and a number";
        Ok(match self.word(EXPECTED)? {
            "r" | "R" => Operand::File(self.next("a file register")?),
            "b" | "B" => Operand::Result(self.next("a unit")?),
            "G" => Operand::Bus(self.next("a bus")?),
            "g" => Operand::Earlier(self.next("a unit")?),
            "i" | "I" => {
                let word = self.word("an immediate")?;
                let signed = word.parse().map(i32::cast_unsigned);
                Operand::Immediate(signed.or_else(|_| self.parse(word, "a 32-bit integer"))?)
            }
            other => {
                let isa = &target.isa;
                let is_named = |&id: &StateId| isa.state(id).name.eq_ignore_ascii_case(other);
                let Some(state) = isa.state_ids().find(is_named) else {
                    let error = self.unexpected(other, EXPECTED);
                    let names: Vec<_> = isa.states.iter().map(|it| &*it.name).collect();
                    return Err(match names.is_empty() {
                        true => error,
                        false => error.help(format!("or name a state: {}", names.join(", "))),
                    });
                };
                Operand::State(state, self.next("a register of that state")?)
            }
        })
    }

    /// A count, and then that many words.
    fn counted_words(&mut self, what: &str) -> Result<Vec<&'a str>> {
        let count: usize = self.next(&format!("the number of {what}"))?;
        let words: Vec<_> = self.words.by_ref().collect();
        if words.len() != count {
            return Err(self.error(format!(
                "this counts {count} {what}, but names {}",
                words.len()
            )));
        }
        Ok(words)
    }

    fn next<T: FromStr>(&mut self, what: &str) -> Result<T> {
        let word = self.word(what)?;
        self.parse(word, what)
    }

    fn parse<T: FromStr>(&self, word: &str, what: &str) -> Result<T> {
        word.parse().map_err(|_| self.unexpected(word, what))
    }

    fn word(&mut self, what: &str) -> Result<&'a str> {
        self.words
            .next()
            .ok_or_else(|| self.error(format!("the line ends where {what} should be")))
    }

    fn end(&mut self) -> Result<()> {
        self.words.next().map_or(Ok(()), |word| {
            Err(self.unexpected(word, "the end of the line"))
        })
    }

    fn unexpected(&self, word: &str, what: &str) -> Error {
        self.source.error_in(word, format!("expected {what}"))
    }

    fn error(&self, message: impl Into<String>) -> Error {
        self.source.error_in(self.text, message)
    }
}
