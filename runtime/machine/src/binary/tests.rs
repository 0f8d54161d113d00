use super::digest::digest;
use super::{assemble, read_image, size, write_image};
use crate::asm::{Instruction, Kind, Listing, Operand, legal, read_legal};
use bowyer_ir::diagnostics::Source;
use bowyer_model::{OperandKind, Slot, SlotKind, Source as Input, Storage, Target};
use bowyer_testing::{showcase, tile};
use fastrand::Rng;

/// `;` breaks a line.
fn listing(body: &str, target: &Target) -> Listing {
    let header = Listing::default().display(target).to_string();
    read_legal(
        &Source::new("a.s", header + &body.replace(';', "\n")),
        target,
    )
    .unwrap()
}

fn random_instruction(rng: &mut Rng, slot: &Slot, bundles: u32, target: &Target) -> Instruction {
    let immediate = |rng: &mut Rng| Operand::Immediate((rng.i32(..) >> rng.u32(..32)) as u32);
    let any = |rng: &mut Rng| {
        let codes = u32::from(slot.registers) + slot.sources.len() as u32;
        match slot.source(rng.u32(..codes)).unwrap() {
            Input::File(index) => Operand::File(index),
            Input::Result(unit) => Operand::Result(unit),
            Input::Bus(bus) => Operand::Bus(bus),
            Input::Immediate(_) => immediate(rng),
        }
    };
    let state = |rng: &mut Rng, id| Operand::State(id, rng.u16(..target.isa.state(id).registers));
    let kind = match slot.kind {
        SlotKind::Global(bus) => Kind::Global { bus },
        SlotKind::Write(unit) => Kind::Write {
            unit,
            register: rng.u16(..target.unit(unit).registers),
        },
        SlotKind::Main(unit) => {
            let opcode = *rng.choice(&*slot.opcodes).unwrap();
            Kind::Main {
                unit,
                opcode,
                data_type: *rng.choice(&*target.isa.operation(opcode).types).unwrap(),
            }
        }
    };
    let mut instruction = Instruction {
        kind,
        operands: Default::default(),
        destinations: Default::default(),
        location: Default::default(),
        claim: None,
    };
    let operation = instruction.operation(target);
    for kind in operation.map_or(&[OperandKind::Any][..], |it| &it.operands) {
        instruction.operands.push(match *kind {
            OperandKind::Any => any(rng),
            OperandKind::Immediate => immediate(rng),
            OperandKind::Label => Operand::Immediate(rng.u32(..=bundles)),
            OperandKind::State(id) => state(rng, id),
        });
    }
    for assignment in operation.map_or(&[][..], |it| it.meaning.destinations()) {
        instruction.destinations.push(match assignment.storage {
            Storage::State(id) => state(rng, id),
            _ => Operand::File(rng.u16(..slot.registers)),
        });
    }
    instruction
}

/// Legal bundles of every fullness, and every directive.
fn random_listing(rng: &mut Rng, bundles: u32, target: &Target) -> Listing {
    let mut whole = listing(
        ".reserve 64; .data 8 01ff; .common 2a; .result 16 {f32,u8[4]}",
        target,
    );
    whole.arguments = vec!["ptr:s16".parse().unwrap(), "f64".parse().unwrap()];
    whole.labels = vec![(0, "main".into()), (2, "é\n# bb1".into())];
    for _ in 0..bundles {
        let mut alone = listing(&"*;".repeat(bundles as usize), target);
        let fullness = rng.f32();
        for slot in target.encoding.slots.iter() {
            alone.bundles[0].push(random_instruction(rng, slot, bundles, target));
            if rng.f32() > fullness || legal(&alone, target).is_err() {
                alone.bundles[0].pop();
            }
        }
        whole.bundles.push(alone.bundles.swap_remove(0));
    }
    whole
}

fn tiles() -> [Target; 4] {
    let short = showcase("immediates: {bits: 6, long: 1}\ncode_memory: 30000");
    [tile("black-arrow"), tile("dsp"), showcase(""), short]
}

#[test]
fn an_image_disassembles_to_its_listing() {
    for target in tiles() {
        let listing = random_listing(&mut Rng::with_seed(1), 200, &target);
        let image = write_image(&listing, &target).unwrap();
        let (read, source) = read_image("a.img".as_ref(), &image, &target).unwrap();
        let text = listing.display(&target).to_string();
        assert_eq!(read.display(&target).to_string(), text);
        assert_eq!(source.text(), text);
        let code = assemble(&listing, &target).unwrap();
        let lengths = code.addresses.windows(2).map(|it| it[1] - it[0]);
        assert!(lengths.max() <= Some(target.encoding.longest));
    }
}

