//! LLVM's intrinsics and atomic operations, each against a value worked out from its definition.

use super::projects;

/// The result's type, the call after `@llvm.`, and the result.
#[rustfmt::skip]
const CALLS: &[(&str, &str, &str)] = &[
    ("{ double, i32 }", "frexp.f64.i32(double -12.0)", "double -0.75, i32 4"),
    ("{ half, i32 }", "frexp.f16.i32(half 0xH0001)", "half 0.5, i32 -23"),
    ("{ float, float }", "modf.f32(float -2.5)", "float -0.5, float -2.0"),
    ("{ <2 x bfloat>, <2 x bfloat> }", "modf.v2bf16(<2 x bfloat> <bfloat 1.25, bfloat +inf>)", "<2 x bfloat> <bfloat 0.25, bfloat 0.0>, <2 x bfloat> <bfloat 1.0, bfloat +inf>"),
    ("{ double, double }", "sincos.f64(double 0.0)", "double 0.0, double 1.0"),
    ("double", "powi.f64.i32(double -2.0, i32 -3)", "-0.125"),
    ("<2 x float>", "powi.v2f32.i16(<2 x float> <float 3.0, float +qnan>, i16 0)", "splat (float 1.0)"),
    ("half", "ldexp.f16.i32(half 1.5, i32 -24)", "0xH0002"),
    ("float", "exp10.f32(float 3.0)", "1000.0"),
    ("double", "atan2.f64(double -0.0, double 1.0)", "-0.0"),
    ("double", "fma.f64(double 0x1.00000004p0, double 0x1.00000004p0, double -0x1.00000008p0)", "0x1.0p-60"),
    // The product is a tie, which the tiny term decides.
    ("bfloat", "fma.bf16(bfloat 0x1.1p0, bfloat 0x1.1p0, bfloat 0x1.0p-100)", "0x1.22p0"),
    ("bfloat", "fma.bf16(bfloat 0x1.1p0, bfloat 0x1.1p0, bfloat -0x1.0p-100)", "0x1.2p0"),
    ("half", "fmuladd.f16(half 3.0, half 4.0, half 0.5)", "12.5"),
    ("half", "copysign.f16(half +snan(0x1), half -1.0)", "-snan(0x1)"),
    ("i1", "is.fpclass.bf16(bfloat 0xR0040, i32 128)", "true"),
    ("float", "canonicalize.f32(float +snan(0x1))", "+nan(0x1)"),
    ("double", "minimum.f64(double 0.0, double -0.0)", "-0.0"),
    ("float", "maximum.f32(float 1.0, float +qnan)", "+qnan"),
    ("float", "maximumnum.f32(float +qnan, float -1.0)", "-1.0"),
    ("double", "roundeven.f64(double 2.5)", "2.0"),
    ("i64", "lround.i64.f32(float -2.5)", "-3"),
    ("i32", "lrint.i32.f16(half 2.5)", "2"),
    ("<2 x i8>", "fptosi.sat.v2i8.v2f32(<2 x float> <float -300.0, float +qnan>)", "<i8 -128, i8 0>"),
    ("i40", "fptoui.sat.i40.f64(double 1.0e30)", "-1"),
    ("i16", "convert.to.fp16.f64(double 1.0)", "15360"),
    ("i32", "get.rounding()", "1"),
    ("double", "experimental.constrained.fdiv.f64(double 1.0, double 4.0, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\")", "0.25"),
    ("i1", "experimental.constrained.fcmps.f32(float 1.0, float 2.0, metadata !\"olt\", metadata !\"fpexcept.strict\")", "true"),
    ("float", "experimental.constrained.sqrt.f32(float 9.0, metadata !\"round.tonearest\", metadata !\"fpexcept.ignore\")", "3.0"),
    ("half", "vector.reduce.fmax.v3f16(<3 x half> <half 1.0, half +qnan, half 2.0>)", "2.0"),
    ("float", "vector.reduce.fmul.v2f32(float 2.0, <2 x float> <float 3.0, float 4.0>)", "24.0"),
    ("<4 x i8>", "vector.reverse.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>)", "<i8 4, i8 3, i8 2, i8 1>"),
    ("{ <2 x i8>, <2 x i1> }", "uadd.with.overflow.v2i8(<2 x i8> <i8 200, i8 1>, <2 x i8> splat (i8 100))", "<2 x i8> <i8 44, i8 101>, <2 x i1> <i1 true, i1 false>"),
    ("<2 x i8>", "sshl.sat.v2i8(<2 x i8> <i8 -20, i8 -16>, <2 x i8> <i8 3, i8 2>)", "<i8 -128, i8 -64>"),
    ("i32", "ushl.sat.i32(i32 3, i32 31)", "-1"),
    ("i8", "clmul.i8(i8 -125, i8 3)", "-123"),
    ("i32", "pext.i32(i32 u0x12345678, i32 u0xFF00F0)", "u0x347"),
    ("i64", "pdep.i64(i64 u0x347, i64 u0xFF000000F0)", "u0x3400000070"),
    // The lanes that are off lie outside the table, or at no address at all.
    ("<4 x i16>", "masked.load.v4i16.p0(ptr @table, i32 2, <4 x i1> <i1 false, i1 true, i1 true, i1 false>, <4 x i16> splat (i16 9))", "<i16 9, i16 2, i16 3, i16 9>"),
    ("<2 x i16>", "masked.gather.v2i16.v2p0(<2 x ptr> align 2 <ptr inttoptr (i32 -1 to ptr), ptr @table>, <2 x i1> <i1 false, i1 true>, <2 x i16> zeroinitializer)", "<i16 0, i16 1>"),
    ("<4 x i16>", "masked.expandload.v4i16(ptr @table, <4 x i1> <i1 false, i1 true, i1 false, i1 true>, <4 x i16> zeroinitializer)", "<i16 0, i16 1, i16 0, i16 2>"),
];

