//! The tiles as an SVG scatter plot of time against cost, with the front as a staircase.

use super::findings::{Findings, figure};
use crate::explore::front::{self, Point};
use crate::prose::one_line;
use bowyer_specgen::design::escaped;
use std::collections::BTreeSet;
use std::ops::Range;

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 500.0;
const ACROSS: Range<f64> = 80.0..770.0;
const UPWARDS: Range<f64> = 440.0..70.0;
const STYLE: &str = "text{font:13px sans-serif;fill:#222}.title{font-size:16px;font-weight:bold}\
    .grid{stroke:#e6e6e6}.tried{fill:#9aa5b1;fill-opacity:.6}.stairs{fill:none;stroke:#0b62b8;\
    stroke-width:1.5}.front{fill:#0b62b8;stroke:#fff}.base{fill:#c8500a;stroke:#fff}\
    .number{font-size:11px;fill:#0b62b8}";

struct Axis {
    values: Range<f64>,
    step: f64,
    pixels: Range<f64>,
}

struct Plot<'a> {
    findings: &'a Findings<'a>,
    x: Axis,
    y: Axis,
    elements: Vec<String>,
}

pub fn svg(findings: &Findings) -> String {
    let tried = front::points(findings.space, &findings.trials);
    let front = front::pareto(&tried);
    let base = Point {
        index: 0,
        cost: findings.trials[0].tile.cost,
        time: findings.trials[0].time(findings.baseline()),
    };
    // A few very slow tiles must not flatten the rest.
    let framed = || front.iter().chain([&base]);
    let mut plot = Plot {
        findings,
        x: Axis::new(tried.iter().chain([&base]).map(|it| it.cost), ACROSS),
        y: Axis::new(framed().map(|it| it.time), UPWARDS),
        elements: Vec::new(),
    };
    plot.axes();
    let shown = plot.tried(&tried);
    plot.front(&front);
    plot.base(base);
    plot.legend(tried.len() - shown);
    let [across, upwards] = plot.quantities();
    let title = escaped(&one_line(&findings.space.name));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{HEIGHT}\" \
         viewBox=\"0 0 {WIDTH} {HEIGHT}\" role=\"img\">\n\
         <title>{title}: {upwards} against {across}</title>\n<style>{STYLE}</style>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n\
         <text class=\"title\" x=\"{}\" y=\"28\">{title}</text>\n{}\n</svg>\n",
        ACROSS.start,
        plot.elements.join("\n")
    )
}

