//! The lattice of the points-to analysis: what a value may have been derived from.
//!
//! The IR does not tell pointers from integers, so the analysis follows every value. As in C, an
//! object's address plus any other value stays in that object. A difference of two addresses is the
//! exception, since adding it to one of them gives the other.

use bowyer_ir::{Object, Parameters};
use smallvec::SmallVec;

/// A value that may point into more objects than this is taken to be an unknown pointer.
const MOST_OBJECTS: usize = 8;

/// Either an address within one of the objects, or else what `other` allows. The default allows
/// nothing, and stands for a value that has not been reached yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// Sorted.
    pub objects: SmallVec<[Object; 1]>,
    pub other: Option<Untracked>,
    /// Where the addresses of the objects came from.
    pub sources: Parameters,
    /// Whether a multiple of an unknown word was added, or subtracted. Such a multiple is nearly always
    /// an index, but it may be a pointer that was stored shifted right.
    pub adds_multiple: bool,
    pub subtracts_multiple: bool,
}

/// The set that holds one parameter. Any position past the last bit gives the set for other sources.
pub fn parameter(position: usize) -> Parameters {
    1 << position.min(Parameters::BITS as usize - 1)
}

/// A value that is not known as an object's address. Each kind includes those before it. Used as an
/// address, any of them may reach any object that has escaped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Untracked {
    /// An integer that is safe to subtract from an address.
    Number,
    /// As safe, but may hold a byte or a half of an address, as in reading a packed structure.
    Part,
    /// An integer or a pointer that came from memory or from a call.
    Unknown,
    /// May hold the bits of an address, shifted or masked, so that scaling can restore it.
    Encoded,
    /// May hold a difference of two addresses.
    Difference,
}

impl From<Object> for Origin {
    fn from(object: Object) -> Self {
        let objects = [object].into();
        Origin {
            objects,
            sources: parameter(usize::MAX),
            ..Origin::default()
        }
    }
}

impl From<Untracked> for Origin {
    fn from(other: Untracked) -> Self {
        Origin {
            other: Some(other),
            ..Origin::default()
        }
    }
}

/// An object that an operation leaves out of its result has escaped, which is the caller's to note.
impl Origin {
    /// The origin of a value that may be either.
    pub fn union(&self, second: &Origin) -> Origin {
        let mut union = self.clone().with_multiples_of(second, false);
        union.other = self.other.max(second.other);
        union.sources |= second.sources;
        for &object in &second.objects {
            if let Err(index) = union.objects.binary_search(&object) {
                union.objects.insert(index, object);
            }
        }
        // Keeping some of the objects makes a repeated union stable.
        if union.objects.len() > MOST_OBJECTS {
            union.objects.truncate(MOST_OBJECTS);
            union.other = union.other.max(Some(Untracked::Unknown));
        }
        union
    }

    pub fn plus(&self, second: &Origin) -> Origin {
        let (address, offset) = match (self.objects.is_empty(), second.objects.is_empty()) {
            (false, false) => return Untracked::Difference.into(),
            (true, false) => (second, self),
            _ => (self, second),
        };
        let mut sum = address.clone().with_multiples_of(offset, false);
        // In `q + (e - 4 * compressed)` it is `q` that counts, whatever `e` points into.
        let may_cancel = sum.subtracts_multiple && !sum.objects.is_empty() && !offset.is_number();
        if may_cancel || offset.other == Some(Untracked::Difference) {
            return Untracked::Difference.into();
        }
        sum.other = address.other.and(address.other.max(offset.other));
        sum
    }

    pub fn minus(&self, second: &Origin) -> Origin {
        if second.is_number() {
            self.clone().with_multiples_of(second, true)
        } else if self.is_in_same_object(second) {
            // The object's address may have been added to an unknown pointer, which now remains.
            Untracked::Unknown.into()
        } else {
            Untracked::Difference.into()
        }
    }

    /// The origin of the value times a factor other than 1 and -1, which makes it an index. The factor
    /// is `None` unless it is a constant.
    pub fn scaled(&self, factor: Option<i32>) -> Origin {
        let may_shift_bytes = factor.is_none_or(|it| it.trailing_zeros() >= u8::BITS);
        let index = match self.other {
            Some(Untracked::Part) if may_shift_bytes => Untracked::Unknown.into(),
            Some(kept @ (Untracked::Part | Untracked::Encoded)) => kept.into(),
            _ => Origin::from(Untracked::Number),
        };
        let scaled = Origin {
            adds_multiple: self.adds_multiple || self.other >= Some(Untracked::Unknown),
            ..self.clone()
        };
        index.with_multiples_of(&scaled, factor.is_some_and(|it| it < 0))
    }

    fn with_multiples_of(mut self, term: &Origin, is_negated: bool) -> Origin {
        let mut signs = [term.adds_multiple, term.subtracts_multiple];
        signs.rotate_left(is_negated.into());
        self.adds_multiple |= signs[0];
        self.subtracts_multiple |= signs[1];
        self
    }

    pub fn is_number(&self) -> bool {
        self.objects.is_empty() && self.other <= Some(Untracked::Part)
    }

    pub fn is_in_same_object(&self, second: &Origin) -> bool {
        self.objects.len() == 1
            && self.objects == second.objects
            && self.other.or(second.other).is_none()
    }
}
