//! Reads a design space: the YAML file that tells `discover` and `explore` which programs and tiles to try.
//!
//! A bad value is recorded in the [`Reader`] and replaced by its default, and reading goes on. So
//! one run reports every error, each with its line.

use super::error::Error;
use super::format::{self, *};
use super::model::{Costs, Limits, Measure, PhysicalLimits, Search, Space, count, reread};
use super::programs;
use bowyer_model::{MOST_SEQUENCERS, Opcode, Target};
use bowyer_specgen::Spec;
use bowyer_specgen::design::{CODE_MEMORY, MEMORY, TileFile};
use bowyer_specgen::yaml::{self, Document, Fields, Node, Reader, Value, keys};
use schemars::JsonSchema;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

impl Space {
    /// The JSON Schema of a space's file.
    pub fn schema() -> String {
        yaml::schema::<format::Space>()
    }

    /// Reads a space's file and its programs. Its `base` may name one of the `built_in` tiles.
    /// The tiles may also have the operations of `isa`, which extends the base's instruction set.
    pub fn load(path: &Path, built_in: &[&Target], isa: Option<&Path>) -> Result<Space, Error> {
        let text = yaml::read_text(path).map_err(|cause| Error::on_file("read", path, cause))?;
        let document = Document::parse(&path.display().to_string(), &text)?;
        let (reader, folder) = (&mut Reader::new(&document), path.parent().unwrap_or(path));
        reader.check_format(VERSION)?;
        let Some(top) = reader.fields(&document.root, "a space", &keys::<format::Space>()) else {
            return Err(recorded_errors(reader));
        };
        let name = top.get("name").and_then(|node| reader.name(node));
        let programs = programs::read(reader, &top, folder);
        let Some((mut base, mut files)) = base(reader, &top, folder, built_in)? else {
            return Err(recorded_errors(reader));
        };
        let mut added = Vec::new();
        if let Some(isa) = isa {
            (base, added) = extended(&base, isa, &mut files)?;
        }
        files.push(path.into());
        let limits = section::<format::Limits>(reader, &top, "limits", "`limits`");
        let costs = section::<format::Costs>(reader, &top, "costs", "`costs`");
        let search = section::<format::Search>(reader, &top, "search", "`search`");
        let measure = measure(
            reader,
            &top,
            limits.as_ref(),
            search.as_ref(),
            isa.is_some(),
        );
        let limits = read_limits(reader, limits.as_ref(), &top, &base);
        let needs_costs = measure == Some(Measure::Weights);
        let costs = read_costs(
            reader,
            costs.as_ref(),
            &top,
            &base,
            needs_costs.then_some(&limits),
        );
        let search = read_search(reader, search.as_ref(), costs.of(&base.datapath));
        let period = top
            .get("period")
            .and_then(|it| reader.real(it, "a period", PERIOD));
        let is_general = reader.flag(&top, "general", false);
        reader.check()?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Space {
            name: name.unwrap_or(&stem).into(),
            programs: programs::prepare(programs, &base)?,
            measure: measure.unwrap_or(Measure::Area),
            is_measure_given: measure.is_some(),
            type_sets: reread(TileFile::of(&base))?.type_sets().clone(),
            base,
            added,
            is_general,
            period,
            limits,
            costs,
            search,
            files,
        })
    }
}

/// The measure that the keys ask for, if any does.
fn measure<'a>(
    reader: &mut Reader<'a>,
    top: &Fields<'a>,
    limits: Option<&Fields<'a>>,
    search: Option<&Fields<'a>>,
    adds_operations: bool,
) -> Option<Measure> {
    let physical = ["area", "energy", "code_bytes", "memory", "code_memory"];
    let of_area = physical.into_iter().find_map(|key| limits?.entry(key));
    let Some(of_weights) = top
        .entry("costs")
        .or(search.and_then(|it| it.entry("budgets")))
    else {
        return (of_area.is_some() || adds_operations).then_some(Measure::Area);
    };
    let name = of_weights.name;
    let help = format!("leave out `{name}` to compare tiles by run time and area");
    if let Some(other) = of_area {
        let cause = format!("`{}` does not go with `{name}`", other.name);
        reader.error(other.key, cause).help(help);
    } else if adds_operations {
        let cause = format!("`{name}` cannot price the operations of `--isa`");
        reader.error(of_weights.key, cause).help(help);
    }
    Some(Measure::Weights)
}

