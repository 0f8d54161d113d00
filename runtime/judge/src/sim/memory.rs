//! Local or common memory, as little-endian bytes.

use super::stop::Cause;

#[derive(Default)]
pub struct Memory(pub Vec<u8>);

impl Memory {
    #[inline(always)]
    pub fn holds(&self, address: u32, bytes: u32) -> bool {
        u64::from(address) + u64::from(bytes) <= self.0.len() as u64
    }

    #[inline(always)]
    pub fn check(&self, address: u32, bytes: u32, common: bool) -> Result<(), Cause> {
        self.holds(address, bytes)
            .then_some(())
            .ok_or(Cause::OutsideMemory { address, common })
    }

    #[inline(always)]
    pub fn bytes(&self, address: u32, count: u32) -> &[u8] {
        &self.0[address as usize..][..count as usize]
    }

    #[inline(always)]
    pub fn read(&self, address: u32, count: u32) -> u128 {
        match *self.bytes(address, count) {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => bytes
                .iter()
                .rfold(0, |bits, &byte| bits << 8 | u128::from(byte)),
        }
    }

    #[inline(always)]
    pub fn write(&mut self, address: u32, bytes: &[u8]) {
        self.0[address as usize..][..bytes.len()].copy_from_slice(bytes);
    }
}
