//! Runs traces on many threads, and hands their outcomes over in the order of their indices.
//!
//! A trace is a pure function of the seed and its index, so nothing here can change a result.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::tally::Tally;
use super::watch::Session;
use super::{Error, Model, Options};
use crate::semantics::{Environment, Supervisor};
use crate::sim::{Outcome, Sampler};
use crate::stats::Precision;

/// How often the caller is consulted.
pub const TICK: Duration = Duration::from_millis(20);
/// Long enough to hide the lock, and short enough that little is wasted at the end.
const BATCH_TIME: Duration = Duration::from_micros(500);
/// A batch is at most this share of the traces before it, for the same reason.
const BATCH_SHARE: u64 = 64;
/// The most outcomes that may wait for a slow trace before them.
const MAX_WAITING: usize = 1 << 20;
/// The memory that all threads together may use before a trace has shown that it needs more.
const UNPROVEN_BYTES: usize = 512 << 20;
const WORKER_STACK: usize = 16 << 20;

/// The traces of one model, or the pairs of traces of two.
pub struct Job<'a> {
    /// Each with its seed. Two have the same properties.
    pub sides: Vec<(&'a Model, u64)>,
    pub options: &'a Options,
    pub precision: Precision,
    pub first_trace: u64,
}

struct Queue {
    tally: Tally,
    /// The first trace that no worker has claimed.
    unclaimed: u64,
    /// Batches that are done, by their first trace.
    waiting: BTreeMap<u64, Vec<Outcome>>,
    waiting_outcomes: usize,
}

/// What workers read without the lock.
#[derive(Default)]
pub struct Signals {
    over: AtomicBool,
    /// Set from outside, for all the jobs that share it.
    pub cancelled: Arc<AtomicBool>,
    /// The first trace that has not been tallied.
    tallied: AtomicU64,
    allowed_bytes: AtomicUsize,
}

impl Signals {
    fn is_over(&self) -> bool {
        self.over.load(Relaxed) || self.cancelled.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Overseer {
    pub signals: Arc<Signals>,
    /// The first trace of this worker's batch.
    batch: AtomicU64,
}

impl Supervisor for Overseer {
    /// Only the earliest trace may grow past what is known to end well, so a runaway model fills the memory once.
    fn permits(&self, bytes: usize) -> bool {
        let signals = &self.signals;
        while !signals.is_over()
            && bytes > signals.allowed_bytes.load(Relaxed)
            && self.batch.load(Relaxed) > signals.tallied.load(Relaxed)
        {
            std::thread::sleep(Duration::from_millis(2));
        }
        !signals.is_over()
    }
}

impl Options {
    pub(super) fn environment(&self, overseer: &Arc<Overseer>) -> Environment {
        Environment { limits: self.limits, tolerance: self.tolerance, supervisor: Some(overseer.clone()) }
    }
}

pub fn pool(threads: usize) -> Result<rayon::ThreadPool, Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(WORKER_STACK).build();
    pool.map_err(|error| Error::refusal(format_args!("cannot start {threads} threads: {error}")))
}

struct Workers<'a> {
    job: &'a Job<'a>,
    signals: Arc<Signals>,
    queue: Mutex<Queue>,
    ended: Condvar,
}

/// Ends the run when a worker leaves, so that not even a panic keeps the others going.
struct EndOnExit<'a>(&'a Workers<'a>);

impl Drop for EndOnExit<'_> {
    fn drop(&mut self) {
        let _queue = self.0.lock();
        self.0.signals.over.store(true, Relaxed);
        self.0.ended.notify_all();
    }
}

