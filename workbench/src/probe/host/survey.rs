//! Each instruction's latency and throughput, and which instructions are alike.

use super::forms::{FORMS, Form, Shape};
use super::harness::{Clock, Kernel, cycles};
use super::instruction::Instruction;
use crate::probe::error::Result;
use std::fmt;

/// As many independent chains as there are general registers, less one for their common source.
const CHAINS: usize = 14;
/// Two instructions use different resources if a mix of them takes less than this share of the time.
const OVERLAP: f64 = 0.8;

pub struct Survey(pub Vec<Row>);

pub struct Row {
    pub form: &'static Form,
    /// Cycles until the next instruction can use the result.
    pub latency: f64,
    /// Cycles for each of many independent ones.
    pub throughput: f64,
    /// The name of the first instruction that it is like.
    pub category: Option<&'static str>,
}

pub fn survey(clock: &mut impl Clock) -> Result<Survey> {
    let listed = |form: &&Form| !matches!(form.shape, Shape::Constant(_)) && clock.supports(form);
    let forms: Vec<_> = FORMS.iter().filter(listed).collect();
    let kernels = (forms.iter()).flat_map(|form| [dependent(form), independent([form; 2])]);
    let times = cycles(clock, &kernels.collect::<Vec<_>>())?;
    let row = |(form, times): (&&'static Form, &[f64])| Row {
        form,
        latency: times[0] / 2.0,
        throughput: times[1] / CHAINS as f64,
        category: None,
    };
    let mut rows: Vec<_> = forms.iter().zip(times.chunks(2)).map(row).collect();
    while rows.iter().any(|row| row.category.is_none()) {
        assign_categories(clock, &mut rows)?;
    }
    Ok(Survey(rows))
}

/// Groups the rows that have no category by their figures. The first of each group starts a
/// category. Each other row joins it if the two compete for one part of the processor, and is
/// otherwise left for the next call.
fn assign_categories(clock: &mut impl Clock, rows: &mut [Row]) -> Result<()> {
    let (mut leaders, mut candidates) = (Vec::<usize>::new(), Vec::new());
    for (index, row) in rows
        .iter()
        .enumerate()
        .filter(|(_, row)| row.category.is_none())
    {
        match leaders.iter().find(|&&leader| rows[leader].resembles(row)) {
            Some(&leader) => candidates.push((rows[leader].form, index)),
            None => leaders.push(index),
        }
    }
    for leader in leaders {
        rows[leader].category = Some(rows[leader].form.name);
    }
    let kernels = candidates.iter().flat_map(|&(leader, index)| {
        let own = rows[index].form;
        [[leader, leader], [own, own], [leader, own]].map(independent)
    });
    let times = cycles(clock, &kernels.collect::<Vec<_>>())?;
    for (&(leader, index), times) in candidates.iter().zip(times.chunks(3)) {
        if times[2] > OVERLAP * times[0].min(times[1]) {
            rows[index].category = Some(leader.name);
        }
    }
    Ok(())
}

impl Row {
    fn resembles(&self, other: &Row) -> bool {
        let ratio = self.throughput / other.throughput;
        self.form.bank == other.form.bank
            && (self.latency - other.latency).abs() < 0.3 + 0.02 * self.latency
            && ratio.min(1.0 / ratio) > OVERLAP
    }
}

/// Two steps of a chain in which each needs the result of the last.
fn dependent(form: &'static Form) -> Kernel {
    let second = match form.shape {
        Shape::Replace => instruction(form, 1, 0),
        _ => instruction(form, 0, 1),
    };
    Kernel::overlapped(vec![instruction(form, 0, 1), second])
}

/// A step of each of many chains, which the two forms take in turn.
fn independent(forms: [&'static Form; 2]) -> Kernel {
    let destinations = forms[0].bank.registers().skip(1).take(CHAINS);
    let steps = destinations.zip(forms.into_iter().cycle());
    Kernel::overlapped(
        steps
            .map(|(destination, form)| instruction(form, destination, 0))
            .collect(),
    )
}

fn instruction(form: &'static Form, destination: u8, register: u8) -> Instruction {
    let source = match form.shape {
        Shape::Shift(_) => 3,
        _ => register.into(),
    };
    Instruction {
        form,
        destination,
        source,
    }
}

impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "# Cycles, by a chain of additions. A category has the name of its first member."
        )?;
        writeln!(f, "instruction  latency  throughput  category")?;
        for leader in &self.0 {
            let category = leader.form.name;
            for row in self.0.iter().filter(|row| row.category == Some(category)) {
                let (name, latency, throughput) = (row.form.name, row.latency, row.throughput);
                writeln!(
                    f,
                    "{name:<11}  {latency:>7.2}  {throughput:>10.2}  {category}"
                )?;
            }
        }
        Ok(())
    }
}
