//! Results as a piece of someone else's page, such as a notebook's.

use maud::html;

use super::html::{behaviour, table};
use super::summary::Summary;
use super::text::printable;
use crate::run::{Comparison, Error, Report, Solution, Sweep, Trace};

/// Of a longer table, this many rows are shown at each end.
const END_ROWS: usize = 30;

fn render(mut summary: Summary) -> Result<String, Error> {
    for cells in summary.table.columns.iter_mut().map(|column| &mut column.cells) {
        if cells.len() > 2 * END_ROWS + 1 {
            cells.splice(END_ROWS..cells.len() - END_ROWS, ["…".to_owned()]);
        }
    }
    // The two classes keep a notebook's MathJax from reading `$` in a name.
    let piece = html! {
        div.oddsmith.tex2jax_ignore.mathjax_ignore {
            style { ".oddsmith th, .oddsmith td { text-align: left !important } " }
            style { ".oddsmith .right { text-align: right !important } .oddsmith svg { max-width: 100%; height: auto }" }
            (table(&summary.table, |_| false))
            @for note in &summary.notes { p { (note) } }
            @for (heading, shown) in &summary.behaviours { (behaviour(heading, shown)?) }
            p { small { (summary.footer) } }
        }
    };
    Ok(printable(&piece.into_string()))
}

macro_rules! embedded {
    ($($kind:ty),*) => {$(
        impl $kind {
            /// What it displays as, in HTML that can stand inside another page.
            pub fn html_summary(&self) -> Result<String, Error> {
                render(self.summary())
            }
        }
    )*};
}

embedded!(Report, Trace, Sweep, Solution, Comparison);