#[test]
fn an_immediate_takes_the_fewest_bytes_that_hold_what_is_read() {
    let target = tile("tiny");
    let code = |body: &str| assemble(&listing(body, &target), &target).unwrap().bytes;
    let bare = code("* 2 iadd s32 2 r 0 r 1").len();
    for (ty, value, bytes) in [
        ("s32", -128_i64, &[0x80_u8][..]),
        ("s32", 128, &[0x80, 0]),
        ("u32", 0xffff_ffff, &[0xff]),
        ("u32", 0x8000, &[0, 0x80, 0, 0]),
        ("u16", 0x7_ffff, &[0xff]),
        ("16u8", 200, &[200]),
    ] {
        let code = code(&format!("* 2 iadd {ty} 2 r 0 i {value}"));
        assert_eq!(&code[bare..], bytes, "{ty} {value}");
    }
}

#[test]
fn a_label_is_an_address_and_a_return_address_is_a_bundle() {
    let target = showcase("");
    let listing = listing("*; *; * 0 call none 1 i 1 > lr 0; *", &target);
    let code = assemble(&listing, &target).unwrap();
    let (header, end) = (
        target.encoding.header_bytes() as u8,
        code.addresses[3] as usize,
    );
    assert_eq!(code.bytes[end - 6..end], [header, 0, 0, 3, 0, 0]);
    let total = size(&listing, &target).unwrap().total(&target);
    assert_eq!(total, code.bytes.len() as u64 + 5 * 3);
}

#[test]
fn a_program_that_does_not_fit_is_told_by_how_much() {
    let target = showcase("code_memory: 64");
    let refusal = |body: &str| assemble(&listing(body, &target), &target).err();
    assert_eq!(refusal(&"*;".repeat(7)), None);
    let message = refusal(&"*;".repeat(8)).unwrap().to_string();
    assert!(message.contains("72 bytes of code memory, 8 more") && message.contains("directory"));
    let long = "* 2 iadd s32 2 i 100000 i 100000;".repeat(6);
    let excess = size(&listing(&long, &target), &target).unwrap().code - 64;
    let error = refusal(&long).unwrap();
    assert!(
        error
            .message()
            .contains(&format!(", {excess} more than the 64 "))
    );
}

#[test]
fn the_digest_follows_behaviour_and_not_wording() {
    let plain = showcase("");
    let changed = |change: &dyn Fn(&mut Target)| {
        let mut target = plain.clone();
        change(&mut target);
        digest(&target) != digest(&plain)
    };
    let [add, subtract] = ["iadd", "isub"].map(|it| usize::from(plain.isa.opcode(it).unwrap().0));
    assert!(!changed(&|it| {
        (it.name, it.isa.name) = ("other".into(), "other".into());
        let operation = &mut it.isa.operations.to_mut()[add];
        (operation.summary, operation.meaning.text) = ("Other.".into(), "x + y".into());
        operation.meaning.parameters.to_mut()[0].name = "x".into();
    }));
    assert!(changed(&|it| {
        it.isa.operations.to_mut()[add].meaning = plain.isa.operations[subtract].meaning.clone();
    }));
    assert!(changed(&|it| it.datapath.units.to_mut()[1].latency = 3));
    assert!(changed(&|it| it.datapath.banks = None));
    for key in ["bus_holds: false", "memory: 4096", "immediates: {bits: 8}"] {
        assert_ne!(digest(&showcase(key)), digest(&plain), "{key}");
    }
}

/// With its length and checksum made right, damage reaches the rest of the reader.
fn repair(image: &mut [u8]) {
    let (length, end) = (image.len() as u32, image.len() - 4);
    image[12..16].copy_from_slice(&length.to_le_bytes());
    let checksum = crc32fast::hash(&image[..end]);
    image[end..].copy_from_slice(&checksum.to_le_bytes());
}

#[test]
fn a_damaged_image_is_refused_unless_it_is_another_legal_program() {
    let mut rng = Rng::with_seed(2);
    let target = showcase("");
    let image = write_image(&random_listing(&mut rng, 6, &target), &target).unwrap();
    let read = |bytes: &[u8]| read_image("a.img".as_ref(), bytes, &target);
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..600 {
        let mut mutant = image.clone();
        let at = rng.usize(..image.len());
        match rng.u8(..8) {
            0 => mutant.truncate(at.max(20)),
            1 => _ = mutant.remove(at.max(4)),
            2 => mutant.insert(at.max(4), rng.u8(..)),
            3 => mutant[at] = !mutant[at],
            _ => mutant[at] ^= 1 << rng.u8(..8),
        }
        assert!(read(&mutant).unwrap_err().message().contains("is damaged"));
        repair(&mut mutant);
        match read(&mutant) {
            Ok((listing, _)) => {
                assert!(legal(&listing, &target).is_ok());
                let code = assemble(&listing, &target).unwrap().bytes;
                assert!(mutant.windows(code.len()).any(|it| it == code));
                accepted += 1;
            }
            Err(_) => refused += 1,
        }
    }
    assert!(accepted > 30 && refused > 200, "{accepted} {refused}");

    let mut newer = image;
    newer[8] = 2;
    repair(&mut newer);
    assert!(read(&newer).unwrap_err().message().contains("format 2"));
}