/// An operation on a place, its type, and the value there before and after.
#[rustfmt::skip]
const UPDATES: &[(&str, &str, &str, &str)] = &[
    ("atomicrmw uinc_wrap ptr @place, i8 5 monotonic", "i8", "5", "0"),
    ("atomicrmw udec_wrap ptr @place, i8 5 monotonic", "i8", "0", "5"),
    ("atomicrmw udec_wrap ptr @place, i8 5 monotonic", "i8", "3", "2"),
    ("atomicrmw usub_cond ptr @place, i32 5 monotonic", "i32", "4", "4"),
    ("atomicrmw usub_sat ptr @place, i32 5 monotonic", "i32", "4", "0"),
    ("atomicrmw fminimum ptr @place, half -0.0 seq_cst", "half", "0.0", "-0.0"),
    ("atomicrmw volatile elementwise fadd ptr @place, <2 x float> splat (float 1.0) seq_cst", "<2 x float>", "<float 1.0, float 2.0>", "<float 2.0, float 3.0>"),
    ("call void @llvm.masked.store.v2i32.p0(<2 x i32> <i32 7, i32 8>, ptr align(4) \"a\"=\"b\" @place, <2 x i1> <i1 false, i1 true>)", "<2 x i32>", "<i32 1, i32 2>", "<i32 1, i32 8>"),
    ("call void @llvm.masked.compressstore.v2i32(<2 x i32> <i32 7, i32 8>, ptr @place, <2 x i1> <i1 false, i1 true>)", "<2 x i32>", "<i32 1, i32 2>", "<i32 8, i32 2>"),
];

/// Prints the number of each case whose bytes differ from those expected, and then `-1`.
const FRAME: &str = "@table = constant [3 x i16] [i16 1, i16 2, i16 3]
@place = global i256 0, align 16
@wanted = global i256 0, align 16
define void @compare(i32 %case) noinline {
  %a = load volatile i256, ptr @place
  %b = load volatile i256, ptr @wanted
  store i256 0, ptr @place
  store i256 0, ptr @wanted
  %same = icmp eq i256 %a, %b
  br i1 %same, label %done, label %wrong
wrong:
  call void @printLn(i32 %case)
  br label %done
done:
  ret void
}
define void @main() {
CASES
  call void @printLn(i32 -1)
  ret void
}";

#[test]
fn each_gives_the_value_that_the_language_reference_defines() {
    let calls = CALLS.iter().enumerate().map(|(n, &(ty, call, wanted))| {
        let action = format!("%r{n} = call {ty} @llvm.{call}\nstore {ty} %r{n}, ptr @place");
        match ty.starts_with('{') {
            true => (action, ty, format!("{{ {wanted} }}")),
            false => (action, ty, wanted.into()),
        }
    });
    let updates = UPDATES.iter().map(|&(update, ty, before, after)| {
        (
            format!("store {ty} {before}, ptr @place\n{update}"),
            ty,
            after.into(),
        )
    });
    let case = |(n, (action, ty, wanted)): (usize, (String, &str, String))| {
        format!("{action}\nstore {ty} {wanted}, ptr @wanted\ncall void @compare(i32 {n})\n")
    };
    let cases: String = calls.chain(updates).enumerate().map(case).collect();
    let program = FRAME.replace("CASES", &cases);
    for project in projects(&[("a.ll", &program)]) {
        project.prints("a.ll", "-1\n");
        project.write("a.ll", program.replace("round.tonearest", "round.upward"));
        project.refuses("a.ll", &["the rounding mode `upward`"]);
    }
}

#[test]
fn clangs_builtins_reach_them() {
    let program = r#"#include <stdio.h>
        volatile double x = 6.5;
        double strict(double y) {
        #pragma STDC FENV_ACCESS ON
          return y * y + (y < 7) + (int)y;
        }
        int main(void) {
          int exponent;
          double whole, fraction = __builtin_modf(x, &whole), scaled = __builtin_frexp(x, &exponent);
          printf("%g %g %g %d %g %g\n", whole, fraction, scaled, exponent, __builtin_powi(x, exponent), strict(x));
        }"#;
    for project in projects(&[("a.c", program)]) {
        project.prints("a.c", "6 0.5 0.8125 3 274.625 49.25\n");
    }
}
