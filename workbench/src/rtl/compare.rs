//! Follows the Verilog's trace in step with the simulator, up to the first difference.
//!
//! The hardware serves a bundle's requests, and waits for its banks, before the bundle issues. The
//! simulator shows the bundle first. So the trace is read one bundle ahead, and its requests wait here.

use super::trace::{Record, Trace, Value};
use bowyer_model::{Fault, Register, Target};
use bowyer_runtime::Error;
use bowyer_runtime::inspect::hardware::{Cause, Ending, Event, Run};
use bowyer_runtime::inspect::{self, Moment, Stall};
use bowyer_specgen::design::register_path;
use std::cell::RefCell;
use std::collections::VecDeque;

/// No bundle sends the host more than this.
const MOST_SENT: usize = 1 << 20;
/// No result takes longer to land.
const LONGEST_LATENCY: usize = 64;
const CYCLES_PER_PROGRESS: u64 = 1 << 10;

pub fn in_step(run: &Run, trace: Trace, on_progress: &dyn Fn(u64)) -> Result<(), Error> {
    let target = inspect::target(run.program);
    let registers = inspect::registers(target);
    let exists = |&number: &usize| register_path(target, registers[number]).is_some();
    let trace = RefCell::new(trace);
    let comparison = |tile| Comparison {
        run,
        target,
        tile,
        trace: &trace,
        compared: (0..registers.len()).filter(exists).collect(),
        values: vec![Some(0); registers.len()],
        registers: &registers,
        sent: VecDeque::new(),
        history: VecDeque::new(),
        place: (0, 0),
        issue: (0, 0),
    };
    let mut tiles = Vec::from_iter((0..run.load.tiles).map(comparison));
    // Whether the output so far is whole lines.
    let (mut current, mut ends_line) = (0, true);
    run.watch(&mut |event| match event {
        Event::Moment(moment) => {
            if moment.cycle % CYCLES_PER_PROGRESS == 0 {
                on_progress(moment.cycle);
            }
            current = moment.tile;
            tiles[current].moment(&moment)
        }
        Event::Print(bytes) => bytes.iter().try_for_each(|&byte| {
            ends_line = byte == b'\n';
            tiles[current].send(Some(Record::Print(Some(byte.into()))))
        }),
        Event::Request {
            request, argument, ..
        } => tiles[current].send(Some(Record::Request {
            request: Some(request.into()),
            argument: Some(argument.into()),
        })),
        Event::Common(bytes) => tiles[0].check_memory(run.load.tiles, bytes),
    })?;
    tiles.iter_mut().try_for_each(|it| it.send(None))?;
    match run.ending {
        Ending::CycleLimit(_) => Ok(()),
        Ending::Fault { tile, cause, .. } => tiles[tile].check_fault(cause),
        Ending::Finished { cycles, ref result } => {
            let opening = if ends_line { "" } else { "\n" };
            let result = (result.as_ref()).map_or(String::new(), |it| format!(" returned={it}"));
            tiles[0].check_last_line(&format!("{opening}cycles={cycles}{result}\n"))
        }
    }
}

/// That of one tile.
struct Comparison<'a, 't> {
    run: &'a Run<'a>,
    target: &'a Target,
    tile: usize,
    trace: &'a RefCell<Trace<'t>>,
    registers: &'a [Register],
    /// The numbers of those that the hardware has.
    compared: Vec<usize>,
    /// What the Verilog's registers hold.
    values: Vec<Value>,
    /// The Verilog's prints and requests that the simulator has yet to make.
    sent: VecDeque<Record>,
    /// The bundles that have issued, the latest first.
    history: VecDeque<usize>,
    /// The simulator's cycle and bundle.
    place: (u64, usize),
    /// The cycle in which that bundle leaves its banks behind in the simulator, and issues in the Verilog.
    issue: (u64, u64),
}

impl Comparison<'_, '_> {
    fn next(&self, owner: usize) -> Result<Option<Record>, Error> {
        self.trace.borrow_mut().next(owner)
    }

