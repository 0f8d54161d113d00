//! Each seed has a grid of its own, and listings that copy, wait and meet at random.
//!
//! Their loads race with their copies on purpose, so that the cycle in which each byte arrives is compared.

use super::steps;
use crate::driver::{Case, Failure, Tally};
use bowyer_model::Grid;
use bowyer_runtime::{Program, RunOptions, Source};
use bowyer_specgen::Spec;
use bowyer_workbench::rtl::{Bench, Options, Run, Tool};
use fastrand::Rng;

/// Local memory has so many bytes that never change, as many that copies write, and as many for stores.
const AREA: u32 = 256;
const COMMON: u32 = 1000;
const LISTINGS: usize = 4;

#[derive(Clone)]
pub struct GridCase {
    tile: String,
    grid: Grid,
    tool: Tool,
    /// The header of each, and its bundles.
    listings: Vec<(String, Vec<String>)>,
}

pub fn cases(tool: Tool) -> impl FnMut(u64) -> GridCase {
    move |seed| {
        let mut rng = Rng::with_seed(seed);
        let grid = Grid::new(rng.u32(1..=3), rng.u32(1..=2)).expect("it is small");
        let (banks, width) = (rng.bool(), [32, 128][rng.usize(..2)]);
        let tile = tile(&mut rng, banks, width);
        let mut writer = Writer {
            rng,
            grid,
            banks,
            is_settled: true,
        };
        let listings = (0..LISTINGS).map(|_| writer.listing()).collect();
        GridCase {
            tile,
            grid,
            tool,
            listings,
        }
    }
}

fn tile(rng: &mut Rng, banks: bool, width: u32) -> String {
    let banks = match banks {
        true => format!(
            "banks: {{count: {}, bytes: {}}}\n",
            2 << rng.u8(..3),
            4 << rng.u8(..5)
        ),
        false => String::new(),
    };
    let bandwidth = [1, 3, 4, 7, 16, 17, 32, 50][rng.usize(..8)];
    let (branch, access, latency) = (rng.u8(1..=3), rng.u8(1..=3), rng.u8(3..=18));
    format!(
        "name: random\nisa: grid-1.0\nbuses: 0\nregisters: 3\nneighbours: all\nwidth: {width}\n\
        memory: {}\ncode_memory: 4096\n{banks}\
        common_memory: {{bytes: {COMMON}, latency: {latency}, bandwidth: {bandwidth}}}\n\
        units:\n  - {{type: BR, latency: {branch}}}\n  - {{type: MEM, latency: {access}, repeat: 2}}\n  \
        - {{type: ALU, only: [icopy, const, iadd.1s32, imul.1s32, printLn, hostCall]}}\n",
        3 * AREA
    )
}

struct Writer {
    rng: Rng,
    grid: Grid,
    banks: bool,
    /// No copy to local memory is in flight, so its bytes may be sent on.
    is_settled: bool,
}

impl Writer {
    fn listing(&mut self) -> (String, Vec<String>) {
        let mut hex =
            |bytes| String::from_iter((0..bytes).map(|_| format!("{:02x}", self.rng.u8(..))));
        let [across, down] = self.grid.sides();
        let header = format!(
            "{across} {down}\n4 BR MEM MEM ALU\n0\n.data 0 {}\n.common {}\n",
            hex(AREA),
            hex(COMMON)
        );
        // Unit 3 keeps a number that depends on the tile.
        let mut bundles = vec![
            "3 hostCall u32 2 i 12 i 0".to_owned(),
            format!("3 imul s32 2 b 3 i {}", self.rng.u8(1..=9)),
        ];
        let length = self.rng.usize(5..80);
        let calls = self.rng.f32();
        while bundles.len() < length {
            let may_store = length - bundles.len() > 3;
            let mut bundle = Vec::new();
            for unit in 1..=2 {
                let instruction = match self.rng.f32() < calls {
                    true => self.call(),
                    false => self.access(unit, may_store),
                };
                bundle.push(format!("{unit} {instruction}"));
            }
            bundle
                .retain(|it| it.contains("Barrier") || it.contains("Wait") || self.rng.u8(..4) > 0);
            let next = bundles.len() + 1;
            match self.rng.u8(..8) {
                0 => bundle.push("3 printLn s32 1 b 3".into()),
                // Tiles drift apart as some stall for this, and others do not.
                1 => bundle.push(format!("0 brnz s32 2 b 3 i {next}")),
                _ => {}
            }
            bundles.push(bundle.join("\n  "));
        }
        self.is_settled = true;
        (header, bundles)
    }