impl<'a> Workers<'a> {
    fn new(job: &'a Job, tally: Tally, signals: Signals) -> Self {
        let queue = Mutex::new(Queue { tally, unclaimed: 0, waiting: BTreeMap::new(), waiting_outcomes: 0 });
        Self { job, signals: Arc::new(signals), queue, ended: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn into_tally(self) -> Tally {
        self.queue.into_inner().unwrap_or_else(PoisonError::into_inner).tally
    }

    fn work(&self) {
        let _end = EndOnExit(self);
        let overseer = Arc::new(Overseer { signals: Arc::clone(&self.signals), batch: AtomicU64::new(0) });
        let sampler = |&(model, seed): &(&'a Model, u64)| {
            (Sampler::new(&model.compiled, &model.tasks, self.job.options.environment(&overseer)), seed)
        };
        let mut samplers: Vec<_> = self.job.sides.iter().map(sampler).collect();
        let (mut size, mut wanted, mut outcomes) = (1, Vec::new(), Vec::new());
        while let Some(start) = self.claim(size, &mut wanted) {
            let (started, mut first, end) = (Instant::now(), start, start + size);
            for index in start..end {
                overseer.batch.store(first, Relaxed);
                let mut stopped = false;
                for (sampler, seed) in &mut samplers {
                    let found = sampler.run(*seed, self.job.first_trace.wrapping_add(index), &wanted);
                    outcomes.extend_from_slice(found);
                    stopped |= found.iter().any(|outcome| matches!(outcome, Outcome::Stopped(_)));
                    if !stopped && 2 * sampler.bytes() > self.signals.allowed_bytes.load(Relaxed) {
                        self.signals.allowed_bytes.fetch_max(2 * sampler.bytes(), Relaxed);
                    }
                }
                // A trace that stopped probably ends the run, so it does not wait for the rest of its batch.
                if stopped || index + 1 == end {
                    self.submit(std::mem::replace(&mut first, index + 1), &mut outcomes);
                }
                if self.signals.is_over() {
                    return;
                }
            }
            size = if started.elapsed() < BATCH_TIME { (2 * size).min(end / BATCH_SHARE) } else { size * 3 / 4 }.max(1);
        }
    }

    /// Gives the first of `size` traces to run, and the properties to watch on them.
    fn claim(&self, size: u64, wanted: &mut Vec<usize>) -> Option<u64> {
        let (mut queue, last_trace) = (self.lock(), self.job.precision.samples.unwrap_or(u64::MAX));
        while !self.signals.is_over() && (queue.waiting_outcomes > MAX_WAITING || queue.unclaimed >= last_trace) {
            queue = self.ended.wait_timeout(queue, Duration::from_millis(2)).unwrap_or_else(PoisonError::into_inner).0;
        }
        wanted.clone_from(&queue.tally.wanted);
        queue.unclaimed += size;
        (!self.signals.is_over() && !wanted.is_empty()).then_some(queue.unclaimed - size)
    }

    fn submit(&self, first: u64, outcomes: &mut Vec<Outcome>) {
        let mut guard = self.lock();
        let queue = &mut *guard;
        let mut next = self.signals.tallied.load(Relaxed);
        if first != next {
            queue.waiting_outcomes += outcomes.len();
            queue.waiting.insert(first, std::mem::take(outcomes));
            return;
        }
        while !self.signals.is_over() {
            for trace in outcomes.chunks(self.job.sides.len() * self.job.sides[0].0.tasks.len()) {
                queue.tally.add(trace);
                next += 1;
                if queue.tally.wanted.is_empty() {
                    return self.signals.over.store(true, Relaxed);
                }
            }
            let Some(batch) = queue.waiting.remove(&next) else { break };
            queue.waiting_outcomes -= batch.len();
            *outcomes = batch;
        }
        outcomes.clear();
        self.signals.tallied.store(next, Relaxed);
    }
}

impl<'a> Job<'a> {
    pub fn new(model: &'a Model, options: &'a Options, seed: u64) -> Self {
        Self { sides: vec![(model, seed)], options, precision: options.precision.clone(), first_trace: 0 }
    }

    /// Feeds `tally` from all threads, until it wants no more or the session ends.
    pub fn run(&self, tally: Tally, session: &mut Session) -> Result<Tally, Error> {
        if tally.wanted.is_empty() {
            return Ok(tally);
        }
        let threads = self.options.thread_count();
        let workers = Workers::new(
            self,
            tally,
            Signals { allowed_bytes: (UNPROVEN_BYTES / threads).into(), ..Signals::default() },
        );
        pool(threads)?.in_place_scope(|scope| {
            let _end = EndOnExit(&workers);
            scope.spawn_broadcast(|_, _| workers.work());
            loop {
                drop(workers.ended.wait_timeout_while(workers.lock(), TICK, |_| !workers.signals.is_over()));
                if workers.signals.is_over() || !session.permits(&|| workers.lock().tally.progress(self.sides[0].0)) {
                    break;
                }
            }
        });
        Ok(workers.into_tally())
    }

    /// Feeds `tally` from this thread alone, until it wants no more or the job is `cancelled`.
    pub fn run_here(&self, tally: Tally, cancelled: &Arc<AtomicBool>) -> Tally {
        let workers = Workers::new(self, tally, Signals { cancelled: Arc::clone(cancelled), ..Signals::default() });
        workers.work();
        workers.into_tally()
    }
}
