//! Runs traces on many threads, and hands their outcomes over in the order of their indices.
//!
//! A trace is a pure function of the seed and its index, so nothing here can change a result.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Error, Model, Options};
use crate::semantics::{Environment, Supervisor};
use crate::sim::{Outcome, Sampler};

/// Long enough to hide the lock, and short enough that little is wasted at the end.
const BATCH_TIME: Duration = Duration::from_micros(500);
/// How often the caller is consulted.
const TICK: Duration = Duration::from_millis(20);
/// The most outcomes that may wait for a slow trace before them.
const MAX_WAITING: usize = 1 << 20;
/// The memory that all threads together may use before a trace has shown that it needs more.
const UNPROVEN_BYTES: usize = 512 << 20;
const WORKER_STACK: usize = 16 << 20;

/// Takes the outcomes of traces 0, 1, 2 and so on.
pub trait Tally: Send {
    /// The properties that still need traces. Sampling ends when there is none.
    fn wanted(&self) -> &[usize];
    fn add(&mut self, outcomes: &[Outcome]);
}

struct Queue<T> {
    tally: T,
    /// The first trace that no worker has claimed.
    unclaimed: u64,
    /// Batches that are done, by their first trace.
    waiting: BTreeMap<u64, Vec<Outcome>>,
    waiting_outcomes: usize,
}

/// What workers read without the lock.
#[derive(Default)]
struct Signals {
    over: AtomicBool,
    /// The first trace that has not been tallied.
    tallied: AtomicU64,
    allowed_bytes: AtomicUsize,
}

struct Overseer {
    signals: Arc<Signals>,
    /// The first trace of this worker's batch.
    batch: AtomicU64,
}

impl Supervisor for Overseer {
    /// Only the earliest trace may grow past what is known to end well, so a runaway model fills the memory once.
    fn permits(&self, bytes: usize) -> bool {
        let Signals { over, tallied, allowed_bytes } = &*self.signals;
        while !over.load(Relaxed)
            && bytes > allowed_bytes.load(Relaxed)
            && self.batch.load(Relaxed) > tallied.load(Relaxed)
        {
            std::thread::sleep(Duration::from_millis(2));
        }
        !over.load(Relaxed)
    }
}

struct Workers<'a, T> {
    model: &'a Model,
    options: &'a Options,
    seed: u64,
    signals: Arc<Signals>,
    queue: Mutex<Queue<T>>,
    ended: Condvar,
}

/// Ends the run when a worker leaves, so that not even a panic keeps the others going.
struct EndOnExit<'a, 'b, T>(&'a Workers<'b, T>);

impl<T> Drop for EndOnExit<'_, '_, T> {
    fn drop(&mut self) {
        let _queue = self.0.lock();
        self.0.signals.over.store(true, Relaxed);
        self.0.ended.notify_all();
    }
}

impl<T> Workers<'_, T> {
    fn lock(&self) -> MutexGuard<'_, Queue<T>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_over(&self) -> bool {
        self.signals.over.load(Relaxed)
    }
}

impl<T: Tally> Workers<'_, T> {
    fn work(&self) {
        let _end = EndOnExit(self);
        let overseer = Arc::new(Overseer { signals: Arc::clone(&self.signals), batch: AtomicU64::new(0) });
        let environment = Environment {
            limits: self.options.limits,
            tolerance: self.options.tolerance,
            supervisor: Some(overseer.clone()),
        };
        let mut sampler = Sampler::new(&self.model.compiled, &self.model.shapes, environment);
        let (mut size, mut wanted, mut outcomes) = (1, Vec::new(), Vec::new());
        while let Some(start) = self.claim(size, &mut wanted) {
            let (started, mut first, end) = (Instant::now(), start, start + size);
            for index in start..end {
                overseer.batch.store(first, Relaxed);
                let found = sampler.run(self.seed, self.options.trace.unwrap_or(0).wrapping_add(index), &wanted);
                outcomes.extend_from_slice(found);
                // A trace that stopped probably ends the run, so it does not wait for the rest of its batch.
                let stopped = found.iter().any(|outcome| matches!(outcome, Outcome::Stopped(_)));
                if !stopped && 2 * sampler.bytes() > self.signals.allowed_bytes.load(Relaxed) {
                    self.signals.allowed_bytes.fetch_max(2 * sampler.bytes(), Relaxed);
                }
                if stopped || index + 1 == end {
                    self.submit(std::mem::replace(&mut first, index + 1), &mut outcomes);
                }
                if self.is_over() {
                    return;
                }
            }
            size = if started.elapsed() < BATCH_TIME { 2 * size } else { (size * 3 / 4).max(1) };
        }
    }

    /// Gives the first of `size` traces to run, and the properties to watch on them.
    fn claim(&self, size: u64, wanted: &mut Vec<usize>) -> Option<u64> {
        let mut queue = self.lock();
        while !self.is_over() && (queue.waiting_outcomes > MAX_WAITING || queue.unclaimed >= self.last_trace()) {
            queue = self.ended.wait_timeout(queue, Duration::from_millis(2)).unwrap_or_else(PoisonError::into_inner).0;
        }
        queue.tally.wanted().clone_into(wanted);
        queue.unclaimed += size;
        (!self.is_over() && !wanted.is_empty()).then_some(queue.unclaimed - size)
    }

    fn last_trace(&self) -> u64 {
        self.options.precision.samples.unwrap_or(u64::MAX)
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
        while !self.is_over() {
            for trace in outcomes.chunks(self.model.shapes.len()) {
                queue.tally.add(trace);
                next += 1;
                if queue.tally.wanted().is_empty() {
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

/// Feeds `tally` until it wants no more, or `consult` breaks off. `consult` runs on the calling thread, on what
/// `look` saw of the tally.
pub fn sample<T: Tally, V>(
    model: &Model,
    options: &Options,
    seed: u64,
    tally: T,
    look: impl Fn(&T) -> V,
    mut consult: impl FnMut(V) -> ControlFlow<()>,
) -> Result<T, Error> {
    let threads = options.thread_count();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(WORKER_STACK).build();
    let pool = pool.map_err(|error| Error::refusal(format_args!("cannot start {threads} threads: {error}")))?;
    let signals = Arc::new(Signals { allowed_bytes: (UNPROVEN_BYTES / threads).into(), ..Signals::default() });
    let queue = Mutex::new(Queue { tally, unclaimed: 0, waiting: BTreeMap::new(), waiting_outcomes: 0 });
    let workers = Workers { model, options, seed, signals, queue, ended: Condvar::new() };
    pool.in_place_scope(|scope| {
        let _end = EndOnExit(&workers);
        scope.spawn_broadcast(|_, _| workers.work());
        loop {
            let waited = workers.ended.wait_timeout_while(workers.lock(), TICK, |_| !workers.is_over());
            let queue = waited.unwrap_or_else(PoisonError::into_inner).0;
            let seen = (!workers.is_over()).then(|| look(&queue.tally));
            drop(queue);
            if seen.is_none_or(|seen| consult(seen).is_break()) {
                break;
            }
        }
    });
    Ok(workers.queue.into_inner().unwrap_or_else(PoisonError::into_inner).tally)
}
