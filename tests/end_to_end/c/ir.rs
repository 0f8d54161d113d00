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

#[test]
fn every_spelling_of_a_number_gives_its_bits() {
    let cases: [(&str, &str, u64); 24] = [
        ("float", "f0x40490FDB", 0x4049_0fdb),
        ("float", "+inf", 0x7f80_0000),
        ("float", "-inf", 0xff80_0000),
        ("float", "+qnan", 0x7fc0_0000),
        ("float", "-qnan", 0xffc0_0000),
        ("float", "+nan(0x5)", 0x7fc0_0005),
        ("float", "-snan(0x1)", 0xff80_0001),
        ("float", "0x1.8p1", 0x4040_0000),
        ("float", "-0x1.0p-149", 0x8000_0001),
        ("float", "+1.000000e-01", 0x3dcc_cccd),
        ("float", "-0.0", 0x8000_0000),
        // Rounding to a double first would give a tie, and then 1.
        ("float", "1.00000005960464477539062501", 0x3f80_0001),
        ("float", "0x3FB99999A0000000", 0x3dcc_cccd),
        ("float", "0xFFF4000020000000", 0xffa0_0001),
        ("float", "0x7FF8000020000000", 0x7fc0_0001),
        ("double", "f0x400921FB54442D11", 0x4009_21fb_5444_2d11),
        ("double", "0x7FF0000000000001", 0x7ff0_0000_0000_0001),
        ("double", "+snan(0x4000000000000)", 0x7ff4 << 48),
        ("double", "4.940660e-324", 1),
        ("double", "+0x10.fp5", 0x4080_f000 << 32),
        ("i32", "u0x8000", 0x8000),
        ("i32", "s0x8000", 0xffff_8000),
        ("i64", "-4294967297", 0xffff_fffe_ffff_ffff),
        ("b32", "-2", 0xffff_fffe),
    ];
    let (mut globals, mut body, mut expected) = (String::new(), String::new(), String::new());
    for (n, (ty, text, bits)) in cases.into_iter().enumerate() {
        globals += &format!("@g{n} = global {{ {ty}, i64 }} {{ {ty} {text}, i64 0 }}\n");
        body += &format!("  %v{n} = load i64, ptr @g{n}\n  call void @show(i64 %v{n})\n");
        expected += &format!("{}\n{}\n", (bits >> 32) as i32, bits as i32);
    }
    let program = format!(
        "{globals}define void @show(i64 %both) {{
          %top = lshr i64 %both, 32
          %high = trunc i64 %top to i32
          %low = trunc i64 %both to i32
          call void @printLn(i32 %high)
          call void @printLn(i32 %low)
          ret void
        }}
        define void @main() {{\n{body}  ret void\n}}"
    );
    project(&program).prints("a.ll", &expected);
    for wrong in ["f0x40490FD", "1.0e39", "+nan(0x)", "0x1.8", "+infinity"] {
        project(&program.replace("f0x40490FDB", wrong))
            .refuses("a.ll", &["does not suit its type", "a.ll:1"]);
    }
}

#[test]
fn the_syntax_of_old_and_new_versions_is_read() {
    let program = r#"/* A comment
      of two lines. */
@table = constant { [3 x i32] } { [3 x i32] [i32 5, /* "} */ i32 6, i32 7] }
define void @main() {
  %old = load i32, i32* getelementptr inbounds ({ [3 x i32] }, { [3 x i32] }* @table, i32 0, inrange i32 0, i32 2)
  call void @printLn(i32 %old) nounwind /* } ; " and
    more */
  %new = load i32, ptr getelementptr inbounds nuw inrange(-4, 8) (i8, ptr @table, i32 4)
  call void @printLn(i32 %new)
  %second = getelementptr nusw i8, ptr @table, i32 4
  %address = ptrtoaddr ptr %second to i32
  %distance = sub i32 %address, ptrtoaddr (ptr @table to i32)
  call void @printLn(i32 %distance)
  %is = call i1 @llvm.is.fpclass.f64(double +inf, /* (inf zero) */ i32 612)
  call void @printLn(i1 %is)
  ret void
}
!0 = !{!"/*"}
^0 = module: (path: "a.o", hash: (0, 0, 0, 0, 0))
"#;
    project(program).prints("a.ll", "7\n6\n4\n1\n");
    project(&program.replace("zero) */", "zero)")).refuses("a.ll", &["`*/`", "a.ll:14"]);
}
