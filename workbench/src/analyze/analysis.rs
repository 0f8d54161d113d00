//! The figures of `bowyer analyze`: what a program asks of an ideal machine, and of a tile.

use super::counts::Counts;
use super::list::{IdealMachine, ListSchedule, Timing, latency, list_schedule};
use super::losses::{Losses, Split};
use bowyer_model::Target;
use bowyer_runtime::inspect::{self, Graph, Graphs, Node};
use bowyer_runtime::{Program, Report, Returned};
use serde::Serialize;

/// Its fields are the keys of the JSON form.
#[derive(Serialize)]
pub struct Analysis {
    format: &'static str,
    version: u32,
    /// The tile whose operations and latencies the ideal machine has.
    pub(super) operations_of: String,
    #[serde(flatten)]
    pub(super) machine: Machine,
    /// Whether frequencies were counted in a run.
    pub(super) measured: bool,
    /// What that run returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    returned: Option<serde_json::Value>,
    #[serde(skip)]
    pub(super) result: Option<Returned>,
    pub(super) blocks: Vec<BlockAnalysis>,
    /// Each block's lengths times its frequency.
    pub(super) total: Lengths,
    /// The list schedules' total on machines of growing width.
    pub(super) widths: Vec<Width>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tile: Option<OnTile>,
}

/// An ideal machine. Both numbers are at least 1.
#[derive(Clone, Copy, Serialize)]
pub struct Machine {
    /// How many operations issue in a cycle.
    pub resources: usize,
    /// How many of them may be loads and stores, if not all.
    pub memory_ports: Option<usize>,
}

#[derive(Serialize)]
pub(super) struct BlockAnalysis {
    pub(super) name: String,
    pub(super) frequency: f64,
    #[serde(flatten)]
    pub(super) lengths: Lengths,
    pub(super) operations: Vec<Operation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tile: Option<Split>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) pipelined: bool,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Lengths {
    pub(super) serial: f64,
    pub(super) critical_path: f64,
    pub(super) list: f64,
}

#[derive(Serialize)]
pub(super) struct Operation {
    pub(super) text: String,
    pub(super) file: Option<String>,
    pub(super) line: Option<u32>,
    pub(super) latency: u32,
    pub(super) asap: u32,
    pub(super) alap: u32,
    pub(super) slack: u32,
    pub(super) list: u32,
}

#[derive(Serialize)]
pub(super) struct Width {
    pub(super) resources: usize,
    pub(super) list: f64,
}

#[derive(Serialize)]
pub(super) struct OnTile {
    #[serde(flatten)]
    pub(super) total: Split,
    pub(super) optimal: bool,
    /// The unit type of which more would save most.
    pub(super) scarcest: Option<String>,
    /// An estimate of what more units of that type alone would save.
    pub(super) scarcest_saving: f64,
    pub(super) large_tile_cycles: Option<f64>,
    /// How much less the dependences take among the operations chosen for the large tile. The total
    /// counts this under unit counts, though no block of this tile's code does.
    pub(super) other_operations_saving: f64,
}

impl Analysis {
    pub fn ideal(graphs: &Graphs, target: &Target, machine: Machine) -> Analysis {
        let blocks = graphs.blocks.iter();
        let blocks: Vec<_> = blocks
            .map(|it| analyse_block(it, &graphs.files, machine))
            .collect();
        let total = |length: fn(&Lengths) -> f64| {
            let weighted = blocks.iter().map(|it| it.frequency * length(&it.lengths));
            weighted.sum()
        };
        Analysis {
            format: "bowyer-analysis",
            version: 1,
            operations_of: target.name.to_string(),
            machine,
            measured: false,
            returned: None,
            result: None,
            total: Lengths {
                serial: total(|it| it.serial),
                critical_path: total(|it| it.critical_path),
                list: total(|it| it.list),
            },
            widths: widths(graphs, machine),
            blocks,
            tile: None,
        }
    }

