# Black Arrow's operations, and those with which several sequencers part and meet. The XIMD paper
# names only the condition codes and synchronisation bits. docs/streams.md marks our choices.
name: ximd-1.0
extends: black-arrow-0.5

# A branch reads each as a number with a bit for every sequencer.
state:
  cc: {type: bool, per_sequencer: true}
  sb: {type: bool, per_sequencer: true}

operations:
  fork:
    summary: Sends the sequencers of a mask to a bundle, where they go on as one stream.
    units: [BR]
    types: [none]
    operands: [immediate scalar u32 mask, label target]
    meaning: fork(mask, target)
  ticket:
    summary: Gives the tile's ticket counter, and adds the operand to it.
    units: [MEM]
    types: [1u32]
    operands: [step]
    meaning: ticket(step)

  setcc:
    summary: Sets its sequencer's condition code if the operand is not zero, and else clears it.
    units: [BR, ALU]
    types: [1u32]
    operands: [a]
    meaning: cc = a
  brccAny:
    summary: Branches if any sequencer of the mask has its condition code set.
    units: [BR]
    types: [none]
    operands: [immediate scalar u32 mask, label target]
    meaning: branch(cc & mask != 0, target)
  brccNone:
    summary: Branches if no sequencer of the mask has its condition code set.
    units: [BR]
    types: [none]
    operands: [immediate scalar u32 mask, label target]
    meaning: branch(cc & mask == 0, target)
  brccAll:
    summary: Branches if every sequencer of the mask has its condition code set.
    units: [BR]
    types: [none]
    operands: [immediate scalar u32 mask, label target]
    meaning: branch(cc & mask == mask, target)
  brccNotAll:
    summary: Branches unless every sequencer of the mask has its condition code set.
    units: [BR]
    types: [none]
    operands: [immediate scalar u32 mask, label target]
    meaning: branch(cc & mask != mask, target)

  setsb:
    summary: Sets its sequencer's synchronisation bit if the operand is not zero, and else clears it.
    units: [BR, ALU]
    types: [1u32]
    operands: [a]
    meaning: sb = a
  brsbAny:
    summary: Branches if any sequencer of the mask has its synchronisation bit set.
    units: [BR]
    types: [none]
    operands: [immediate scalar u32 mask, label target]
    meaning: branch(sb & mask != 0, target)
  brsbNone:
    summary: Branches if no sequencer of the mask has its synchronisation bit set.
    units: [BR]
    types: [none]
    operands: [immediate scalar u32 mask, label target]
    meaning: branch(sb & mask == 0, target)
  brsbAll:
    summary: Branches if every sequencer of the mask has its synchronisation bit set.
    units: [BR]
    types: [none]
    operands: [immediate scalar u32 mask, label target]
    meaning: branch(sb & mask == mask, target)
  brsbNotAll:
    summary: Branches unless every sequencer of the mask has its synchronisation bit set.
    units: [BR]
    types: [none]
    operands: [immediate scalar u32 mask, label target]
    meaning: branch(sb & mask != mask, target)
