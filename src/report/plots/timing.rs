//! A counterexample or a witness as a timing diagram: a lane for each value, over the steps.

use std::collections::HashMap;

use crate::report::figure::{Axis, Figure, Mark, Panel, Pen, Scale, Series};
use crate::report::text::{Count, distinct, short};
use crate::run::{Behaviour, Step, Value};

const MOST_STEPS: usize = 40;
const MOST_LANES: usize = 28;
/// How far a lane reaches above and below its middle, and how much of a step an edge takes.
const SWING: f64 = 0.34;
const SLANT: f64 = 0.06;

/// A value with the first and the last step at which it stands.
type Stretch<'a> = (f64, f64, &'a Value);

/// A Boolean is a wave that is shaded where it is true. Anything else is a band with its values written in it.
fn lane(stretches: &[Stretch], y: f64, slant: f64) -> Vec<Mark> {
    let (mut marks, mut wave) = (Vec::new(), Vec::new());
    for &(first, last, value) in stretches {
        let (left, right, low, high) = (first - 0.5, last + 0.5, y - SWING, y + SWING);
        if let &Value::Bool(is_true) = value {
            wave.extend([left, right].map(|x| (x, if is_true { high } else { low })));
            marks.extend(is_true.then(|| Mark::Band(vec![(left, low, high), (right, low, high)])));
        } else {
            let side = |edge: f64| Mark::Line(vec![(left, y), (left + slant, edge), (right - slant, edge), (right, y)]);
            marks.extend([
                side(low),
                side(high),
                Mark::Inscription((left + slant, y), right - slant, value.to_string()),
            ]);
        }
    }
    marks.into_iter().chain([Mark::Line(wave)]).collect()
}

fn stretches<'a>(values: impl Iterator<Item = (usize, &'a Value)>, shown: &[Step]) -> Vec<Stretch<'a>> {
    let (first, last, values) = (shown[0].step, shown[shown.len() - 1].step, values.collect::<Vec<_>>());
    let ends = values.iter().skip(1).map(|(next, _)| next - 1).chain([last]);
    let visible = values.iter().zip(ends).filter(|(_, end)| *end >= first);
    visible.map(|(&(start, value), end)| (start.max(first) as f64, end as f64, value)).collect()
}

impl Behaviour {
    /// The timing diagram of its last steps. What the formula reads comes first, and then what changes.
    pub fn plot(&self, title: &str) -> Figure {
        let shown = &self.steps[self.steps.len().saturating_sub(MOST_STEPS)..];
        let (Some(first), Some(last)) = (shown.first(), shown.last()) else {
            return Figure { title: title.to_owned(), captions: Vec::new(), panels: Vec::new(), shared_x: false };
        };
        let mut histories: HashMap<&str, Vec<(usize, &Value)>> = HashMap::new();
        for step in &self.steps {
            step.changes
                .iter()
                .for_each(|change| histories.entry(&change.name).or_default().push((step.step, &change.value)));
        }
        let changing = distinct(shown[1..].iter().flat_map(|step| &step.changes).map(|change| change.name.as_str()));
        let is_shown = |name: &&str| self.focus.len() <= MOST_LANES / 2 || changing.contains(name);
        let focus: Vec<&str> = self.focus.iter().map(String::as_str).filter(is_shown).collect();
        let mut names = distinct(focus.iter().chain(&changing).copied());
        let hidden = names.split_off(names.len().min(MOST_LANES)).len();

        let mut instants: Vec<_> = shown.iter().map(|step| (step.step, Value::Name(short(step.time)))).collect();
        instants.dedup_by(|later, earlier| later.1 == earlier.1);
        let slant = SLANT * (shown.len() as f64 / 8.0).min(2.5);
        let times = stretches(instants.iter().map(|(step, time)| (*step, time)), shown);
        let mut series = vec![Series::new("", Pen::GREY, lane(&times, names.len() as f64, slant))];
        for (name, y) in names.iter().rev().zip(0..) {
            let values = stretches(histories.get(name).into_iter().flatten().copied(), shown);
            series.push(Series::new(
                "",
                if focus.contains(name) { Pen::BLUE } else { Pen::GREY },
                lane(&values, y.into(), slant),
            ));
        }
        let ends = [first.step as f64 - 0.5, last.step as f64 + 0.5];
        if let Some(start) = self.loop_start {
            let first_repeated = (start + usize::from(!self.deadlock)) as f64 - 0.5;
            series.push(Series::new(
                "repeats for ever",
                Pen::ORANGE,
                [Mark::Span(first_repeated.max(ends[0]), ends[1])],
            ));
        }

        let mut captions = vec!["The formula reads the blue lanes.".to_owned()];
        captions
            .extend((first.step > 0).then(|| format!("The steps before {} are left out.", Count(first.step as u64))));
        captions.extend((hidden > 0).then(|| format!("{} more values change.", Count(hidden as u64))));
        let captions = [captions.join(" ")].into_iter().chain(self.ending()).collect();
        let labels: Vec<String> = names.iter().rev().chain(&["time"]).map(|&name| name.to_owned()).collect();
        let panel = Panel {
            height: 30.0 * labels.len() as f64,
            x: Axis::new("step", Scale::Whole).including(ends),
            y: Axis::new("", Scale::Categories(labels)),
            series,
            ..Panel::default()
        };
        Figure { title: title.to_owned(), captions, panels: vec![panel], shared_x: false }
    }
}
