//! A counterexample or a witness, as a table of what changes.

use std::collections::HashSet;
use std::fmt;

use super::table::{Align, Table};
use super::text::{Count, short};
use crate::run::{Behaviour, Change, PropertyResult, Step};

/// The most values that get a column of their own.
const MOST_COLUMNS: usize = 6;
const CELL_WIDTH: usize = 100;
const EVENT_WIDTH: usize = 56;
/// Of a longer table, the text has this many rows at each end.
const END_ROWS: usize = 50;

/// The first items, as far as they fit in a cell, and how many are left.
fn listed(items: Vec<String>) -> Option<String> {
    let widths = items.iter().scan(0, |width, item| {
        *width += item.len() + 2;
        Some(*width)
    });
    let count = widths.take_while(|&width| width <= CELL_WIDTH).count().max(1);
    let more = (items.len() > count).then(|| format!("and {} more", Count((items.len() - count) as u64)));
    Some(items.into_iter().take(count).chain(more).collect::<Vec<_>>().join(", "))
}

impl PropertyResult {
    /// Its counterexample or its witness, with a heading.
    pub(super) fn behaviour(&self) -> Option<(String, &Behaviour)> {
        let proof = self.proof.as_ref()?;
        let counterexample = proof.counterexample.as_ref().map(|behaviour| ("Counterexample to", behaviour));
        let (kind, behaviour) =
            counterexample.or(proof.witness.as_ref().map(|behaviour| ("Witness for", behaviour)))?;
        Some((format!("{kind} {}", self.property), behaviour))
    }
}

impl Behaviour {
    /// The names of the values that change after the start.
    fn changing(&self) -> HashSet<&str> {
        self.steps.iter().skip(1).flat_map(|step| &step.changes).map(|change| change.name.as_str()).collect()
    }

    /// A row for each of these steps. What the formula reads has columns of its own.
    pub(super) fn table(&self, steps: &[&Step]) -> Table {
        let (changing, is_few) = (self.changing(), self.focus.len() <= MOST_COLUMNS);
        let mut columns: Vec<&str> =
            self.focus.iter().map(String::as_str).filter(|name| is_few || changing.contains(name)).collect();
        columns.truncate(MOST_COLUMNS);
        let each = |cell: fn(&Step) -> Option<String>| steps.iter().map(move |step| cell(step));
        let mut table = Table::default();
        table.column("step", Align::Right, each(|step| Some(step.step.to_string())));
        table.column("time", Align::Right, each(|step| Some(short(step.time))));
        table.column(
            "event",
            Align::Left,
            each(|step| Some(console::truncate_str(&step.event(), EVENT_WIDTH, "...").into_owned())),
        );
        for &name in &columns {
            let value = |step: &&Step| {
                step.changes.iter().find(|change| change.name == name).map(|change| change.value.to_string())
            };
            table.column(name, Align::Left, steps.iter().map(value));
        }
        let focus: HashSet<&str> = self.focus.iter().map(String::as_str).collect();
        let others = |step: &&Step| {
            let is_news = |change: &&Change| step.step > 0 || self.steps.len() == 1 || changing.contains(&*change.name);
            let mut changes: Vec<_> =
                step.changes.iter().filter(|change| !columns.contains(&&*change.name)).filter(is_news).collect();
            changes.sort_by_key(|change| !focus.contains(&*change.name));
            listed(changes.into_iter().map(|Change { name, value }| format!("{name} = {value}")).collect())
        };
        table.column(
            if columns.is_empty() { "changes" } else { "other changes" },
            Align::Left,
            steps.iter().map(others),
        );
        table.column("messages", Align::Left, each(|step| listed(step.messages.clone())));
        table
    }

    /// At most this many steps from each end.
    pub(super) fn ends(&self, count: usize) -> Vec<&Step> {
        let (first, rest) = self.steps.split_at(count.min(self.steps.len()));
        first.iter().chain(&rest[rest.len().saturating_sub(count)..]).collect()
    }

    /// The sentences below a table of these steps.
    pub(super) fn remarks(&self, steps: &[&Step]) -> Vec<String> {
        let gap = steps.windows(2).find(|pair| pair[0].step + 1 < pair[1].step);
        let gap = gap.map(|pair| {
            format!("The steps between {} and {} are left out; --json has more.", pair[0].step, pair[1].step)
        });
        let branches = self.branches.then(|| "The rest is a matter of all behaviours from this state on.".to_owned());
        gap.into_iter().chain(self.ending()).chain(branches).collect()
    }

    /// What comes after the last step, if that matters.
    pub(super) fn ending(&self) -> Option<String> {
        let last = self.steps.last()?;
        let start = self.loop_start.filter(|_| !self.deadlock);
        Some(match (start, self.until) {
            (Some(start), _) => {
                let steps = if start + 1 == last.step {
                    format!("Step {} repeats", last.step)
                } else {
                    format!("Steps {} to {} repeat", start + 1, last.step)
                };
                let is_instant = self.steps.iter().any(|step| step.step == start && step.time == last.time);
                let time = if is_instant && self.steps.iter().any(|step| step.time > 0.0) {
                    ", and no time passes"
                } else {
                    ""
                };
                format!("{steps} for ever{time}: the last state is that of step {start}.")
            }
            (None, Some(until)) => format!("This state lasts until time {}.", short(until)),
            _ => self.deadlock.then(|| "Nothing happens after this.".to_owned())?,
        })
    }
}

impl Step {
    fn event(&self) -> String {
        match (self.step, &*self.entity, &*self.trigger) {
            (0, ..) => "(start)".to_owned(),
            (_, _, "") => "(no trigger fires)".to_owned(),
            (_, "", trigger) => trigger.to_owned(),
            (_, entity, trigger) => format!("{entity}: {trigger}"),
        }
    }
}

/// The table, without the middle of a long one, and how the behaviour goes on.
impl fmt::Display for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let steps = self.ends(END_ROWS);
        let (table, remarks) = (self.table(&steps).to_string(), self.remarks(&steps));
        table.trim_end().lines().chain(remarks.iter().map(String::as_str)).try_for_each(|line| writeln!(f, "{line}"))
    }
}
