//! The image file: a program's code, with its data and all else that its listing says.
//!
//! A listing has exactly one image. So the reader writes again what it has read, and refuses an
//! image that then differs. That leaves no bit which the hardware could take otherwise than the
//! simulator does.

use super::assemble::{assemble, encoded_immediate};
use super::bytes::{Cursor, Damage, push_number};
use super::digest::digest;
use super::disassemble::disassemble;
use crate::asm::{Kind, Listing, Operand, read_legal};
use bowyer_ir::ResultArea;
use bowyer_ir::diagnostics::{Error, Source};
use bowyer_model::{Grid, Target};
use std::path::Path;
use std::str::FromStr;

/// No text starts so, and a transfer that changes line endings spoils it.
const MAGIC: &[u8; 8] = b"\x89BWY\r\n\x1a\n";
const FORMAT: u32 = 1;

/// Whether these bytes are meant as an image, though it may be damaged, even in its first bytes.
pub fn is_image(bytes: &[u8]) -> bool {
    let same = bytes.iter().zip(MAGIC).filter(|(a, b)| a == b).count();
    bytes.starts_with(&MAGIC[..4]) || same == MAGIC.len() - 1
}

pub fn write_image(listing: &Listing, target: &Target) -> Result<Vec<u8>, Error> {
    encode(listing, target, &target.name)
}

/// Gives the listing, and the text into which its instructions' locations point.
pub fn read_image(path: &Path, bytes: &[u8], target: &Target) -> Result<(Listing, Source), Error> {
    let name = path.display();
    let damaged = |cause: Damage| Error::new(format!("the image {name} is damaged: {cause}"));
    let mut rest = Cursor(bytes);
    if !is_image(bytes) {
        return Err(Error::new(format!("{name} is not an image")));
    } else if rest.take(MAGIC.len()).map_err(damaged)? != MAGIC {
        return Err(damaged("its first 8 bytes have changed".into()));
    }
    let format = rest.number(4).map_err(damaged)?;
    verify_whole(bytes, &mut rest).map_err(damaged)?;
    if format > FORMAT {
        let cause = format!("{name} has format {format}, and this Bowyer reads up to {FORMAT}");
        return Err(Error::new(cause).help("use a newer Bowyer"));
    }
    let its_digest = rest.take(8).map_err(damaged)?;
    let tile: String = rest.text().map_err(damaged)?;
    if its_digest != digest(target).to_le_bytes() {
        return Err(other_tile(path, &tile, target));
    }

    let decoded = decode(&mut rest, target).map_err(damaged)?;
    let source = Source::disassembled(path, decoded.display(target).to_string());
    let mut listing = read_legal(&source, target).map_err(|it| damaged(it.message().into()))?;
    (listing.data, listing.labels) = (decoded.data, decoded.labels);
    let again = encode(&listing, target, &tile).map_err(|it| damaged(it.message().into()))?;
    if again != bytes {
        return Err(damaged(
            "it is not what its own listing assembles to".into(),
        ));
    }
    Ok((listing, source))
}

fn other_tile(path: &Path, tile: &str, target: &Target) -> Error {
    let (name, own) = (path.display(), &target.name);
    let tile = tile.escape_debug().to_string();
    Error::new(match tile == **own {
        true => format!(
            "{name} is an image for another tile than this `{own}`, though of the same name"
        ),
        false => format!("{name} is an image for the tile `{tile}`, not for `{own}`"),
    })
    .help("name its own tile with `--target`, or compile the program again")
}

/// Checks the length, which `rest` starts with, and the checksum. Every format has these.
fn verify_whole(bytes: &[u8], rest: &mut Cursor) -> Result<(), Damage> {
    let length = rest.number(4)? as usize;
    if length != bytes.len() {
        return Err(format!(
            "it should have {length} bytes, not {}",
            bytes.len()
        ));
    }
    let (body, checksum) = bytes.split_at(length - 4);
    match checksum == crc32fast::hash(body).to_le_bytes() {
        true => Ok(()),
        false => Err("its checksum is wrong".into()),
    }
}

