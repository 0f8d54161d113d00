//! A run's inputs and outputs as bytes, and where the interpreter and the simulator both put them.

use crate::{Element, ResultArea, Returned};
use bowyer_model::AddressRange;

/// An argument with its type applied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Scalar(u32),
    Array { bytes: Vec<u8>, common: bool },
}

/// What a run that has finished leaves in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outputs {
    /// The type and the bytes of its result.
    pub result: Option<(Element, Vec<u8>)>,
    /// For each input, what its array now holds. It is empty for a scalar.
    pub arrays: Vec<Vec<u8>>,
}

impl Outputs {
    /// `values` are those that [`place_inputs`] gave.
    pub fn collect(
        result: Option<&ResultArea>,
        inputs: &[Input],
        values: &[u32],
        local: &[u8],
    ) -> Self {
        let array = |(input, &address): (&Input, &u32)| match input {
            Input::Scalar(_) => Vec::new(),
            Input::Array {
                bytes,
                common: true,
            } => bytes.clone(),
            Input::Array { bytes, .. } => local[address as usize..][..bytes.len()].to_vec(),
        };
        Outputs {
            result: result
                .map(|area| area.contents(local))
                .map(|(ty, bytes)| (ty, bytes.to_vec())),
            arrays: inputs.iter().zip(values).map(array).collect(),
        }
    }

    /// Takes the arrays in common memory from what that now holds.
    pub fn read_common(&mut self, inputs: &[Input], values: &[u32], common: &[u8]) {
        for ((array, input), &address) in self.arrays.iter_mut().zip(inputs).zip(values) {
            if let Input::Array {
                bytes,
                common: true,
            } = input
            {
                array.copy_from_slice(&common[address as usize..][..bytes.len()]);
            }
        }
    }

    pub fn returned(&self) -> Option<Returned> {
        self.result.as_ref().map(|(ty, bytes)| ty.returned(bytes))
    }
}

/// Puts the arrays in memory, local ones above `reserved` and clear of `kept`, and returns each argument's value.
pub fn place_inputs(
    inputs: &[Input],
    reserved: u32,
    kept: AddressRange,
    local: &mut [u8],
    common: &mut Vec<u8>,
) -> Result<Vec<u32>, String> {
    // A gap keeps each array away from address 0, and from the one before.
    let after = |end: usize| (end + 16).next_multiple_of(16);
    let mut free = reserved as usize;
    let place = |input: &Input| match input {
        Input::Scalar(bits) => Ok(*bits),
        Input::Array {
            bytes,
            common: true,
        } => {
            let address = after(common.len());
            common.resize(address, 0);
            common.extend(bytes);
            Ok(address as u32)
        }
        Input::Array { bytes, .. } => {
            let address = kept.first_fit(after(free) as u64, bytes.len() as u64, 16) as usize;
            free = address + bytes.len();
            copy_into(local, address, bytes).map(|()| address as u32)
        }
    };
    inputs.iter().map(place).collect()
}

/// Writes `bytes` at `address`, unless the memory is too small.
pub fn copy_into(memory: &mut [u8], address: usize, bytes: &[u8]) -> Result<(), String> {
    let (needed, size) = (address + bytes.len(), memory.len());
    let room = memory.get_mut(address..needed).ok_or_else(|| {
        format!(
            "the program and its arguments need {needed} bytes of memory, but the tile has {size}"
        )
    })?;
    room.copy_from_slice(bytes);
    Ok(())
}
