# Black Arrow's operations, and those with which the tiles of a grid share common memory. The thesis
# names only that memory, so all of these are our choice. docs/grid.md describes them.
name: grid-1.0
extends: black-arrow-0.5

operations:
  cmGet:
    summary: Starts a copy from common memory to local memory.
    units: [MEM]
    types: [none]
    operands: [address local, address common, address bytes]
    meaning: copy_in(local, common, bytes)
  cmPut:
    summary: Starts a copy from local memory to common memory.
    units: [MEM]
    types: [none]
    operands: [address local, address common, address bytes]
    meaning: copy_out(local, common, bytes)
  cmWait:
    summary: Waits until at most so many of the tile's copies are in flight.
    units: [MEM]
    types: [none]
    operands: [scalar u32 left]
    meaning: await_copies(left)
  cmBarrier:
    summary: Waits for the tile's copies, and then until every tile has come to a barrier.
    units: [MEM]
    types: [none]
    meaning: barrier()
