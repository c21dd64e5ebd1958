//! Results as people and their tools read them: tables, CSV, plots, HTML and JUnit.

mod behaviour;
mod csv_in;
mod csv_out;
mod embedded;
mod export;
mod figure;
mod html;
mod junit;
mod outcome;
mod plots;
mod summary;
mod table;
mod text;
mod trace;

pub use export::Format;
pub use figure::Figure;
pub use html::Provenance;
pub use junit::junit_of_error;
pub use outcome::Outcome;
pub use plots::SweepPlot;
