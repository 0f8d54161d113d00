//! An under-aligned access as several smaller ones.

use super::Expander;
use bowyer_ir::writer::number;
use bowyer_ir::{Access, Binary, Lanes, MemoryOp, Op, Operand, Type, VectorOp};

impl Expander<'_, '_> {
    /// The access for each piece: as large as the alignment or the tile's unaligned accesses allow.
    fn piece(&self, parts: &MemoryOp) -> Access {
        let sized = |bytes: u8| Access {
            bytes,
            signed: false,
            align: parts.access.align.filter(|&align| align < bytes),
            ..parts.access
        };
        let is_legal = |piece: &Access| {
            let is_native = || (self.forms.unaligned(*piece, parts.stored.is_some())).is_some();
            piece.bytes <= parts.access.bytes && (piece.align.is_none() || is_native())
        };
        let mut pieces = [4, 2].map(sized).into_iter();
        pieces.find(is_legal).unwrap_or(sized(1))
    }

    /// Accesses each piece in turn. `stored` gives the value for a store's piece by its position.
    fn each_piece(&mut self, parts: MemoryOp, stored: &[Operand]) -> Vec<Operand> {
        let (access, (base, offset)) = (self.piece(&parts), self.split_address(parts.address));
        let starts = (0..u32::from(parts.access.bytes)).step_by(access.bytes.into());
        let piece = |(position, start): (usize, u32)| {
            let piece = MemoryOp {
                access,
                stored: stored.get(position).copied(),
                address: [base, number(offset.wrapping_add(start))],
                ..parts
            };
            let loaded = piece.stored.is_none().then_some(Type::I32);
            self.writer.access(piece, loaded).unwrap_or(Operand::ZERO)
        };
        starts.enumerate().map(piece).collect()
    }

    pub(super) fn load_pieces(&mut self, parts: MemoryOp, result: Operand, ty: Type) -> Operand {
        let (Access { bytes, signed, .. }, size) = (parts.access, self.piece(&parts).bytes);
        let pieces = self.each_piece(parts, &[]);
        let mut words = Vec::new();
        for chunk in pieces.chunks(usize::from(4 / size)) {
            let mut word = chunk[0];
            for (position, &piece) in (1..).zip(&chunk[1..]) {
                let shift = number(8 * position * u32::from(size));
                let shifted = self.writer.binary(Binary::Shl, piece, shift);
                word = self.writer.binary(Binary::Or, word, shifted);
            }
            words.push(word);
        }
        self.pieces.insert((result, bytes, size), pieces);
        match words[..] {
            [word] if signed => {
                let bits = 8 * bytes;
                (self.writer).compute(Op::Extend { signed, bits }, &[word], Type::I32)
            }
            [word] => word,
            [low, high] if ty.is_scalar() => {
                let [low, high] = [low, high].map(|it| self.writer.bitcast(it, Type::I64));
                let high = self.wide(Binary::Shl, high, Operand::Const(Type::I64, 32));
                self.wide(Binary::Or, low, high)
            }
            _ => self.vector(VectorOp::Build, &words, words_of(bytes)),
        }
    }

    pub(super) fn store_pieces(&mut self, parts: MemoryOp, value: Operand) {
        let (bytes, size) = (parts.access.bytes, self.piece(&parts).bytes);
        let pieces = self.pieces.get(&(value, bytes, size)).cloned();
        let pieces = pieces.unwrap_or_else(|| {
            let mut pieces = Vec::new();
            for word in self.words(value, bytes) {
                pieces.push(word);
                for start in (size..bytes.min(4)).step_by(size.into()) {
                    let shift = number(8 * u32::from(start));
                    pieces.push(self.writer.binary(Binary::ShrU, word, shift));
                }
            }
            pieces
        });
        self.each_piece(parts, &pieces);
    }

    /// The low bytes of a value, four at a time.
    fn words(&mut self, value: Operand, bytes: u8) -> Vec<Operand> {
        if bytes <= 4 {
            vec![self.writer.bitcast(value, Type::I32)]
        } else if self.writer.function.type_of(value).is_scalar() {
            let whole = self.writer.bitcast(value, Type::I64);
            let high = self.wide(Binary::ShrU, whole, Operand::Const(Type::I64, 32));
            Vec::from([whole, high].map(|it| self.writer.bitcast(it, Type::I32)))
        } else {
            let vector = self.writer.bitcast(value, words_of(bytes).into());
            let extract = |lane| Op::Vector(VectorOp::Extract(lane));
            let word = |lane| self.writer.compute(extract(lane), &[vector], Type::I32);
            (0..bytes / 4).map(word).collect()
        }
    }

    fn wide(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        self.writer.compute(Op::Binary(op), &[a, b], Type::I64)
    }
}

fn words_of(bytes: u8) -> Lanes {
    Lanes {
        count: bytes / 4,
        bits: 32,
    }
}
