//! The interpreter's memories: local, common, and a stack.

/// An `Err` is the cause of a fault.
pub type Step<T> = Result<T, String>;

pub const STACK_START: u32 = 0xe000_0000;
const STACK_LIMIT: usize = 1 << 27;
pub const OVERFLOW: &str = "stack overflow";

pub struct Memory {
    pub local: Vec<u8>,
    pub common: Vec<u8>,
    stack: Vec<u8>,
}

impl Memory {
    pub fn new(size: u32) -> Self {
        Self {
            local: vec![0; size as usize],
            common: Vec::new(),
            stack: Vec::new(),
        }
    }

    #[inline]
    pub fn bytes(&mut self, address: u32, count: u32) -> Step<&mut [u8]> {
        let (region, start) = match address.checked_sub(STACK_START) {
            Some(offset) => (&mut self.stack, offset as usize),
            None => (&mut self.local, address as usize),
        };
        region
            .get_mut(start..start + count as usize)
            .ok_or_else(|| outside(address, "local"))
    }

    #[inline]
    pub fn load(&mut self, address: u32, count: u32) -> Step<u128> {
        let mut word = [0; 16];
        // On a tile the stack goes on, so an aligned vector may reach past the last object.
        let left = (self.stack.len() as u32).wrapping_sub(address.wrapping_sub(STACK_START));
        let is_cut =
            address >= STACK_START && address.is_multiple_of(count) && (1..count).contains(&left);
        let count = if is_cut && count > 4 { left } else { count };
        word[..count as usize].copy_from_slice(self.bytes(address, count)?);
        Ok(u128::from_le_bytes(word))
    }

    #[inline]
    pub fn store(&mut self, address: u32, count: u32, word: u128) -> Step<()> {
        self.bytes(address, count)?
            .copy_from_slice(&word.to_le_bytes()[..count as usize]);
        Ok(())
    }

    pub fn fetch(&mut self, local: u32, common: u32, count: u32) -> Step<()> {
        let from = self
            .common
            .get(common as usize..common as usize + count as usize);
        let fetched = from.ok_or_else(|| outside(common, "common"))?.to_vec();
        self.bytes(local, count)?.copy_from_slice(&fetched);
        Ok(())
    }

    pub fn allocate(&mut self, size: u32, align: u32) -> Step<u32> {
        let start = self.stack.len().next_multiple_of(align.max(1) as usize);
        if start + size as usize > STACK_LIMIT {
            return Err(OVERFLOW.into());
        }
        self.stack.resize(start + size as usize, 0);
        Ok(STACK_START + start as u32)
    }

    pub fn mark(&self) -> u32 {
        self.stack.len() as u32
    }

    pub fn release(&mut self, mark: u32) {
        self.stack.truncate(mark as usize);
    }
}

fn outside(address: u32, memory: &str) -> String {
    format!("the access at address {address} reaches outside {memory} memory")
}
