//! The answers that selection gives the optimiser.

use bowyer_ir::range::Range;
use bowyer_ir::selection::{Given, IdiomOutcome, Price, Selection, Signature};
use bowyer_ir::{Operand, Type, VectorOp};
use bowyer_lower::Adviser;
use bowyer_model::Target;
use bowyer_specgen::Spec;
use bowyer_testing::{read_text, tile};
use std::rc::Rc;

/// The price of the last instruction of a function. A vector that it builds is a constant.
fn price(target: &Target, params: &str, body: &str) -> Option<Rc<Price>> {
    let text =
        format!("function @main() {{\nreturn\n}}\nfunction @f({params}) {{\n{body}\nreturn\n}}");
    let program = read_text("a.ir", &text, target).unwrap();
    let function = program
        .functions
        .values()
        .find(|it| it.name == "f")
        .unwrap();
    let inst = function.insts().last().unwrap();
    let given = |&arg: &Operand| {
        let ty = function.type_of(arg);
        let built = function.insts().find(|it| it.result() == arg.as_value());
        match (arg.as_const(), built.zip(ty.lanes())) {
            (Some(bits), _) => Given::Constant(ty, bits.into()),
            (_, Some((built, shape))) if built.op == bowyer_ir::Op::Vector(VectorOp::Splat) => {
                Given::Constant(ty, shape.pack([built.args[0].as_const().unwrap(); 16]))
            }
            _ => Given::Value(ty),
        }
    };
    Adviser::new(target).price(&Signature {
        op: inst.op.clone(),
        args: inst.args.iter().map(given).collect(),
        results: inst.results.iter().map(|&it| function.values[it]).collect(),
    })
}

#[test]
fn an_instruction_is_priced_as_it_is_selected() {
    let params = "%a, %v: i32x4, %w: i32x4, %h: i16x8, %l: i64, %f: f32";
    // The units of each operation, the latency and the constants.
    let cases: [(&str, &str, &[usize], u32, u32); 12] = [
        ("black-arrow", "%r: i32x4 = vadd %v, %w", &[5], 1, 0),
        ("black-arrow", "%r = shl %a, 3", &[7], 1, 0),
        (
            "black-arrow",
            "%c: i32x4 = splat 7\n%r: i32x4 = vand %v, %c",
            &[5],
            1,
            0,
        ),
        (
            "black-arrow",
            "%r: i32x4 = shuffle %v [3, 2, 1, 0]",
            &[2],
            1,
            1,
        ),
        ("black-arrow", "%r: i16x8 = bitcast %v", &[], 0, 0),
        ("black-arrow", "%r: i32x4 = load [%a, 16]", &[1], 2, 0),
        ("black-arrow", "%r = load [16]", &[1], 2, 0),
        ("black-arrow", "store %v, [%a]", &[1], 2, 0),
        ("black-arrow", "store %a, [%a] if %a", &[7, 1], 3, 0),
        ("black-arrow", "%r: i64 = xor %l, %l", &[5, 5], 1, 0),
        ("dsp", "%r: i32x4 = load align 2 [%a]", &[2], 2, 0),
        ("dsp", "%r: i32x4 = tile dot2.4s32(%h, %h, %v)", &[3], 2, 0),
    ];
    for (name, body, units, latency, constants) in cases {
        let price = price(&tile(name), params, body).unwrap();
        let found = Vec::from_iter(price.operations.iter().map(|it| it.units.len()));
        assert_eq!(
            (&found[..], price.latency, price.constants),
            (units, latency, constants),
            "{body}"
        );
    }
    let dsp = tile("dsp");
    assert_eq!(price(&dsp, params, "%r: f32 = fadd %f, %f"), None);
    let division = price(&dsp, params, "%r = sdiv %a, 10").unwrap();
    assert!(division.operations.iter().all(|it| it.cycles == 1) && division.latency < 16);
}

/// The idioms for the returned value, as `name.type`, with a `+` for a sum. The parameters are `%a`
/// and `%b`, of this type, and the word `%c`.
fn idioms(target: &Target, ty: &str, body: &str) -> Vec<String> {
    let text = format!(
        "function @main(%a, %b, %c) -> i32 {{\n{}\n}}",
        body.replace("; ", "\n")
    );
    let program = read_text("a.ir", &text, target).unwrap();
    let function = &program.functions[program.entry];
    let range = match ty[1..].parse().unwrap() {
        32 => Range::full(Type::I32),
        bits => Range::extended(ty.starts_with('s'), bits),
    };
    let root = function.blocks[function.entry()].terminator.operands()[0].as_value();
    let mut found = Adviser::new(target).idioms(function, &[range, range, Range::full(Type::I32)]);
    let found = found.remove(&root.unwrap()).unwrap_or_default().into_iter();
    Vec::from_iter(found.map(|it| {
        let sum = if it.outcome == IdiomOutcome::Sum {
            "+"
        } else {
            ""
        };
        format!("{}.{}{sum}", it.op.name, it.op.data_type)
    }))
}

const PRODUCT: &str = "%r = mul %a, %b; return %r";

