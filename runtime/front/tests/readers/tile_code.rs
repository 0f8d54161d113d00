use super::*;
use bowyer_ir::{Op, Terminator, Type};
use bowyer_testing::scalars;

/// Euclid's algorithm, not in SSA form, with a branch in mid-block.
const GCD: &str = "name: gcd
reserve: 64
body: |
bb.0 (freq 2.5):
successors: %bb.0, %bb.1
%a = COPY %r5_0
%b = COPY %r7_0
bb.4 (freq: 7):
brz.1s32 %b, %bb.1 ; done
%q = idiv.1s32 %a, %b
%q = imul.1s32 %q, %b
%r = isub.1s32 %a, %q
%a = icopy.w %b
%b = COPY %r
brnz.1u32 1, %bb.4
bb.1:
%c = PHI %a, %bb.4
printLn.1s32 %c
RET
";

const COLLATZ: &str = "function collatz local_base self v_1 v_2
# num statements = 4
for v_3 to v_2 step 2 do
  print.1s32 v_3
done
v_4 <- 0
while igtr.1s32 v_1 1 do
  v_5 <- iand.1s32 v_1 1
  if v_5 then
    v_1 <- imul.1s32 v_1 3
    v_1 <- iadd.1s32 v_1 1
  else
    v_1 <- ishr.1s32 v_1 1
  fi
  v_4 <- iadd.1s32 v_4 1
done
do
  printSep
  v_6 <- v_4
  v_4 <- idiv.1s32 v_4 10
  print.1s32 v_6
while v_4
";

#[test]
fn mir_that_is_not_in_ssa_form_is_repaired() {
    assert_eq!(run("a.mir", GCD, &scalars(&[84, 36])), "12\n");
    let program = read_text("a.mir", GCD, &TILE).unwrap();
    let function = &program.functions[program.entry];
    let blocks = || function.layout.iter().map(|&block| &function.blocks[block]);
    assert_eq!(
        Vec::from_iter(blocks().map(|block| (block.params.len(), block.frequency))),
        [(2, Some(2.5)), (2, Some(7.0)), (0, Some(7.0)), (0, None)]
    );
    assert!(matches!(
        blocks().nth(2).unwrap().terminator,
        Terminator::TileBranch { next: None, .. }
    ));
    assert_eq!(program.reserved, 64);
}

#[test]
fn mir_keeps_every_operation_and_knows_which_values_are_words() {
    let text = "bb.0:\n%0 = const.4s32 -3\n%1 = icopy.w %0\n%2 = imaxr.4s32 %1\n%3 = icopy.w %2\n%4 = const.1u8 0x1ff\nvprint.4s32 %1";
    let program = read_text("a.mir", text, &TILE).unwrap();
    let function = &program.functions[program.entry];
    assert!(function.insts().all(|inst| matches!(inst.op, Op::Tile(_))));
    let types: Vec<_> = function
        .insts()
        .filter_map(|inst| Some(function.values[inst.result()?]))
        .collect();
    assert_eq!(
        types,
        [Type::Word, Type::Word, Type::I32, Type::I32, Type::I32]
    );
    assert_eq!(outcome(&program, &TILE, &[]), "-3 -3 -3 -3");
}

#[test]
fn mir_arguments_are_named_as_the_thesis_deals_them() {
    let text =
        "bb.0:\nliveins: %r2_0, %r4_1\nprint.1s32 %r4_0\nprint.1s32 %r12_0\nprint.1s32 %r2_1";
    assert_eq!(run("a.mir", text, &scalars(&[1, 2, 3, 4, 5, 6, 7])), "056");
}

#[test]
fn a_branch_may_lead_to_the_first_block() {
    let text =
        "bb.0:\n%0 = iadd.1s32 %0, 1\nprint.1s32 %0\n%1 = iless.1s32 %0, 3\nbrnz.1s32 %1, %bb.0";
    assert_eq!(run("a.mir", text, &[]), "123");
}

#[test]
fn il_has_loops_and_conditionals() {
    assert_eq!(run("a.il", COLLATZ, &scalars(&[27, 6])), "024 111 11 1");
}

#[test]
fn mistakes_are_named() {
    assert_refused(
        "a.mir",
        &[
            ("bb.0:\n%0 = iad.1s32 1, 2", 2, "no operation `iad`"),
            ("bb.0:\n%0 = constVec.1s32 1", 2, "does not have the type"),
            ("bb.0:\n%0 = iadd.1s32 1", 2, "takes 2 operands, not 1"),
            ("bb.0:\n%0 = iadd.1s32 %1, 2", 2, "`%1` is never defined"),
            (
                "bb.0:\n%0 = const.1s32 4294967296",
                2,
                "not a 32-bit integer",
            ),
            ("bb.0:\n%0 = print.1s32 1", 2, "gives no result"),
            ("bb.0:\n%0 = COPY %r3_0", 2, "no argument arrives"),
            ("bb.0:\nbrz.1s32 0, %bb.1", 2, "no block"),
            ("bb.0:\nbb.0:", 2, "second block"),
            ("bb.0 (freq -1):", 1, "frequency"),
            ("bb.0:\nbb.1:\n%0 = PHI 1, %bb.1", 3, "no value for bb.0"),
        ],
    );
    assert_refused(
        "a.il",
        &[
            ("v_1 <- 1", 1, "expected `function"),
            ("function f\nprint.1s32 v_1", 2, "never assigned"),
            ("function f\nif 1 then\nprintEol", 2, "never closed"),
            ("function f\ndone", 2, "nothing to close"),
            ("function f\nelse", 2, "has no `if`"),
            ("function f\nbrz.1s32 0 1", 2, "no branches"),
        ],
    );
}

#[test]
fn damaged_programs_are_survived() {
    assert_damage_is_survived("a.mir", GCD);
    assert_damage_is_survived(
        "a.mir",
        include_str!("../../../../tests/programs/set-a/fib.mir"),
    );
    assert_damage_is_survived("a.il", COLLATZ);
}
