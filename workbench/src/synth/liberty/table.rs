//! A figure that depends on a load and a slew, and is interpolated between measured points.

use super::syntax::{Group, Mistake};

/// What the file's numbers are multiplied by, to give nanoseconds, picofarads, volts and nanowatts.
#[derive(Clone, Copy)]
pub struct Units {
    pub time: f64,
    pub capacitance: f64,
    pub voltage: f64,
    pub leakage: f64,
}

impl Units {
    pub fn of(library: &Group) -> Result<Units, Mistake> {
        let unit = |kind, base: &str, wanted: f64| {
            let Some(group) = library.get(kind) else {
                return Ok(1.0);
            };
            let text = group.arguments.concat().to_lowercase();
            let digits = text.find(char::is_alphabetic).unwrap_or(0);
            let prefixes = ["", "m", "u", "n", "p", "f"];
            let power = (text[digits..].strip_suffix(base))
                .and_then(|prefix| prefixes.iter().position(|&it| it == prefix));
            match (power, group.parse(&text[..digits])) {
                (Some(power), Ok(count)) if count > 0.0 => {
                    Ok(count * 1e-3f64.powi(power as i32) / wanted)
                }
                _ => Err(group.mistake(format!("has the unknown unit `{text}`"))),
            }
        };
        Ok(Units {
            time: unit("time_unit", "s", 1e-9)?,
            capacitance: unit("capacitive_load_unit", "f", 1e-12)?,
            voltage: unit("voltage_unit", "v", 1.0)?,
            leakage: unit("leakage_power_unit", "w", 1e-9)?,
        })
    }
}

pub struct Table {
    /// The output's load, or for a setup time the clock's slew; then the input's slew.
    axes: [Vec<f64>; 2],
    strides: [usize; 2],
    values: Vec<f64>,
}

impl Table {
    /// `scale` converts its values.
    pub fn read(table: &Group, library: &Group, units: Units, scale: f64) -> Result<Self, Mistake> {
        let is_own = |it: &&Group| it.kind.ends_with("_template") && it.name() == table.name();
        let template = library.members.iter().find(is_own);
        if template.is_none() && table.name() != "scalar" {
            return Err(table.mistake(format!("has the unknown template `{}`", table.name())));
        }
        let values = table.get("values").map_or(Ok(Vec::new()), Group::numbers)?;
        let (mut axes, mut strides, mut size) = ([vec![0.0], vec![0.0]], [0; 2], 1);
        for (variable, index) in [
            ("variable_3", "index_3"),
            ("variable_2", "index_2"),
            ("variable_1", "index_1"),
        ] {
            let Some(variable) = template.and_then(|it| it.text(variable)) else {
                continue;
            };
            let index = table.get(index).or(template.and_then(|it| it.get(index)));
            let points = index.map_or(Ok(Vec::new()), Group::numbers)?;
            if points.is_empty() || !points.is_sorted_by(|a, b| a < b) {
                return Err(table.mistake(format!("needs rising values of `{variable}`")));
            }
            // Any other variable is taken at its first point.
            let axis = match variable {
                "total_output_net_capacitance" => Some((0, units.capacitance)),
                "related_pin_transition" => Some((0, units.time)),
                "input_net_transition" | "input_transition_time" | "constrained_pin_transition" => {
                    Some((1, units.time))
                }
                _ => None,
            };
            if let Some((axis, unit)) = axis {
                (axes[axis], strides[axis]) = (points.iter().map(|it| it * unit).collect(), size);
            }
            size = points.len().saturating_mul(size);
        }
        if values.len() != size {
            return Err(table.mistake(format!("has {} values, and needs {size}", values.len())));
        }
        Ok(Table {
            axes,
            strides,
            values: values.iter().map(|it| it * scale).collect(),
        })
    }

    /// Beyond the measured points, the nearest two are extrapolated.
    pub fn at(&self, load: f64, slew: f64) -> f64 {
        let around = |axis: usize, value: f64| {
            let (points, stride) = (&self.axes[axis], self.strides[axis]);
            if points.len() == 1 {
                return (0, 0, 0.0);
            }
            let high = (points.partition_point(|&it| it < value)).clamp(1, points.len() - 1);
            let share = (value - points[high - 1]) / (points[high] - points[high - 1]);
            ((high - 1) * stride, high * stride, share)
        };
        let ((light, heavy, across), (sharp, slow, along)) = (around(0, load), around(1, slew));
        let mix = |low: f64, high: f64, share: f64| low + (high - low) * share;
        let row = |start: usize| mix(self.values[start + sharp], self.values[start + slow], along);
        mix(row(light), row(heavy), across)
    }
}
