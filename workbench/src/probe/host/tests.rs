//! The harness's logic, on a model of a processor whose clock is noisy and drifts.

use super::forms::{Bank, Form};
use super::harness::{Clock, Kernel};
use super::instruction::Instruction;
use super::*;
use fastrand::Rng;
use std::collections::BTreeMap;

/// Issues in order, as soon as the registers and a port allow.
struct Model {
    rng: Rng,
    ticks_per_cycle: f64,
    /// The cycles of the code that is in the cache.
    cached: f64,
}

impl Model {
    fn new(seed: u64) -> Model {
        Model {
            rng: Rng::with_seed(seed),
            ticks_per_cycle: 0.7,
            cached: 0.0,
        }
    }
}

/// The latency, the port, and the cycles for which the port is busy.
fn resources(form: &Form) -> (f64, usize, f64) {
    match form.name {
        "imul" => (3.0, 1, 1.0),
        "addsd" | "subsd" => (4.0, 2, 0.5),
        "mulsd" => (4.0, 3, 0.5),
        "divsd" => (13.0, 3, 4.0),
        _ => (1.0, 0, 0.25),
    }
}

impl Clock for Model {
    /// The cycles of one call.
    type Code = f64;

    fn supports(&self, form: &Form) -> bool {
        [
            "add", "sub", "shl", "mov", "imul", "addsd", "subsd", "mulsd", "divsd",
        ]
        .contains(&form.name)
    }

    fn assemble(&mut self, kernel: &Kernel) -> Result<f64> {
        let (mut ready, mut free) = ([[0.0; 16]; 2], [0.0; 4]);
        let (mut now, mut end) = (0.0_f64, 0.0_f64);
        for _ in 0..kernel.copies {
            for instruction in &kernel.sequence {
                let (latency, port, busy) = resources(instruction.form);
                let ready = &mut ready[usize::from(instruction.form.bank == Bank::Vector)];
                let operands = instruction.registers().map(|it| ready[usize::from(it.1)]);
                now = operands.fold(now.max(free[port]), f64::max);
                free[port] = now + busy;
                ready[usize::from(instruction.destination)] = now + latency;
                end = end.max(now + latency);
            }
            if kernel.fenced {
                end += 20.0;
                now = end;
            }
        }
        Ok(end)
    }

    fn ticks(&mut self, &code: &f64, calls: u32) -> u64 {
        if self.rng.u32(..3000) == 0 {
            self.ticks_per_cycle = 0.5 + self.rng.f64() / 2.0;
        }
        let cold = std::mem::replace(&mut self.cached, code) != code;
        let disturbance = if self.rng.u8(..3) > 0 {
            self.rng.f64() * 9000.0
        } else {
            0.0
        };
        let cycles = 300.0 + code * f64::from(calls) + f64::from(cold) * 5000.0 + disturbance;
        (cycles * self.ticks_per_cycle) as u64
    }
}

fn read(text: &str) -> Result<Vec<Instruction>> {
    sequence::read(&Source::new("in.s", text), |form| form.name != "crc32")
}

#[test]
fn figures_and_categories_come_through_the_noise() {
    for seed in 0..5 {
        let rows = survey::survey(&mut Model::new(seed)).unwrap().0;
        for row in &rows {
            let (latency, _, busy) = resources(row.form);
            let near = |found: f64, truth: f64| (found / truth - 1.0).abs() < 0.02;
            assert!(
                near(row.latency, latency),
                "{}: {}",
                row.form.name,
                row.latency
            );
            assert!(
                near(row.throughput, busy),
                "{}: {}",
                row.form.name,
                row.throughput
            );
        }
        let categories: Vec<_> = rows.iter().filter_map(|row| row.category).collect();
        // `mulsd` has the figures of `addsd`, but another port.
        assert_eq!(
            categories.join(" "),
            "add add add add imul addsd addsd mulsd divsd"
        );
    }
}

#[test]
fn the_longest_chain_is_started_first() {
    let choice = order::fastest(&mut Model::new(0), &read(SAMPLE).unwrap()).unwrap();
    let figures = (choice.cycles.round(), choice.cycles_as_written.round());
    assert_eq!((choice.among, figures), (Some(120), (9.0, 12.0)));
    assert_eq!(read(&choice.to_string()), Ok(choice.order));
}

