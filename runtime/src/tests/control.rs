//! Calls and tables on tiles that branch to a register: random programs, and what the checker refuses.

use crate::tests::common::run_listing;
use crate::tests::lower::lower;
use crate::{Argument, Options, Solver};
use bowyer_ir as ir;
use bowyer_judge::check::check;
use bowyer_lower::link::link;
use bowyer_machine::asm::{Listing, Operand};
use bowyer_machine::link_map::LinkMap;
use bowyer_machine::lir::{self, Exit};
use bowyer_model::Target;
use bowyer_schedule::schedule;
use bowyer_testing::{outcome, random_ir, read_text, scalars, showcase, tile};

fn linked(
    program: &ir::Program,
    target: &Target,
    optimise: bool,
) -> (lir::Program, Listing, LinkMap) {
    let options = Options {
        solver: Solver::Fast,
        ..Options::default()
    };
    let lowered = lower(program, target, optimise).unwrap();
    let code = schedule(&lowered, target, &options.for_scheduling()).unwrap();
    let (listing, map) = link(&lowered, &code.functions, target).unwrap();
    check(&lowered, &listing, &map, target).unwrap();
    (lowered, listing, map)
}

#[test]
fn random_programs_do_what_the_interpreter_does() {
    let targets = [showcase(""), tile("dsp")];
    for seed in 0..if bowyer_random::thorough() { 600 } else { 16 } {
        let (program, target) = (random_ir::program(seed), &targets[seed as usize % 2]);
        let numbers = &[2, 7, i32::MIN, 300, -1, 0, 1, 40000][..program.parameters.len()];
        let arguments = Vec::from_iter(numbers.iter().map(|&it| Argument::Integer(it.into())));
        let (_, listing, _) = linked(&program, target, seed % 5 >= 2);
        let text = listing.display(target).to_string();
        let (output, report) = run_listing(&text, target, &arguments).unwrap();
        let expected = outcome(&program, target, &scalars(numbers));
        let returned = report
            .returned
            .map_or(String::new(), |it| format!(" -> {it}"));
        assert_eq!(output + &returned, expected, "seed {seed}: {program}");
    }
}

/// The showcase has no call to a register, so the calls through @all pass their return addresses, and
/// those of @twice link.
const CALLS: &str = "entry @main
    global @all[12] { i32 @a, i32 @b, i32 @c }
    function @main(%x) -> i32 {
        %f = load [@all, %x]
        %y = call %f(%x)
        %z = call @twice(%y)
        %w = call @twice(%z)
        return %w
    }
    function @twice(%x) -> i32 {
        %y = add %x, %x
        return %y
    }
    function @a(%x) -> i32 noinline {
        return 1
    }
    function @b(%x) -> i32 noinline {
        return 2
    }
    function @c(%x) -> i32 noinline {
        return 3
    }";

#[test]
fn the_checker_refuses_wrong_addresses_of_code() {
    let target = showcase("");
    let program = read_text("calls.ir", CALLS, &target);
    let (lowered, listing, map) = linked(&program.unwrap(), &target, true);
    let refuses = |change: &dyn Fn(&mut lir::Program, &mut Listing), cause: &str| {
        let (mut lowered, mut listing) = (lowered.clone(), listing.clone());
        change(&mut lowered, &mut listing);
        let said = check(&lowered, &listing, &map, &target)
            .unwrap_err()
            .to_string();
        assert!(said.contains(cause), "{said}");
    };
    refuses(
        &|_, listing| listing.data.last_mut().unwrap().1[4] ^= 1,
        "does not hold the addresses",
    );

    let main = lir::FunctionId::from_u32(0);
    let resumes = Operand::Immediate(map.starts[main][lir::Block::from_u32(1)]);
    let move_return_address = |_: &mut _, listing: &mut Listing| {
        let operands = listing
            .bundles
            .iter_mut()
            .flatten()
            .flat_map(|it| &mut it.operands);
        (operands.filter(|it| **it == resumes)).for_each(|it| *it = Operand::Immediate(0));
    };
    refuses(&move_return_address, "is not operation");

    let resume_elsewhere = |lowered: &mut lir::Program, _: &mut _| {
        for block in lowered.functions[main].blocks.values_mut() {
            if let Exit::Call {
                link: Some(_),
                resume,
                ..
            } = &mut block.exit
            {
                *resume = lir::Block::from_u32(0);
            }
        }
    };
    refuses(&resume_elsewhere, "does not link");

    let forget_link = |lowered: &mut lir::Program, _: &mut _| {
        for block in lowered.functions[main].blocks.values_mut() {
            if let Exit::Call { link, .. } = &mut block.exit {
                *link = None;
            }
        }
    };
    refuses(&forget_link, "passes twice nothing");
}
