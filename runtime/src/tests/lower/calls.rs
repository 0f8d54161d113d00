//! The stack's depth, and the faults that the calling convention raises.

use super::execute::execute;
use super::lower;
use bowyer_ir::{
    Binary, Builder, Function, FunctionId, Location, Op, Operand, Program, Symbol, Terminator, Type,
};
use bowyer_machine::asm::FaultAddress;
use bowyer_model::Fault;
use bowyer_testing::tile;
use cranelift_entity::EntityRef;

fn returning(mut builder: Builder, result: Operand) -> Function {
    builder.terminate(Terminator::Return(vec![result]));
    builder.function.results = vec![Type::I32];
    builder.finish()
}

/// Runs an entry point of one parameter, which returns what `body` gives.
fn run(
    argument: u32,
    body: impl Fn(&mut Builder, Operand) -> Operand,
) -> Result<i32, &'static str> {
    let mut builder = Builder::new("main", Location::default());
    let parameter = builder.add_entry_param(Type::I32);
    let result = body(&mut builder, parameter.into());
    let function = returning(builder, result);
    let target = tile("black-arrow");
    let lowered = lower(&Program::of_function(function, "main"), &target, true).unwrap();
    match execute(&lowered, &target, &[argument]) {
        Ok(finish) => Ok(finish.returned.unwrap()),
        Err(Fault::Misaligned { address, .. }) => Err(FaultAddress::explain(address).unwrap()),
        Err(other) => panic!("{other}"),
    }
}

fn sum_up_to(builder: &mut Builder, n: Operand) -> Operand {
    let [deeper, bottom] = [(); 2].map(|()| builder.function.add_block());
    builder.branch(n, deeper, bottom);
    builder.start(bottom);
    builder.terminate(Terminator::Return(vec![Operand::ZERO]));
    builder.start(deeper);
    let itself = Operand::Address(Symbol::Function(FunctionId::new(0)), 0);
    let args = [itself, builder.binary(Binary::Sub, n, Operand::i32(1))];
    let rest = builder.value(Op::Call, &args, Type::I32);
    builder.binary(Binary::Add, rest, n)
}

#[test]
fn recursion_goes_deep_and_then_overflows() {
    assert_eq!(run(30_000, sum_up_to), Ok(450_015_000));
    assert_eq!(run(40_000, sum_up_to), Err("stack overflow"));
}

#[test]
fn alloca_overflows_whatever_the_size() {
    let allocate = |builder: &mut Builder, size| {
        let address = builder.value(Op::Alloca, &[size], Type::I32);
        builder.binary(Binary::And, address, Operand::i32(15))
    };
    assert_eq!(run(100_001, allocate), Ok(0));
    for size in [1 << 20, 1 << 31, u32::MAX] {
        assert_eq!(run(size, allocate), Err("stack overflow"));
    }
}

#[test]
fn a_stray_function_pointer_faults() {
    let outcome = run(12, |builder, pointer| {
        builder.value(Op::Call, &[pointer], Type::I32)
    });
    assert_eq!(
        outcome,
        Err("call through a pointer to no function of that type")
    );
}

#[test]
fn calls_through_pointers_reach_few_callees_or_many() {
    let target = tile("tiny");
    for count in [2, 9] {
        let mut main = Builder::new("main", Location::default());
        let which = main.add_entry_param(Type::I32).into();
        let pointer = (1..=count).fold(Operand::ZERO, |other, k| {
            let callee = Operand::Address(Symbol::Function(FunctionId::new(k as usize)), 0);
            let args = [
                main.binary(Binary::Eq, which, Operand::i32(k)),
                callee,
                other,
            ];
            main.value(Op::Select, &args, Type::I32)
        });
        let once = main.value(Op::Call, &[pointer, Operand::i32(10)], Type::I32);
        let twice = main.value(Op::Call, &[pointer, once], Type::I32);
        let mut program = Program::of_function(returning(main, twice), "main");
        for k in 1..=count {
            let mut scale = Builder::new("scale", Location::default());
            let x = scale.add_entry_param(Type::I32).into();
            let product = scale.binary(Binary::Mul, x, Operand::i32(k));
            program.functions.push(returning(scale, product));
        }
        let lowered = lower(&program, &target, true).unwrap();
        for k in 1..=count {
            let finish = execute(&lowered, &target, &[k as u32]).unwrap();
            assert_eq!(finish.returned, Some(10 * k * k));
        }
    }
}

const CHAIN: &str = "entry @main
global @table[16] { i32 1, i32 2, i32 3, i32 4 }
function @main(%n) -> i32 {
    %x = call @middle(%n)
    %y = call @middle(%x)
    return %y
}
function @middle(%n) -> i32 {
    %x = call @leaf(@table)
    %y = call @leaf(@table+4)
    %xy = mul %x, %y
    %sum = add %xy, %n
    return %sum
}
function @leaf(%p) -> i32 {
    %x = load [%p, 4]
    return %x
}";

#[test]
fn a_caller_has_more_registers_than_its_callee_and_an_address_arrives_where_it_is_loaded() {
    let target = tile("black-arrow");
    let program = bowyer_testing::read_text("chain.ir", CHAIN, &target).unwrap();
    let lowered = lower(&program, &target, true).unwrap();
    assert_eq!(execute(&lowered, &target, &[5]).unwrap().returned, Some(17));
    let [main, middle, leaf] = Vec::from_iter(lowered.functions.values())[..] else {
        panic!("there are three functions");
    };
    assert!(main.register_limits.is_empty());
    assert!(leaf.register_limits[2] < middle.register_limits[2] && middle.register_limits[2] < 16);
    let arrivals = &leaf.blocks.values().next().unwrap().arrivals;
    assert_eq!(arrivals[1].register.to_string(), "r1_0");

    let plain = lower(&program, &target, false).unwrap();
    assert!(
        plain
            .functions
            .values()
            .all(|it| it.register_limits.is_empty())
    );
}