/// The base in a larger instruction set, and the operations of that which it leaves out.
fn extended(
    base: &Target,
    isa: &Path,
    files: &mut Vec<PathBuf>,
) -> Result<(Target, Vec<Opcode>), Error> {
    let whole = (isa.canonicalize()).map_err(|cause| Error::on_file("read", isa, cause))?;
    let isa_reference = &whole.display().to_string();
    let unfit = |error| {
        let (isa, own) = (isa.display(), &base.isa.name);
        Error(format!(
            "{error}\n\nerror: {isa} must be an instruction set that extends `{own}`"
        ))
    };
    let spec = reread(TileFile {
        isa_reference,
        ..TileFile::of(base)
    })
    .map_err(unfit)?;
    files.extend_from_slice(spec.files());
    let (larger, mut datapath) = (&spec.target().isa, spec.target().datapath.clone());
    let is_new = |&it: &Opcode| base.isa.opcode(&larger.operation(it).name).is_none();
    let added = Vec::from_iter(larger.opcodes().filter(is_new));
    for unit in datapath.units.to_mut() {
        let own = added
            .iter()
            .filter(|&&it| larger.operation(it).unit_types.contains(&unit.unit_type));
        let forms = own.flat_map(|&opcode| {
            larger
                .operation(opcode)
                .types
                .iter()
                .map(move |&it| (opcode, it))
        });
        let omitted =
            std::collections::BTreeSet::from_iter(forms.chain(unit.omitted.iter().copied()));
        unit.omitted = omitted.into_iter().collect();
    }
    let file = TileFile {
        datapath: &datapath,
        ..TileFile::of(spec.target())
    };
    Ok((reread(file).map_err(unfit)?.into_target(), added))
}

/// The errors so far, for when reading cannot go on.
fn recorded_errors(reader: &mut Reader) -> Error {
    let checked = reader.check();
    (checked.expect_err("a value is missing only after an error")).into()
}

/// A mapping that may be left out, or left empty.
fn section<'a, T: JsonSchema>(
    reader: &mut Reader<'a>,
    top: &Fields<'a>,
    key: &str,
    what: &'static str,
) -> Option<Fields<'a>> {
    let node = top.get(key).filter(|it| !matches!(it.value, Value::Null))?;
    reader.fields(node, what, &keys::<T>())
}

/// The base tile, and the files that it was read from.
fn base<'a>(
    reader: &mut Reader<'a>,
    top: &Fields<'a>,
    folder: &Path,
    built_in: &[&Target],
) -> Result<Option<(Target, Vec<PathBuf>)>, Error> {
    let node = top.get("base");
    let Some(name) = node.map_or(Some(DEFAULT_BASE), |it| reader.text(it, "a tile")) else {
        return Ok(None);
    };
    if let Some(&tile) = built_in.iter().find(|tile| tile.name == name) {
        return Ok(Some((tile.clone(), Vec::new())));
    }
    let path = folder.join(name);
    if !path.is_file() {
        let names: Vec<_> = built_in.iter().map(|tile| &*tile.name).collect();
        let cause = format!("`{name}` is neither a file nor a built-in tile");
        (reader.error(node.unwrap_or(top.node), cause)).help(format!(
            "a path is relative to this file; the built-in tiles are {}",
            names.join(", ")
        ));
        return Ok(None);
    }
    let spec = Spec::load(&path)?;
    let files = spec.files().to_vec();
    let mut base = spec.into_target();
    // The tiles that are found name an ISA file by its full path, so that they can be moved.
    if files.len() > 1 {
        let isa = path.with_file_name("").join(&*base.origins.isa);
        let whole = (isa.canonicalize()).map_err(|cause| Error::on_file("read", &isa, cause))?;
        base.origins.isa = whole.display().to_string().into();
    }
    Ok(Some((base, files)))
}

fn read_limits<'a>(
    reader: &mut Reader<'a>,
    fields: Option<&Fields<'a>>,
    top: &Fields<'a>,
    base: &Target,
) -> Limits {
    let datapath = &base.datapath;
    let units = read_unit_counts(reader, fields, top, base);
    let get = |key| fields?.get(key);
    let buses = get("buses").and_then(|it| range(reader, it, "a number of buses", 0..=MAX_BUSES));
    let sizes = get("registers").and_then(|it| range(reader, it, "a file's size", REGISTERS));
    let largest = datapath.units.iter().map(|it| it.registers).max();
    let largest = default_most(largest.unwrap_or(0).into()).min(*REGISTERS.end());
    let sizes = sizes.unwrap_or(2..=largest);
    let mut most = |key, what| get(key).and_then(|it| reader.number(it, what, 0..=MAX_UNITS));
    let own_buses = usize::from(datapath.buses);
    Limits {
        units,
        buses: buses.unwrap_or(own_buses.min(1)..=default_most(own_buses)),
        registers: *sizes.start() as u16..=*sizes.end() as u16,
        neighbours: most("neighbours", "a number of neighbours").unwrap_or(MAX_UNITS),
        reach: most("reach", "a link's reach").unwrap_or(MAX_UNITS),
        ignores_reach: (0..base.isa.unit_types.len() as u16)
            .map(|it| base.isa.can_branch(it))
            .collect(),
        physical: fields
            .map(|it| read_physical_limits(reader, it))
            .unwrap_or_default(),
    }
}

