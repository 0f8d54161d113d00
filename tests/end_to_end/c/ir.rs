//! IR written by hand, which needs no clang.

use super::Project;

const PROGRAM: &str = r#"%pair = type { i8, [2 x i16] }
@table = internal constant [2 x %pair] [%pair zeroinitializer, %pair { i8 -1, [2 x i16] [i16 7, i16 -9] }]
@last = global ptr getelementptr ([2 x %pair], ptr @table, i32 0, i32 1, i32 1, i32 1)
declare void @printLn(i32)

define internal { i3, i100 } @mix(i3 %small, i100 %wide) {
  %next = add i3 %small, 3
  %count = zext i3 %next to i100
  %product = mul i100 %wide, -18446744073709551617
  %shifted = ashr i100 %product, %count
  %1 = insertvalue { i3, i100 } poison, i3 %next, 0
  %2 = insertvalue { i3, i100 } %1, i100 %shifted, 1
  ret { i3, i100 } %2
}

define i32 @main() {
  br label %loop
done:
  %top = lshr i100 %wide, 64
  %word = trunc i100 %top to i32
  call void @printLn(i32 %word)
  %address = load ptr, ptr @last
  %half = load i16, ptr %address, align 1
  %signed = sext i16 %half to i32
  call void @printLn(i32 %signed)
  %lanes = icmp slt <4 x i8> <i8 1, i8 -1, i8 2, i8 -2>, zeroinitializer
  %bits = bitcast <4 x i1> %lanes to i4
  %mask = zext i4 %bits to i32
  call void @printLn(i32 %mask)
  ret i32 0
loop:
  %old = phi i3 [ 0, %0 ], [ %small, %loop ]
  %both = call { i3, i100 } @mix(i3 %old, i100 640)
  %small = extractvalue { i3, i100 } %both, 0
  %wide = extractvalue { i3, i100 } %both, 1
  %again = icmp sgt i3 %small, 0
  br i1 %again, label %loop, label %done
}
"#;

fn project(text: &str) -> Project {
    Project::new("no clang", &[("a.ll", text)])
}

#[test]
fn odd_widths_and_aggregates_run() {
    // The loop ends when 6 is -2 in three bits; -640 (2^64 + 1) / 2^6 lies just below -10 * 2^64.
    project(PROGRAM).prints("a.ll", "-11\n-9\n10\n");
}

#[test]
fn mistakes_are_shown_on_their_line() {
    let deep = format!(
        "@last = global {}i8{} zeroinitializer ;",
        "[1 x ".repeat(5000),
        "]".repeat(5000)
    );
    let cases = [
        (
            "add i3 %small",
            "add i3 %smal",
            ["`%smal` is not defined", "a.ll:7"],
        ),
        ("add i3 %small", "add i4 %small", ["another type", "a.ll:7"]),
        ("ashr i100", "sdiv i100", ["wider than 64 bits", "a.ll:10"]),
        ("%done\n}", "%gone\n}", ["the name of a block", "a.ll:37"]),
        ("[ 0, %0 ], ", "", ["`phi`", "a.ll:17"]),
        ("type { i8,", "type { %pair,", ["nest", "a.ll:1"]),
        ("@last = ", &deep, ["nest", "a.ll:3"]),
        (
            "%pair =",
            "target datalayout = \"e-i64:64\"\n%pair =",
            ["32-bit pointers", "a.ll:1"],
        ),
    ];
    for (right, wrong, words) in cases {
        project(&PROGRAM.replacen(right, wrong, 1)).refuses("a.ll", &words);
    }
}

#[test]
fn damaged_text_never_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<_> = PROGRAM.split_inclusive([' ', '\n']).collect();
    for _ in 0..300 {
        let mut damaged = words.clone();
        damaged[random.usize(..words.len())] = words[random.usize(..words.len())];
        let output = project(&damaged.concat()).run("a.ll --max-cycles 10000");
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{}",
            damaged.concat()
        );
        assert!(
            !String::from_utf8_lossy(&output.stderr).contains("bug in Bowyer"),
            "{}",
            damaged.concat()
        );
    }
}