#[test]
fn vector_operations_are_found_by_what_a_lane_does() {
    let (arrow, dsp) = (tile("black-arrow"), tile("dsp"));
    let cases = [
        (
            &arrow,
            "s16",
            "%s = add %a, %b; %t = smax %s, -32768; %r = smin %t, 32767; return %r",
            "iadds.8s16",
        ),
        (
            &arrow,
            "u8",
            "%s = add %a, %b; %r = smin %s, 255; return %r",
            "iadds.16u8",
        ),
        (
            &arrow,
            "u8",
            "%s = sub %a, %b; %r = smax %s, 0; return %r",
            "isubs.8u8",
        ),
        (
            &dsp,
            "u8",
            "%s = add %a, %b; %t = add %s, 1; %r = sshr %t, 1; return %r",
            "avg.16u8",
        ),
        (
            &dsp,
            "s16",
            "%s = sub %a, %b; %n = sub 0, %s; %r = smax %s, %n; return %r",
            "absdiff.8s16",
        ),
        (
            &dsp,
            "s16",
            "%n = sub 0, %a; %r = smax %a, %n; return %r",
            "iabs.8s16",
        ),
        (
            &dsp,
            "s32",
            "%t = smax %a, -5; %r = smin %t, 99; return %r",
            "clamp.4s32",
        ),
        (
            &dsp,
            "s16",
            "%p = mul %a, %b; %r = sshr %p, 16; return %r",
            "mulh.8s16",
        ),
        (
            &dsp,
            "u16",
            "%p = mul %a, %b; %r = ushr %p, 16; return %r",
            "mulh.8u16",
        ),
        (
            &dsp,
            "s16",
            "%p = mul %a, %b; %q = add %p, 16384; %s = sshr %q, 15; %r = smin %s, 32767; return %r",
            "mulq15.8s16",
        ),
        (
            &dsp,
            "s32",
            "%x: i64 = sconvert %a; %y: i64 = sconvert %b; %p: i64 = mul %x, %y; \
            %q: i64 = add %p, 0x40000000:i64; %s: i64 = sshr %q, 31:i64; \
            %m: i64 = smin %s, 0x7fffffff:i64; %r = sconvert %m; return %r",
            "mulq31.4s32",
        ),
        (
            &dsp,
            "s32",
            "%q = add %a, 128; %s = sshr %q, 8; %t = smax %s, -32768; %r = smin %t, 32767; return %r",
            "narrow.4s32",
        ),
        (
            &dsp,
            "s16",
            "%q = add %a, 8; %r = sshr %q, 4; return %r",
            "shrr.8s16",
        ),
        (
            &dsp,
            "u32",
            "%h = shl %a, 5; %l = ushr %a, 27; %r = or %h, %l; return %r",
            "rol.4u32",
        ),
        (
            &dsp,
            "s32",
            "%p = mul %a, %b; %r = add %p, %c; return %r",
            "mac.8s16",
        ),
        (
            &dsp,
            "s32",
            "%p = mul %a, %b; %r = sub %c, %p; return %r",
            "msub.4s32",
        ),
        (&dsp, "u32", "%r = clz %a; return %r", "clz.4u32"),
        (&dsp, "s16", PRODUCT, "dot2.4s32+"),
        (&dsp, "s16", "%r = mul %a, %a; return %r", "dot2.4s32+"),
        (&dsp, "u8", PRODUCT, "dot4.16u8+"),
        (&dsp, "s32", PRODUCT, "mac.4s32+"),
        (
            &dsp,
            "u8",
            "%h = umax %a, %b; %l = umin %a, %b; %r = sub %h, %l; return %r",
            "sad.16u8+",
        ),
        (
            &dsp,
            "u8",
            "%s = sub %a, %b; %n = sub 0, %s; %t = slt %s, 0; %r = select %t, %n, %s; return %r",
            "sad.16u8+",
        ),
        (&dsp, "s16", "return %a", "sum.8s16+"),
    ];
    let missed = cases.map(|(target, ty, body, name)| {
        let found = idioms(target, ty, body);
        (!found.iter().any(|it| it == name)).then(|| format!("{name} is not in {found:?}"))
    });
    assert_eq!(Vec::from_iter(missed.into_iter().flatten()), [""; 0]);
}

#[test]
fn an_idiom_holds_for_every_value_in_the_ranges() {
    let dsp = tile("dsp");
    assert!(
        !idioms(&dsp, "u16", PRODUCT)
            .iter()
            .any(|it| it.starts_with("dot"))
    );
    let sums = idioms(&dsp, "u16", "return %a");
    assert!(!sums.iter().any(|it| it == "sum.8s16+" || it == "sum.16u8+"));
    let nearly = "%s = add %a, %b; %t = smax %s, -32767; %r = smin %t, 32767; return %r";
    assert!(
        !idioms(&dsp, "s16", nearly)
            .iter()
            .any(|it| it == "iadds.8s16")
    );
}

#[test]
fn a_sum_takes_each_lane_once_however_it_is_spelled() {
    let isa = "{name: sums, extends: black-arrow-0.5, operations: {
        dot: {units: [ALU], types: [8s16], operands: [a, b, scalar s32 c],
            meaning: 'reduce_add(s32(a) * s32(b)) + c'},
        halves: {units: [ALU], types: [4s32], operands: [c, 8s16 a, 8s16 b],
            meaning: 's32(a[lane]) * s32(b[lane]) + (c + s32(b[7 - lane]) * s32(a[7 - lane]))'},
        wraps: {units: [ALU], types: [4s32], operands: [s16 a, s16 b, c],
            meaning: 's32(a[2 * lane]) * s32(b[2 * lane]) + s32(a[2 * lane + 1]) * s32(b[2 * lane + 1]) + c'},
        crosses: {units: [ALU], types: [4s32], operands: [8s16 a, 8s16 b],
            meaning: 's32(a[lane]) * s32(b[lane + 4]) + s32(a[lane + 4]) * s32(b[lane])'}}}";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("isa.yaml"), isa).unwrap();
    let text = include_str!("../../../../specs/tiles/black-arrow.yaml");
    let text = text.replace("isa: black-arrow-0.5", "isa: isa.yaml");
    let target = Spec::parse(&text, folder.path().join("tile.yaml"))
        .unwrap()
        .into_target();
    let mut found = idioms(&target, "s16", PRODUCT);
    found.sort();
    assert_eq!(found, ["dot.8s16+", "halves.4s32+"]);
}