fn encode(listing: &Listing, target: &Target, tile: &str) -> Result<Vec<u8>, Error> {
    let code = assemble(listing, target)?;
    let mut body = Writer(digest(target).to_le_bytes().into());
    body.block(tile);
    body.block(&code.bytes);
    body.list(code.directory(target), |body, &address| {
        push_number(&mut body.0, address, target.encoding.address_bytes);
    });
    body.list(&listing.data, |body, (address, bytes)| {
        body.word(*address).block(bytes);
    });
    body.block(&listing.common);
    body.word(listing.reserved);
    body.list(&listing.arguments, |body, it| body.block(it.to_string()));
    body.list(listing.result.as_slice(), |body, area| {
        body.word(area.address).block(area.ty.to_string());
    });
    body.list(&listing.labels, |body, (bundle, name)| {
        body.word(*bundle).block(name);
    });
    body.list(
        &respelled_immediates(listing, target),
        |body, &(position, value)| {
            body.word(position).word(value);
        },
    );
    if listing.grid.tiles() > 1 {
        let [across, down] = listing.grid.sides();
        body.word(across).word(down);
    }

    let mut image = Writer(MAGIC.into());
    let length = MAGIC.len() + 4 + 4 + body.0.len() + 4;
    image.word(FORMAT).word(length as u32).0.extend(body.0);
    image.word(crc32fast::hash(&image.0));
    Ok(image.0)
}

/// The immediates whose unread bits the code does not give, each with its position among all operands.
fn respelled_immediates(listing: &Listing, target: &Target) -> Vec<(u32, u32)> {
    let operands = listing.instructions().flat_map(|instruction| {
        (instruction.operands.iter().enumerate()).map(|(index, it)| (instruction.kind, index, *it))
    });
    let respelled =
        |(position, (kind, index, operand)): (u32, (Kind, usize, Operand))| match operand {
            Operand::Immediate(value) if encoded_immediate(kind, index, value, target) != value => {
                Some((position, value))
            }
            _ => None,
        };
    (0..).zip(operands).filter_map(respelled).collect()
}

fn decode(rest: &mut Cursor, target: &Target) -> Result<Listing, Damage> {
    let mut bundles = disassemble(rest.block()?, target)?;
    rest.list(|rest| rest.number(target.encoding.address_bytes))?;
    let data = rest.list(|rest| {
        let (address, bytes) = (rest.number(4)?, rest.block()?);
        match u64::from(address) + bytes.len() as u64 <= target.datapath.memory.into() {
            true => Ok((address, bytes.to_vec())),
            false => Err("its data reaches outside local memory".into()),
        }
    })?;
    let (common, reserved) = (rest.block()?.to_vec(), rest.number(4)?);
    let arguments = rest.list(Cursor::text)?;
    let mut results = rest.list(|rest| {
        let (address, ty) = (rest.number(4)?, rest.text()?);
        Ok(ResultArea { address, ty })
    })?;
    let labels = rest.list(|rest| Ok((rest.number(4)?, rest.text()?)))?;
    let instructions = bundles.iter_mut().flatten();
    let mut operands: Vec<_> = instructions.flat_map(|it| &mut it.operands).collect();
    for (position, value) in rest.list(|rest| Ok((rest.number(4)?, rest.number(4)?)))? {
        match operands.get_mut(position as usize) {
            Some(Operand::Immediate(encoded)) => *encoded = value,
            _ => return Err(format!("operand {position} is no immediate")),
        }
    }
    // An image for one tile has only its checksum left.
    let grid = match rest.0.len() > 4 {
        true => Grid::new(rest.number(4)?, rest.number(4)?)?,
        false => Grid::default(),
    };
    Ok(Listing {
        grid,
        arguments,
        reserved,
        data,
        common,
        result: results.pop(),
        bundles,
        labels,
    })
}

struct Writer(Vec<u8>);

impl Writer {
    fn word(&mut self, word: u32) -> &mut Self {
        push_number(&mut self.0, word, 4);
        self
    }

    fn block(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.word(bytes.len() as u32).0.extend(bytes);
    }

    fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.word(items.len() as u32);
        items.iter().for_each(|item| write(self, item));
    }
}

impl<'a> Cursor<'a> {
    fn block(&mut self) -> Result<&'a [u8], Damage> {
        let length = self.number(4)?;
        self.take(length as usize)
    }

    fn text<T: FromStr>(&mut self) -> Result<T, Damage> {
        let parsed = str::from_utf8(self.block()?)
            .ok()
            .and_then(|it| it.parse().ok());
        parsed.ok_or_else(|| "a name or a type is misspelt".into())
    }

    /// Each item takes some bytes, so a false count cannot make this slow.
    fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, Damage>,
    ) -> Result<Vec<T>, Damage> {
        (0..self.number(4)?).map(|_| read(self)).collect()
    }
}