fn read_physical_limits<'a>(reader: &mut Reader<'a>, fields: &Fields<'a>) -> PhysicalLimits {
    let mut real = |key, what| reader.real(fields.get(key)?, what, LIMIT);
    let (area, energy) = (real("area", "an area"), real("energy", "an energy"));
    let mut bytes = |key, range| reader.number(fields.get(key)?, "a number of bytes", range);
    PhysicalLimits {
        area,
        energy,
        code_bytes: bytes("code_bytes", 1..=u32::MAX),
        memory: bytes("memory", MEMORY),
        code_memory: bytes("code_memory", CODE_MEMORY),
    }
}

/// The allowed numbers of units, by type.
fn read_unit_counts<'a>(
    reader: &mut Reader<'a>,
    fields: Option<&Fields<'a>>,
    top: &Fields<'a>,
    base: &Target,
) -> Vec<RangeInclusive<usize>> {
    let (isa, datapath) = (&base.isa, &base.datapath);
    let branches = |unit_type| isa.can_branch(unit_type);
    let stores = &isa.operation(isa.roles.store).unit_types;
    let has_streams = isa.operations.iter().any(|it| it.draws_ticket());
    let is_fixed =
        |unit_type| branches(unit_type) && !(has_streams && count(datapath, unit_type) > 0);
    let most_sequencers = usize::from(MOST_SEQUENCERS);
    // The only type that can store keeps at least one unit.
    let default = |unit_type| match count(datapath, unit_type) {
        count if is_fixed(unit_type) => count..=count,
        count if branches(unit_type) => 1..=default_most(count).min(most_sequencers),
        count => usize::from(count > 0 && **stores == [unit_type])..=default_most(count),
    };
    let mut units: Vec<_> = (0..isa.unit_types.len() as u16).map(default).collect();
    for (unit_type, node) in by_type(reader, fields, base) {
        let Some(counts) = range(reader, node, "a number of units", 0..=MAX_UNITS) else {
            continue;
        };
        let allowed = &mut units[usize::from(unit_type)];
        let most = match branches(unit_type) {
            _ if is_fixed(unit_type) => *allowed.end(),
            true => most_sequencers,
            false => MAX_UNITS,
        };
        if counts.end() < allowed.start() || *counts.start() > most {
            let name = &isa.unit_types[usize::from(unit_type)].name;
            (reader.error(node, format!("no valid tile has this many {name} units"))).help(
                format!(
                    "a tile has a unit that loads and stores, and one that branches, or up to \
                    {most_sequencers} if its instruction set has streams"
                ),
            );
        } else {
            *allowed = *counts.start().max(allowed.start())..=most.min(*counts.end());
        }
    }
    let most: usize = units.iter().map(|counts| counts.end()).sum();
    if most > MAX_UNITS {
        let node = (fields.map(|it| it.node)).or(top.get("base"));
        let cause =
            format!("the limits allow {most} units, and a search takes {MAX_UNITS} at most");
        (reader.error(node.unwrap_or(top.node), cause)).help("lower them in `limits.units`");
    }
    units
}

/// The default limit on something of which the base has `count`: twice that, and at least two more.
fn default_most(count: usize) -> usize {
    count + count.max(2)
}

/// The entries of a section's `units`, each with its unit type.
fn by_type<'a>(
    reader: &mut Reader<'a>,
    fields: Option<&Fields<'a>>,
    base: &Target,
) -> Vec<(u16, &'a Node)> {
    let mut typed: Vec<(u16, &Node)> = Vec::new();
    for entry in fields.map_or(Vec::new(), |it| reader.entries_of(it, "units")) {
        let names = base.isa.unit_types.iter().map(|it| &*it.name);
        let Some(unit_type) = reader.choice(entry.key, "unit type", names) else {
            continue;
        };
        if typed.iter().any(|other| other.0 == unit_type) {
            let cause = format!("the key `{}` is repeated", entry.name);
            reader.error(entry.key, cause).help("keep one of them");
        }
        typed.push((unit_type, entry.value));
    }
    typed
}