    fn moment(&mut self, moment: &Moment) -> Result<(), Error> {
        if let Some(stall) = moment.stall {
            self.issue.0 += u64::from(stall == Stall::Bank);
            return Ok(());
        }
        self.send(None)?;
        self.check_issue()?;
        let (cycle, address) = self.read_bundle()?;
        (self.place, self.issue) = ((moment.cycle, moment.bundle), (moment.cycle, cycle));
        let differs = |&&number: &&usize| self.values[number] != moment.registers[number];
        if let Some(&number) = self.compared.iter().find(differs) {
            return Err(self.register_difference(number, moment.registers[number]));
        }
        let addresses = &self.run.load.code.addresses;
        if address != Some(addresses[moment.bundle].into()) {
            let found = addresses.iter().position(|&it| Some(it.into()) == address);
            let theirs = found.map_or(format!("code address {}", hex(address)), |it| {
                format!("bundle {it}")
            });
            let ours = format!("goes to bundle {}", moment.bundle);
            return Err(self.difference("the next bundle", ours, format!("goes to {theirs}")));
        }
        self.history.truncate(LONGEST_LATENCY);
        self.history.push_front(moment.bundle);
        if moment.bundle == addresses.len() - 1 {
            self.check_issue()?;
            self.check_memory(self.tile, moment.memory)?;
        }
        Ok(())
    }

    /// Reads up to the next bundle that the Verilog issues, and gives its cycle and address.
    fn read_bundle(&mut self) -> Result<(u64, Value), Error> {
        loop {
            match self.next(self.tile)? {
                Some(Record::Issue { cycle, address }) => return Ok((cycle, address)),
                Some(Record::Register(number, value)) if number < self.values.len() => {
                    self.values[number] = value;
                }
                Some(it @ (Record::Print(_) | Record::Request { .. }))
                    if self.sent.len() < MOST_SENT =>
                {
                    self.sent.push_back(it);
                }
                other => return Err(self.unexpected("goes on", other)),
            }
        }
    }

    /// The simulator sends this to the host, or else has nothing more to send in this bundle.
    fn send(&mut self, ours: Option<Record>) -> Result<(), Error> {
        let theirs = self.sent.pop_front();
        let tell = |record: Option<Record>| record.map_or("sends nothing more".into(), describe);
        match ours == theirs {
            true => Ok(()),
            false => Err(self.difference("their output", tell(ours), tell(theirs))),
        }
    }

    fn check_issue(&self) -> Result<(), Error> {
        let [ours, theirs] =
            [self.issue.0, self.issue.1].map(|it| move || format!("is in cycle {it}"));
        match self.issue.0 == self.issue.1 {
            true => Ok(()),
            false => Err(self.difference("their count of cycles", ours(), theirs())),
        }
    }

    /// The owner is this tile, or the one after the last for common memory.
    fn check_memory(&mut self, owner: usize, ours: &[u8]) -> Result<(), Error> {
        let (mut theirs, mut first) = (vec![0; ours.len()], None);
        loop {
            match self.next(owner)? {
                Some(Record::Word(address, Some(word))) => {
                    // A word may have fewer bytes than this, so its zeros must not be written.
                    let bytes = theirs.iter_mut().skip(address).zip(word.to_le_bytes());
                    bytes.for_each(|(byte, value)| *byte |= value);
                }
                Some(Record::Word(address, None)) => first = first.or(Some((address, None))),
                Some(Record::Finished) => break,
                other => return Err(self.unexpected("finishes", other)),
            }
        }
        if first.is_none() && ours != theirs {
            let address = ours.iter().zip(&theirs).position(|(a, b)| a != b);
            first = address.map(|it| (it, Some(theirs[it].into())));
        }
        first.map_or(Ok(()), |(address, byte)| {
            let own = Some(ours.get(address).copied().unwrap_or(0).into());
            let [ours, theirs] = [own, byte].map(|it| format!("leaves {}", hex(it)));
            let which = if owner == self.tile { "" } else { "common " };
            Err(self.difference(
                &format!("the byte at {which}address {address}"),
                ours,
                theirs,
            ))
        })
    }

