//! A statistical model checker for systems whose entities appear and vanish, flow continuously, act at random and
//! talk over lossy channels.
//!
//! An [`Input`] names a scenario and compiles to a [`Model`]. [`Model::check`] samples traces on all cores until each
//! property is answered, and gives a [`Report`]. The scenario language is described in the `docs` folder.
//!
//! ```
//! use oddsmith::{Input, Options, Verdict};
//!
//! let scenario = "
//!     param repair = 1.0
//!
//!     entity Link {
//!         mode Down { rate repair { goto Up } }
//!         mode Up {}
//!     }
//!     instance link = Link()
//!
//!     property repaired = P=? [ F[0, 1] link is Up ]
//!     property prompt = P>=0.8 [ F[0, 1] link is Up ]
//! ";
//! let model = Input::text(scenario).set("repair", 2.0).compile()?;
//! let report = model.check(&Options { seed: Some(1), ..Options::default() })?;
//!
//! let (exact, repaired) = (1.0 - (-2.0_f64).exp(), &report.results[0]);
//! assert!(repaired.lower <= exact && exact <= repaired.upper);
//! assert_eq!(report.result("prompt").unwrap().verdict, Some(Verdict::Holds));
//! println!("{report}");
//! # Ok::<(), oddsmith::Error>(())
//! ```

// The command line is a client of the library, and names it as any other does.
extern crate self as oddsmith;

pub mod cli;
mod data;
mod diag;
mod exec;
mod explore;
mod front;
mod ir;
mod monitor;
mod rare;
mod report;
mod run;
mod semantics;
mod sim;
mod stats;
mod symbolic;
mod syntax;

pub use exec::Backend;
pub use front::{Files, Scenario};
pub use rare::Witness;
pub use report::*;
pub use run::*;
pub use semantics::Limits;
pub use sim::Forks;
pub use stats::{IntervalKind, Method, Precision, Verdict};
