//! A request in, a result out.

mod check;
mod error;
mod model;
mod options;
mod results;
mod studies;
mod workers;

pub use error::{Error, ErrorKind};
pub use model::{Input, Model};
pub use options::Options;
pub use results::{Failure, Progress, PropertyResult, Report, StopReason, Stopped};
pub use studies::*;
