//! A request in, a result out.

mod check;
mod compare;
mod error;
mod export;
mod grid;
mod model;
mod options;
mod project;
mod proofs;
mod prove;
mod queue;
mod remote;
mod results;
mod simulate;
mod solve;
mod studies;
mod sweep;
mod sweep_file;
mod tally;
mod watch;
mod workers;

pub use compare::Design;
pub use error::{Error, ErrorKind};
pub use grid::{Vary, split_list};
pub use model::Model;
pub use options::Options;
pub use project::{Input, Project};
pub use proofs::*;
pub use remote::{Cluster, Executor, Reply, Worker};
pub use results::{Failure, Progress, PropertyResult, Refusal, Report, StopReason, Stopped};
pub use simulate::Simulation;
pub use solve::Search;
pub use studies::*;
pub use sweep::Grid;
pub use watch::{Watch, unwatched};