impl Plot<'_> {
    /// Of the two axes.
    fn quantities(&self) -> [&'static str; 2] {
        match self.findings.is_by_area() {
            true => ["estimated area", "estimated ns"],
            false => ["estimated cost", "cycles"],
        }
    }

    fn axes(&mut self) {
        let [across, upwards] = self.quantities();
        let ((left, right), (bottom, top)) =
            ((ACROSS.start, ACROSS.end), (UPWARDS.start, UPWARDS.end));
        for (value, x) in self.x.ticks() {
            self.path("grid", &format!("M{x:.1} {top}V{bottom}"));
            self.text(
                (x, bottom + 18.0),
                "text-anchor=\"middle\"",
                &abridged(value),
            );
        }
        for (value, y) in self.y.ticks() {
            self.path("grid", &format!("M{left} {y:.1}H{right}"));
            self.text(
                (left - 8.0, y + 4.0),
                "text-anchor=\"end\"",
                &abridged(value),
            );
        }
        let below = (left.midpoint(right), bottom + 44.0);
        self.text(below, "text-anchor=\"middle\"", across);
        let turned = "text-anchor=\"middle\" transform=\"rotate(-90)\"";
        let beside = (-top.midpoint(bottom), 20.0);
        self.text(
            beside,
            turned,
            &format!("{upwards} (weighted geometric mean)"),
        );
    }

    /// Draws one dot for tiles that fall on one pixel. Returns how many are within the frame.
    fn tried(&mut self, points: &[Point]) -> usize {
        let framed = points.iter().filter(|it| it.time <= self.y.values.end);
        let pixels: Vec<_> = framed.map(|&it| self.place(it)).collect();
        for (x, y) in BTreeSet::from_iter(pixels.iter().map(|&(x, y)| (x as i32, y as i32))) {
            self.dot("tried", (x.into(), y.into()), 2.5, "");
        }
        pixels.len()
    }

    fn front(&mut self, front: &[Point]) {
        /// Numbers that are closer than this would overlap.
        const ROOM: f64 = 14.0;
        let places: Vec<_> = front.iter().map(|&it| self.place(it)).collect();
        let Some((x, y)) = places.first() else { return };
        let steps: String = (places.iter().map(|(x, y)| format!("H{x:.1}V{y:.1}"))).collect();
        self.path("stairs", &format!("M{x:.1} {y:.1}{steps}H{}", ACROSS.end));
        let mut labelled = (f64::MIN, f64::MIN);
        for ((&point, (x, y)), number) in front.iter().zip(places).zip(1..) {
            self.dot("front", (x, y), 4.5, &self.hover(point));
            if x - labelled.0 > ROOM || y - labelled.1 > ROOM {
                let style = "class=\"number\" text-anchor=\"end\"";
                self.text((x - 5.0, y + 14.0), style, &format!("{number}"));
                labelled = (x, y);
            }
        }
    }

    fn base(&mut self, base: Point) {
        self.dot("base", self.place(base), 6.0, &self.hover(base));
    }

    fn legend(&mut self, hidden: usize) {
        let tried = match hidden {
            0 => "tried".into(),
            _ => format!("tried ({hidden} slower not shown)"),
        };
        let entries = [
            ("front", 4.5, "front, numbered as in the table", 0.0),
            ("tried", 2.5, &tried, 240.0),
            ("base", 6.0, &self.findings.space.base.name, 480.0),
        ];
        for (class, radius, words, offset) in entries {
            let x = ACROSS.start + 6.0 + offset;
            self.dot(class, (x, 50.0), radius, "");
            self.text((x + 11.0, 54.5), "", words);
        }
    }

    fn hover(&self, point: Point) -> String {
        let trial = &self.findings.trials[point.index];
        let [across, upwards] = self.quantities();
        format!(
            "{}: {}; {across} {}, {:.0} {upwards}",
            trial.tile.name,
            self.findings.unit_mix(trial),
            figure(point.cost),
            point.time
        )
    }

    fn place(&self, point: Point) -> (f64, f64) {
        (self.x.pixel(point.cost), self.y.pixel(point.time))
    }

    fn path(&mut self, class: &str, data: &str) {
        (self.elements).push(format!("<path class=\"{class}\" d=\"{data}\"/>"));
    }

    fn dot(&mut self, class: &str, (x, y): (f64, f64), radius: f64, hover: &str) {
        let end = match hover {
            "" => "/>".into(),
            _ => format!("><title>{}</title></circle>", escaped(hover)),
        };
        self.elements.push(format!(
            "<circle class=\"{class}\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\"{end}"
        ));
    }

    fn text(&mut self, (x, y): (f64, f64), attributes: &str, words: &str) {
        self.elements.push(format!(
            "<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{}</text>",
            escaped(words)
        ));
    }
}

impl Axis {
    /// Holds the values with a margin, from one round number to another.
    fn new(values: impl Iterator<Item = f64> + Clone, pixels: Range<f64>) -> Self {
        const MOST_STEPS: f64 = 8.0;
        let least = values.clone().fold(f64::MAX, f64::min);
        let most = values.fold(0.0, f64::max);
        let margin = (0.04 * (most - least)).max(0.01 * most).max(0.1);
        let (least, most) = ((least - margin).max(0.0), most + margin);
        let rough = (most - least) / MOST_STEPS;
        let power = 10f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * power);
        let step = steps.find(|&step| step >= rough).unwrap_or(10.0 * power);
        Axis {
            values: (least / step).floor() * step..(most / step).ceil() * step,
            step,
            pixels,
        }
    }

    fn pixel(&self, value: f64) -> f64 {
        let along = (value - self.values.start) / (self.values.end - self.values.start);
        self.pixels.start + along * (self.pixels.end - self.pixels.start)
    }

    /// Each with its pixel.
    fn ticks(&self) -> Vec<(f64, f64)> {
        let steps = ((self.values.end - self.values.start) / self.step).round() as u32;
        let values = (0..=steps).map(|it| self.values.start + f64::from(it) * self.step);
        values.map(|value| (value, self.pixel(value))).collect()
    }
}

/// Short enough to fit beside the axis.
fn abridged(number: f64) -> String {
    match number {
        1e9.. => format!("{}G", number.round() / 1e9),
        1e6.. => format!("{}M", number.round() / 1e6),
        _ => figure(number),
    }
}
