//! Runs kernels on this processor, between two readings of its time-stamp counter.

use super::forms::{Extension, Form};
use super::harness::{Clock, Kernel};
use crate::probe::error::Result;
use memmap2::{Mmap, MmapMut};
use std::arch::{asm, is_x86_feature_detected};

const LFENCE: [u8; 3] = [0x0f, 0xae, 0xe8];
const RET: u8 = 0xc3;
/// Just above 1, both as a double and as the float in its low half, so that chains stay finite.
const NEAR_ONE: u64 = 0x3ff0_0000_3f80_0001;
/// Masks every floating-point exception, and takes subnormal numbers, which are slow, as 0.
const QUIET_FLOATS: u32 = 0x9fc0;

pub struct Processor;

/// Executable pages that hold a kernel and a return.
pub struct Code(Mmap);

impl Clock for Processor {
    type Code = Code;

    fn supports(&self, form: &Form) -> bool {
        form.needs.is_none_or(|extension| match extension {
            Extension::Bmi1 => is_x86_feature_detected!("bmi1"),
            Extension::Lzcnt => is_x86_feature_detected!("lzcnt"),
            Extension::Popcnt => is_x86_feature_detected!("popcnt"),
            Extension::Sse41 => is_x86_feature_detected!("sse4.1"),
            Extension::Sse42 => is_x86_feature_detected!("sse4.2"),
        })
    }

    fn assemble(&mut self, kernel: &Kernel) -> Result<Code> {
        let mut copy = Vec::new();
        for instruction in &kernel.sequence {
            assert!(self.supports(instruction.form));
            instruction.encode(&mut copy);
        }
        if kernel.fenced {
            copy.extend(LFENCE);
        }
        let mut bytes = copy.repeat(kernel.copies);
        bytes.push(RET);
        let executable = MmapMut::map_anon(bytes.len()).and_then(|mut pages| {
            pages.copy_from_slice(&bytes);
            pages.make_exec()
        });
        (executable.map(Code)).map_err(|cause| format!("cannot run generated code here: {cause}"))
    }

    fn ticks(&mut self, code: &Code, calls: u32) -> u64 {
        let ticks;
        // SAFETY: `assemble` made the code, so it changes only flags and registers other than
        // `rsp`, cannot trap, and returns. Each register is saved here or declared as clobbered.
        // The stack holds, from the top: the start time, the caller's MXCSR, `calls` and `code`.
        unsafe {
            asm!(
                "push rbx", "push rbp", "push rdi", "push rsi",
                "push 0", "stmxcsr [rsp]",
                "push {quiet}", "ldmxcsr [rsp]",
                "movq xmm0, rcx",
                "punpcklqdq xmm0, xmm0",
                ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
                r"movaps xmm\n, xmm0",
                ".endr",
                ".irp name, rbx,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15",
                r"mov \name, rcx",
                ".endr",
                "lfence", "rdtsc", "shl rdx, 32", "or rax, rdx", "mov [rsp], rax",
                "mov rax, rcx", "mov rdx, rcx", "lfence",
                "2:",
                "call qword ptr [rsp + 24]",
                "dec qword ptr [rsp + 16]",
                "jnz 2b",
                "lfence", "rdtsc", "shl rdx, 32", "or rax, rdx", "sub rax, [rsp]",
                "ldmxcsr [rsp + 8]",
                "add rsp, 32", "pop rbp", "pop rbx",
                quiet = const QUIET_FLOATS,
                in("rdi") code.0.as_ptr(),
                in("rsi") u64::from(calls.max(1)),
                in("rcx") NEAR_ONE,
                out("rax") ticks,
                out("r12") _, out("r13") _, out("r14") _, out("r15") _,
                clobber_abi("sysv64"),
            );
        }
        ticks
    }
}

#[cfg(test)]
mod tests {
    use super::super::forms::FORMS;
    use super::super::instruction::Instruction;
    use super::*;
    use std::hint::black_box;

    #[test]
    fn every_form_runs_on_every_register_and_leaves_the_caller_as_it_was() {
        for form in FORMS.iter().filter(|form| Processor.supports(form)) {
            let steps = form.bank.registers().map(|destination| Instruction {
                form,
                destination,
                source: destination.into(),
            });
            let code = Processor.assemble(&Kernel::fenced(steps.collect()));
            Processor.ticks(&code.unwrap(), 2);
            let subnormal = black_box(f64::MIN_POSITIVE) / 2.0;
            assert_eq!(subnormal.to_bits(), 1 << 51, "after {}", form.name);
        }
    }
}