    fn check_fault(&mut self, cause: Cause) -> Result<(), Error> {
        match self.next(self.tile)? {
            Some(Record::Fault {
                cause: code,
                address,
            }) if is_fault(cause, code, address) => {
                // The simulator faults before the bundle's accesses have waited for their banks.
                let has_waited =
                    self.target.datapath.banks.is_some() && self.issue.1 > self.issue.0;
                if has_waited {
                    Ok(())
                } else {
                    self.check_issue()
                }
            }
            other => Err(self.unexpected(&format!("faults: {cause}"), other)),
        }
    }

    fn check_last_line(&mut self, ours: &str) -> Result<(), Error> {
        let mut theirs = String::new();
        while let Some(Record::Print(byte)) = self.next(self.tile)? {
            theirs.push(byte.map_or('x', |it| char::from(it as u8)));
        }
        let [says, it_says] = [ours, &theirs].map(|it| format!("ends with {it:?}"));
        match ours == theirs {
            true => Ok(()),
            false if theirs.is_empty() => Err(self.unexpected(&says, None)),
            false => Err(self.difference("their result", says, it_says)),
        }
    }

    fn register_difference(&self, number: usize, ours: Value) -> Error {
        let (register, code) = (self.registers[number], inspect::code(self.run.program));
        let writer = (1..).zip(&self.history).find_map(|(age, &bundle)| {
            let lands = |it: &inspect::RegisterWrite| (it.register, it.latency) == (register, age);
            let instruction = code.bundles[bundle]
                .iter()
                .find(|it| it.writes.iter().any(lands))?;
            Some(format!(", from `{}` in bundle {bundle}", instruction.text))
        });
        self.difference(
            &format!("register {}", self.target.register_name(register)),
            format!("has {}{}", hex(ours), writer.unwrap_or_default()),
            format!("has {}", hex(self.values[number])),
        )
    }

    fn unexpected(&self, ours: &str, theirs: Option<Record>) -> Error {
        let messages = self.trace.borrow().messages();
        let reason = messages
            .lines()
            .next()
            .map(|it| it.trim_start_matches("error: "));
        let stops = format!("stops: {}", reason.unwrap_or("its simulation has ended"));
        self.difference("how they end", ours.into(), theirs.map_or(stops, describe))
    }

    fn difference(&self, what: &str, ours: String, theirs: String) -> Error {
        let (cycle, bundle) = self.place;
        let tile = (self.run.load.tiles > 1).then(|| format!(" of tile {}", self.tile));
        let tile = tile.unwrap_or_default();
        Error::new(format!(
            "the Verilog and the simulator differ in {what}, in cycle {cycle} at bundle {bundle}{tile}"
        ))
        .note(format!("the simulator {ours}\nthe Verilog {theirs}"))
    }
}

/// Whether the host port's `FAULT` and `FAULT_ADDRESS` stand for this cause.
fn is_fault(cause: Cause, code: Value, address: Value) -> bool {
    let (own_code, own_address) = match cause {
        Cause::Meaning(Fault::DivisionByZero) => return code == Some(1),
        Cause::Meaning(Fault::Misaligned { address, .. }) => (2, address),
        Cause::OutsideMemory { address, common } => (3 + u128::from(common), address),
        Cause::BranchOutside(bundle) => (5, bundle),
        _ => return false,
    };
    (code, address) == (Some(own_code), Some(own_address.into()))
}

fn describe(record: Record) -> String {
    match record {
        Record::Print(Some(byte)) => format!("prints \"{}\"", (byte as u8).escape_ascii()),
        Record::Print(None) => "prints x".into(),
        Record::Request { request, argument } => {
            format!("calls the host with {} and {}", hex(request), hex(argument))
        }
        Record::Fault { cause, address } => {
            format!("faults with the cause {} at {}", hex(cause), hex(address))
        }
        Record::Word(..) | Record::Finished => "finishes".into(),
        Record::Register(..) | Record::Issue { .. } => "goes on".into(),
    }
}

fn hex(value: Value) -> String {
    value.map_or("unknown bits".into(), |it| format!("{it:#x}"))
}
