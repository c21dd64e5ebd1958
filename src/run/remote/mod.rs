//! Spreads batches of traces over other processes, through an executor that the caller brings.
//!
//! Outcomes come back to the same queue as those of local threads, so nothing here can change a result.

mod dispatch;
mod messages;
mod worker;

use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

pub use messages::{Parcel, Recipe};
pub use worker::Worker;

/// Takes the answer to a request.
pub type Reply = Box<dyn FnOnce(Vec<u8>) + Send + Sync>;

/// Carries requests to [`Worker`]s of the same build of oddsmith, and their answers back.
///
/// Where a request runs, and whether it is tried again, is the executor's affair. A study waits for every answer that
/// it needs, so one whose executor has failed must be broken off by its [`Watch`](crate::Watch).
pub trait Executor: Send + Sync {
    /// How many requests can run at once. It is asked often, and may change.
    fn slots(&self) -> usize;

    /// Has [`Worker::answer`] called on the request, without waiting for it. Gives a means of withdrawing the request.
    fn submit(&self, request: Vec<u8>, reply: Reply) -> Box<dyn FnOnce()>;
}

/// An [`Executor`] for [`Options::cluster`](crate::Options::cluster).
///
/// ```
/// use oddsmith::{Cluster, Executor, Input, Options, Reply, Worker};
///
/// struct AtOnce(Worker);
///
/// impl Executor for AtOnce {
///     fn slots(&self) -> usize {
///         1
///     }
///
///     fn submit(&self, request: Vec<u8>, reply: Reply) -> Box<dyn FnOnce()> {
///         reply(self.0.answer(&request));
///         Box::new(|| {})
///     }
/// }
///
/// let model = Input::text("var heads = bernoulli(0.5)").formula("P=? [ heads ]").compile()?;
/// let local = Options { seed: Some(1), ..Options::default() };
/// let remote = Options { cluster: Some(Cluster::new(AtOnce(Worker::new()))), ..local.clone() };
/// assert_eq!(model.check(&remote)?.results, model.check(&local)?.results);
/// # Ok::<(), oddsmith::Error>(())
/// ```
#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

/// What the jobs on one cluster have in common.
struct Shared {
    executor: Box<dyn Executor>,
    running_jobs: AtomicUsize,
    bytes_under_way: AtomicUsize,
    pace: Mutex<dispatch::Pace>,
}

impl Cluster {
    /// The workers behind this executor.
    pub fn new(executor: impl Executor + 'static) -> Self {
        let (running_jobs, bytes_under_way, pace) = Default::default();
        Self(Arc::new(Shared { executor: Box::new(executor), running_jobs, bytes_under_way, pace }))
    }

    /// How many batches to have under way: two for each slot, so that none waits for a round trip.
    pub(super) fn window(&self) -> usize {
        2 * self.0.executor.slots().max(1)
    }
}

impl PartialEq for Cluster {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Cluster").finish_non_exhaustive()
    }
}
