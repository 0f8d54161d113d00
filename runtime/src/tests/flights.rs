//! Results and stores that are in flight at the borders between blocks.

use super::checker::{block, local, program, refuses, verdict};
use bowyer_ir::{Footprint, GlobalId, Object, Pointees};
use bowyer_machine::lir::*;
use bowyer_model::Target;
use bowyer_testing::tile;
use std::sync::Arc;

/// Both ways load a value, which lands in the block where they join. A load takes three cycles.
const JOIN: &str = "@
    * 1 ld s32 2 i 0 i 0 #0
    *
    * 0 brz s32 2 i 1 i 6 #1
    @
    *
    *
    * 1 ld s32 2 i 4 i 0 #0
      0 brz s32 2 i 0 i 7 #1
    @
    * 1 ld s32 2 i 8 i 0 #0
    @
    *
    *
    * 2 print s32 1 b 1 #0";

fn join(target: &Target) -> Program {
    let first = ["v0 ld s32 0 0", "- brz s32 1 @"];
    let mut last = block(target, &["- print s32 v3"], Exit::End);
    last.params = vec![Value::from_u32(3)];
    program([vec![
        block(target, &first, local(Some((2, &[])), Some((1, &[])))),
        block(
            target,
            &["v1 ld s32 4 0", "- brz s32 0 @"],
            local(Some((3, &[1])), None),
        ),
        block(target, &["v2 ld s32 8 0"], local(None, Some((3, &[2])))),
        last,
    ]])
}

#[test]
fn a_result_counts_at_a_join_only_once_it_has_landed_on_every_path() {
    let target = tile("tiny");
    assert_eq!(verdict(&join(&target), JOIN, &target), "");
    let mut crossed = join(&target);
    let second = &mut crossed.functions[FunctionId::from_u32(0)].blocks[Block::from_u32(1)];
    second.exit = local(Some((3, &[0])), None);
    assert!(verdict(&crossed, JOIN, &target).contains("may not hold v3"));
    let print = "*\n    * 2 print s32 1 b 1 #0";
    refuses(
        &join(&target),
        JOIN,
        &target,
        &[
            (print, "* 2 print s32 1 b 1 #0", "may not hold v3"),
            ("*\n    *\n    * 2 print", "* 2 print", "outlasts the next"),
        ],
    );
}

const STORE: &str = "@
    * 1 st s32 3 i 7 i 0 i 0 #0
    @
    *
    *
    * 1 ld s32 2 i 0 i 0 #0
    *
    *
    * 2 print s32 1 b 1 #1";

/// Stores to the first global, and loads from this one.
fn store_and_load(target: &Target, global: u32) -> Program {
    let mut blocks = vec![
        block(target, &["- st s32 7 0 0"], local(None, Some((1, &[])))),
        block(target, &["v0 ld s32 0 0", "- print s32 v0"], Exit::End),
    ];
    for (data, (global, is_store)) in blocks.iter_mut().zip([(0, true), (global, false)]) {
        let pointees = Pointees {
            objects: [Object::Global(GlobalId::from_u32(global))]
                .into_iter()
                .collect(),
            has_unknown: false,
            has_escaped: false,
            sources: !0,
            aliases: !0,
            restrictions: Default::default(),
            restrictions_in_loop: None,
        };
        data.operations[0].footprint = Some(Arc::new(Footprint {
            pointees,
            name: None,
            base: global,
            offset: 0,
            size: 4,
            stride: None,
            trips: None,
            cannot_fault: true,
            never_faults: false,
            is_store,
            writes_back: false,
            safe_distance: 0,
        }));
    }
    program([blocks])
}

#[test]
fn only_a_load_of_another_object_may_overtake_a_store_in_flight() {
    let target = tile("tiny");
    let early = STORE.replacen("*\n    * 1 ld", "* 1 ld", 1);
    assert_eq!(verdict(&store_and_load(&target, 0), STORE, &target), "");
    assert_eq!(verdict(&store_and_load(&target, 1), &early, &target), "");
    assert!(verdict(&store_and_load(&target, 0), &early, &target).contains("overtakes"));
}

#[test]
fn a_load_waits_for_a_store_to_a_slot_that_lies_in_no_object() {
    let (target, early) = (tile("tiny"), STORE.replacen("*\n    * 1 ld", "* 1 ld", 1));
    let mut program = store_and_load(&target, 0);
    for data in program.functions[FunctionId::from_u32(0)]
        .blocks
        .values_mut()
    {
        Arc::make_mut(data.operations[0].footprint.as_mut().unwrap())
            .pointees
            .objects
            .clear();
    }
    assert!(verdict(&program, &early, &target).contains("overtakes"));
}