/// Reads a number `N`, which means exactly N, or a pair `[least, most]`.
fn range(
    reader: &mut Reader,
    node: &Node,
    what: &str,
    bounds: RangeInclusive<usize>,
) -> Option<RangeInclusive<usize>> {
    let (least, most) = match &node.value {
        Value::Integer(_) => {
            return reader.number(node, what, bounds).map(|it| it..=it);
        }
        Value::List(ends) if ends.len() == 2 => (&ends[0], &ends[1]),
        _ => {
            (reader.error(node, format!("expected {what}, or a range of them")))
                .help("write the least and the most in brackets, as in `[1, 4]`");
            return None;
        }
    };
    let [least, most] = [least, most].map(|end| reader.number(end, what, bounds.clone()));
    let range = least?..=most?;
    if range.is_empty() {
        (reader.error(node, "this range is empty")).help("put the lesser number first");
        return None;
    }
    Some(range)
}

/// Given `limits`, each type of unit that they allow must have a cost.
fn read_costs<'a>(
    reader: &mut Reader<'a>,
    fields: Option<&Fields<'a>>,
    top: &Fields<'a>,
    base: &Target,
    limits: Option<&Limits>,
) -> Costs {
    let default = |name: &str| DEFAULT_UNIT_COSTS.iter().find(|it| it.0 == name);
    let types = &base.isa.unit_types;
    let mut units: Vec<_> = types.iter().map(|it| Some(default(&it.name)?.1)).collect();
    for (unit_type, node) in by_type(reader, fields, base) {
        units[usize::from(unit_type)] = reader.real(node, "a cost", COST).or(Some(0.0));
    }
    for (index, unit_type) in types.iter().enumerate() {
        let occurs =
            |it: &Limits| *it.units[index].end() > 0 || count(&base.datapath, index as u16) > 0;
        if units[index].is_none() && limits.is_some_and(occurs) {
            let (node, name) = (top.get("costs").or(top.get("base")), &unit_type.name);
            let cause = format!("there is no default cost for a unit of type {name}");
            (reader.error(node.unwrap_or(top.node), cause)).help(format!(
                "give one, as in `costs: {{units: {{{name}: 20}}}}`"
            ));
        }
    }
    let mut cost = |key| reader.real(fields?.get(key)?, "a cost", COST);
    Costs {
        units: units.into_iter().map(Option::unwrap_or_default).collect(),
        bus: cost("bus").unwrap_or(DEFAULT_BUS_COST),
        link: cost("link").unwrap_or(DEFAULT_LINK_COST),
        register: cost("register").unwrap_or(DEFAULT_REGISTER_COST),
    }
}

fn read_search<'a>(reader: &mut Reader<'a>, fields: Option<&Fields<'a>>, base_cost: f64) -> Search {
    let get = |key| fields?.get(key);
    let budgets = get("budgets").and_then(|node| budgets(reader, node));
    let budgets = budgets.unwrap_or_else(|| DEFAULT_BUDGETS.map(|it| it * base_cost).into());
    let seed = get("seed").and_then(|it| reader.number(it, "the seed", 0..=u64::MAX));
    let effort = get("effort").and_then(|it| reader.number(it, "the effort", EFFORT));
    let mut number = |key, what, range| reader.number(get(key)?, what, range);
    let walks = budgets.len()..=*WALKS.end();
    Search {
        seed: seed.unwrap_or(1),
        tiles: number("tiles", "the number of tiles", TILES).unwrap_or(DEFAULT_TILES),
        walks: number("walks", "with these budgets, the number of walks", walks)
            .unwrap_or(budgets.len()),
        refine: number("refine", "the number of tiles to refine", REFINE),
        effort: effort.unwrap_or(DEFAULT_EFFORT),
        budgets,
    }
}

fn budgets<'a>(reader: &mut Reader<'a>, node: &'a Node) -> Option<Vec<f64>> {
    let nodes = reader.list(node, "costs")?;
    if !WALKS.contains(&nodes.len()) {
        let cause = format!("a search has from 1 to {} budgets", WALKS.end());
        reader.error(node, cause);
        return None;
    }
    let budget = |node| reader.real(node, "a budget", BUDGET);
    nodes.iter().map(budget).collect()
}