#[test]
fn the_written_order_stays_unless_another_is_faster() {
    let written = read("add rax, 1\nadd rbx, 1\nadd rcx, 1").unwrap();
    let choice = order::fastest(&mut Model::new(0), &written).unwrap();
    assert_eq!((choice.among, choice.order), (Some(6), written));
}

/// What each register that is written holds in the end, as an expression.
fn effect(order: &[Instruction]) -> BTreeMap<String, String> {
    let mut state = BTreeMap::new();
    for instruction in order {
        let names: Vec<_> = instruction
            .registers()
            .map(|(bank, it)| bank.name(it))
            .collect();
        let inputs = names
            .iter()
            .map(|name| state.get(name).unwrap_or(name).as_str());
        let value = format!("[{instruction}]({})", inputs.collect::<Vec<_>>().join(" "));
        state.insert(names[0].clone(), value);
    }
    state
}

#[test]
fn a_chosen_order_computes_the_same_and_is_no_slower() {
    let (mut rng, mut improved_stepwise) = (Rng::with_seed(1), 0);
    for length in [2, 4, 6, 8, 10, 12, 12, 12] {
        let line = |_| {
            let name = rng
                .choice(["imul", "add", "mov", "mulsd", "divsd"])
                .unwrap();
            let bank = if name.ends_with("sd") { "xmm" } else { "r" };
            format!("{name} {bank}{}, {bank}{}\n", rng.u8(8..14), rng.u8(8..14))
        };
        let written = read(&(0..length).map(line).collect::<String>()).unwrap();
        let mut model = Model::new(length);
        let choice = order::fastest(&mut model, &written).unwrap();
        assert_eq!(effect(&choice.order), effect(&written));
        let [after, before] = [choice.order, written].map(|it| model.assemble(&Kernel::fenced(it)));
        assert!(after <= before);
        improved_stepwise += u32::from(choice.among.is_none() && after < before);
    }
    assert!(improved_stepwise > 0);
}

#[test]
fn a_clock_that_stands_still_is_refused() {
    struct Stopped;
    impl Clock for Stopped {
        type Code = ();
        fn supports(&self, _: &Form) -> bool {
            true
        }
        fn assemble(&mut self, _: &Kernel) -> Result<()> {
            Ok(())
        }
        fn ticks(&mut self, (): &(), _: u32) -> u64 {
            0
        }
    }
    assert!(
        report(&mut Stopped, None)
            .unwrap_err()
            .contains("too coarse")
    );
}

#[test]
fn instructions_have_the_bytes_that_an_assembler_gives() {
    let cases: [(&str, &[u8]); 7] = [
        ("imul rax, r9", &[0x49, 0x0f, 0xaf, 0xc1]),
        ("popcnt r15, rbp", &[0xf3, 0x4c, 0x0f, 0xb8, 0xfd]),
        ("NEG R12 ; negates", &[0x49, 0xf7, 0xdc]),
        ("sar\trdi,0x3f", &[0x48, 0xc1, 0xff, 0x3f]),
        ("mov rbx, -2", &[0x48, 0xc7, 0xc3, 0xfe, 0xff, 0xff, 0xff]),
        ("addps xmm4, xmm1", &[0x0f, 0x58, 0xe1]),
        ("pmulld xmm8, xmm15", &[0x66, 0x45, 0x0f, 0x38, 0x40, 0xc7]),
    ];
    for (text, bytes) in cases {
        let mut code = Vec::new();
        read(text).unwrap()[0].encode(&mut code);
        assert_eq!(code, bytes, "{text}");
    }
}

#[test]
fn a_sequence_can_name_nothing_but_registers_and_known_instructions() {
    for (text, cause) in [
        ("\nsyscall", "in.s:2: \"syscall\" is not one of"),
        (
            "add rsp, 8",
            "in.s:1: expected `add REG, REG` or `add REG, INT32`",
        ),
        ("mov rax, [rbx]", "in.s:1: expected `mov REG, REG`"),
        ("shl rax, 64", "in.s:1: expected `shl REG, 0..63`"),
        ("addsd xmm0, rax", "one of xmm0 to xmm15"),
        ("crc32 rax, rbx", "in.s:1: this processor has no `crc32`"),
        ("# nothing", "in.s has no instructions"),
        (
            &"inc rax\n".repeat(17),
            "in.s:17: a sequence may have up to 16",
        ),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
