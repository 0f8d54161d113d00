//! Reservation tables: what an instruction takes of the tile's resources, cycle by cycle.

use super::index::Resource;
use bowyer_model::ResourceId;
use smallvec::SmallVec;

/// Some of a resource, for one cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub resource: Resource,
    /// In cycles from the issue.
    pub offset: u16,
    pub amount: u16,
}

/// No two of its claims are on one resource in one cycle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reservation(SmallVec<[Claim; 2]>);

impl Reservation {
    /// The reservation of an instruction that keeps a subunit or a bus busy for so many cycles.
    pub fn occupying(resource: Resource, cycles: u16) -> Self {
        let mut reservation = Reservation::default();
        (0..cycles).for_each(|offset| reservation.add(resource, offset, 1));
        reservation
    }

    pub fn add(&mut self, resource: Resource, offset: u16, amount: u16) {
        self.0.extend((amount > 0).then_some(Claim {
            resource,
            offset,
            amount,
        }));
    }

    /// Each claim with its cycle, for an instruction that issues in `cycle`.
    pub fn at(&self, cycle: u32) -> impl Iterator<Item = (u32, Claim)> + '_ {
        (self.0.iter()).map(move |&claim| (cycle + u32::from(claim.offset), claim))
    }

    /// How much of the resource it takes, over all its cycles.
    pub fn total(&self, resource: Resource) -> u32 {
        let claims = self.0.iter().filter(|claim| claim.resource == resource);
        claims.map(|claim| u32::from(claim.amount)).sum()
    }

    /// Its claims in so many first cycles, and the others, counted from there.
    pub fn split_at(&self, cycles: u32) -> (Reservation, Reservation) {
        let (mut first, mut rest) = (Reservation::default(), Reservation::default());
        for &Claim {
            resource,
            offset,
            amount,
        } in &self.0
        {
            match u32::from(offset).checked_sub(cycles) {
                Some(later) => rest.add(resource, later as u16, amount),
                None => first.add(resource, offset, amount),
            }
        }
        (first, rest)
    }

    /// Whether it fits wherever `other` does.
    pub fn is_within(&self, other: &Reservation) -> bool {
        let covers = |own: &Claim, it: &Claim| {
            (it.resource, it.offset) == (own.resource, own.offset) && it.amount >= own.amount
        };
        (self.0.iter()).all(|own| other.0.iter().any(|it| covers(own, it)))
    }
}

impl From<ResourceId> for Resource {
    fn from(id: ResourceId) -> Self {
        Resource::from_u32(id.0.into())
    }
}