    /// Adds where a compiled program's cycles go. Without `measured` counts it estimates them.
    pub fn on_tile(program: &Program, measured: Option<&Counts>, machine: Machine) -> Analysis {
        let (target, code) = (inspect::target(program), inspect::code(program));
        let mut graphs = inspect::graphs(program);
        if let Some(counts) = measured {
            for (graph, block) in graphs.blocks.iter_mut().zip(&code.blocks) {
                graph.frequency = counts.runs(block);
            }
        }
        let losses = Losses::new(program, &code, measured.unwrap_or(&Counts::estimate(&code)));
        let mut analysis = Analysis::ideal(&graphs, target, machine);
        for (index, block) in analysis.blocks.iter_mut().enumerate() {
            block.tile = Some(losses.blocks[index]);
            block.pipelined = code.blocks[index].pipeline.is_some();
        }
        analysis.measured = measured.is_some();
        analysis.tile = Some(OnTile {
            total: losses.total,
            optimal: program.report().optimal,
            scarcest: losses.scarcest(target).map(str::to_owned),
            scarcest_saving: losses.scarcest_saving(),
            large_tile_cycles: None,
            other_operations_saving: 0.0,
        });
        analysis
    }

    /// Adds the result of the run that was measured.
    pub fn add_result(&mut self, run: &Report) {
        (self.returned, self.result) = (run.result_as_json(), run.result.clone());
    }

    /// Takes into account the same program as compiled for a very large tile.
    ///
    /// With more units the compiler may choose other operations. Above all it runs both sides of a
    /// branch, which lets it pipeline the loop around them. So the dependences that this tile's code
    /// shows may not be there on a larger one, and only the lesser figure is given as theirs.
    pub fn add_large_tile(&mut self, program: &Program, measured: Option<&Counts>) {
        let Some(tile) = &mut self.tile else { return };
        let code = inspect::code(program);
        let large = Losses::new(program, &code, measured.unwrap_or(&Counts::estimate(&code))).total;
        tile.large_tile_cycles = Some(large.cycles);
        tile.other_operations_saving =
            (tile.total.dependence_schedule - large.dependence_schedule).max(0.0);
        tile.total.dependence_schedule -= tile.other_operations_saving;
        tile.total.dependences = tile.total.dependences.min(large.dependences);
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("an analysis is plain data") + "\n"
    }
}

impl Machine {
    fn schedule(self, nodes: &[Node], timing: &Timing) -> ListSchedule {
        let ports = self.memory_ports.unwrap_or(self.resources);
        list_schedule(nodes, timing, &mut IdealMachine::new(self.resources, ports))
    }
}

fn analyse_block(graph: &Graph, files: &[String], machine: Machine) -> BlockAnalysis {
    let timing = Timing::new(&graph.nodes);
    let listed = machine.schedule(&graph.nodes, &timing);
    let operation = |(index, node): (usize, &Node)| Operation {
        text: node.text.clone(),
        file: node.location.and_then(|it| files.get(it.file).cloned()),
        line: node.location.map(|it| it.line),
        latency: latency(node),
        asap: timing.asap[index],
        alap: timing.alap[index],
        slack: timing.alap[index] - timing.asap[index],
        list: listed.cycles[index],
    };
    BlockAnalysis {
        name: graph.name.clone(),
        frequency: graph.frequency,
        lengths: Lengths {
            serial: graph.nodes.iter().map(latency).sum::<u32>().into(),
            critical_path: timing.critical_path.into(),
            list: listed.length.into(),
        },
        operations: graph.nodes.iter().enumerate().map(operation).collect(),
        tile: None,
        pipelined: false,
    }
}

/// Doubles the resources for as long as that helps.
fn widths(graphs: &Graphs, machine: Machine) -> Vec<Width> {
    let timings: Vec<_> = (graphs.blocks.iter().map(|it| Timing::new(&it.nodes))).collect();
    let width = |resources| {
        let machine = Machine {
            resources,
            ..machine
        };
        let cycles = |(graph, timing): (&Graph, _)| {
            graph.frequency * f64::from(machine.schedule(&graph.nodes, timing).length)
        };
        let list = graphs.blocks.iter().zip(&timings).map(cycles).sum();
        Width { resources, list }
    };
    let wider = |last: &Width| Some(width(last.resources * 2)).filter(|it| it.list < last.list);
    std::iter::successors(Some(width(1)), wider).collect()
}