    fn call(&mut self) -> String {
        let rng = &mut self.rng;
        let bytes = match rng.u8(..4) {
            0 => "b 3".into(),
            _ => format!("i {}", rng.u32(..64)),
        };
        let common = match rng.u16(..400) {
            0 => format!("i {}", COMMON - 20),
            1..100 => "b 3".into(),
            _ => format!("i {}", rng.u32(..COMMON - 64)),
        };
        let local = rng.u32(..AREA - 64);
        match rng.u8(..20) {
            0 => {
                self.is_settled = true;
                "cmBarrier none 0".into()
            }
            1 | 2 => {
                let left = rng.u32(..10);
                self.is_settled |= left == 0;
                format!("cmWait none 1 i {left}")
            }
            3..12 => {
                self.is_settled = false;
                format!("cmGet none 3 i {} {common} {bytes}", AREA + local)
            }
            _ => {
                let local = local + AREA * u32::from(self.is_settled);
                format!("cmPut none 3 i {local} {common} {bytes}")
            }
        }
    }

    fn access(&mut self, unit: u32, may_store: bool) -> String {
        let offset = 4 * self.rng.u32(..AREA / 4);
        if may_store && self.rng.u8(..4) == 0 {
            return format!(
                "st s32 3 b 3 i {} i {}",
                2 * AREA,
                (offset & !4) + 4 * (unit - 1)
            );
        }
        // The second turn at a bank is a cycle later than the simulator has it.
        let base = if self.banks && unit == 2 { 0 } else { AREA };
        format!("ld s32 2 i {base} i {offset}")
    }
}

impl GridCase {
    fn texts(&self) -> impl Iterator<Item = (String, String)> {
        self.listings
            .iter()
            .enumerate()
            .map(|(number, (header, bundles))| {
                let bundles = String::from_iter(bundles.iter().map(|it| format!("* {it}\n")));
                (format!("listing-{number}.s"), format!("{header}{bundles}"))
            })
    }
}

impl Case for GridCase {
    fn check(&self, tally: &mut Tally) -> Result<(), Failure> {
        let spec =
            Spec::parse(&self.tile, "tile.yaml").map_err(|it| Failure::new("the tile", it))?;
        let target = spec.target();
        steps::lint(target)?;
        let options = Options {
            grid: self.grid,
            tool: Some(self.tool),
            ..Options::default()
        };
        let bench = Bench::new(target, 0, &options).map_err(|it| Failure::of("the build", it))?;
        for (name, text) in self.texts() {
            let refused = |error| Failure::of("a listing", error);
            let program =
                Program::from_assembly(&Source::new(name, text), target).map_err(refused)?;
            let run = Run::new(&program, &[], &mut std::io::sink(), RunOptions::default());
            steps::compare("listings", &bench, &run.map_err(refused)?, tally)?;
        }
        tally.add(&format!("on {} tiles", self.grid.tiles()), 1);
        Ok(())
    }

    /// Fewer listings, and then shorter ones.
    fn smaller(&self, skip: usize) -> impl Iterator<Item = Option<Self>> {
        let step = |step: usize| {
            let mut listings = self.listings.clone();
            match step.checked_sub(listings.len()) {
                None => _ = listings.remove(step),
                Some(place) => listings.first_mut()?.1.get_mut(place + 2)?.clear(),
            }
            (listings != self.listings).then(|| GridCase {
                listings,
                ..self.clone()
            })
        };
        let bundles = self.listings.first().map_or(0, |it| it.1.len());
        (skip..self.listings.len() + bundles).map(step)
    }

    fn files(&self) -> Vec<(String, String)> {
        let command =
            "for it in *.s; do bowyer run \"$it\" --target tile.yaml --rtl \"$@\"; done\n";
        let others = [("tile.yaml", &*self.tile), ("run.sh", command)];
        self.texts()
            .chain(others.map(|it| (it.0.into(), it.1.into())))
            .collect()
    }
}
