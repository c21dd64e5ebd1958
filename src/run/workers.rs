//! Runs traces on many threads, and hands their outcomes over in the order of their indices.
//!
//! A trace is a pure function of the seed and its index, so nothing here can change a result.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::queue::Queue;
use super::tally::Tally;
use super::watch::Session;
use super::{Error, Model, Options};
use crate::rare::{Climber, Mission};
use crate::semantics::{Environment, Supervisor};
use crate::sim::{Finding, Outcome, Sampler};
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
/// Jobs that take less than this on one thread get a thread each. Larger ones share all threads, one at a time.
const SMALL_JOB: Duration = Duration::from_millis(250);
/// A job that takes a whole cluster less than this would leave much of it idle while it starts and ends.
const SMALL_REMOTE_JOB: Duration = Duration::from_secs(3);
const MAX_REMOTE_LANES: usize = 256;

/// The traces of one model, or the pairs of traces of two. All of it but the models travels to a remote worker.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job<'a> {
    /// Each with its seed. Two have the same properties.
    #[serde(skip)]
    pub sides: Vec<(&'a Model, u64)>,
    pub options: Cow<'a, Options>,
    pub precision: Precision,
    pub first_trace: u64,
    /// What takes the place of each trace, with the property that it splits and the rare outcome.
    pub mission: Option<(usize, bool, Mission)>,
}

/// What workers read without the lock.
#[derive(Default)]
pub struct Signals {
    over: AtomicBool,
    /// Set from outside, for all the jobs that share it.
    pub cancelled: Arc<AtomicBool>,
    /// Like `over`, but a trace that has begun is finished.
    enough: AtomicBool,
    /// The first trace that has not been tallied.
    tallied: AtomicU64,
    allowed_bytes: AtomicUsize,
}

impl Signals {
    /// Any trace may use this much memory.
    pub fn allowing(bytes: usize) -> Self {
        Self { allowed_bytes: bytes.into(), ..Self::default() }
    }

    pub fn end_after_this_trace(&self) {
        self.enough.store(true, Relaxed);
    }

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

/// One thread's means of running a job's traces, here or on a remote worker.
pub struct Runner<'a> {
    job: &'a Job<'a>,
    overseer: Arc<Overseer>,
    samplers: Vec<(Sampler<'a>, u64)>,
    climber: Option<Climber<'a>>,
}

impl<'a> Runner<'a> {
    pub fn new(job: &'a Job, signals: &Arc<Signals>) -> Self {
        let overseer = Arc::new(Overseer { signals: Arc::clone(signals), batch: AtomicU64::new(0) });
        let sampler = |&(model, seed): &(&'a Model, u64)| {
            (Sampler::new(&model.compiled, &model.tasks, job.options.environment(&overseer)), seed)
        };
        let climber = job.mission.as_ref().map(|&(property, rare, _)| {
            let ground = job.sides[0].0.ground(property, rare).expect("it was compiled when the mission was planned");
            Climber::new(ground, job.options.environment(&overseer))
        });
        let samplers = job.sides.iter().filter(|_| climber.is_none()).map(sampler).collect();
        Self { job, samplers, climber, overseer }
    }

    /// Adds the outcomes of `traces` to `outcomes`, and gives the end of those that it ran, which are at least one.
    pub fn run(&mut self, traces: Range<u64>, wanted: &[usize], outcomes: &mut Vec<Outcome>) -> u64 {
        let signals = &self.overseer.signals;
        self.overseer.batch.store(traces.start, Relaxed);
        for index in traces.clone() {
            let (mut stopped, number) = (false, self.job.first_trace.wrapping_add(index));
            if let Some((climber, (property, _, mission))) = self.climber.as_mut().zip(self.job.mission.as_ref()) {
                let ((model, seed), first) = (self.job.sides[0], outcomes.len());
                let (haul, events) = climber.carry_out(mission, seed, number);
                outcomes.resize(first + model.tasks.len(), Outcome::Unwatched);
                outcomes[first + property] = Outcome::Found(Finding::Haul(haul.into()), events);
            }
            for (sampler, seed) in &mut self.samplers {
                let found = sampler.run(*seed, number, wanted);
                outcomes.extend_from_slice(found);
                stopped |= found.iter().any(|outcome| matches!(outcome, Outcome::Stopped(_)));
                if !stopped && 2 * sampler.bytes() > signals.allowed_bytes.load(Relaxed) {
                    signals.allowed_bytes.fetch_max(2 * sampler.bytes(), Relaxed);
                }
            }
            // A trace that stopped probably ends the run, so it does not wait for the rest of its batch.
            if stopped || signals.is_over() || signals.enough.load(Relaxed) {
                return index + 1;
            }
        }
        traces.end
    }
}

struct Workers<'a> {
    job: &'a Job<'a>,
    signals: Arc<Signals>,
    /// With the first trace that no worker has claimed.
    queue: Mutex<(Queue, u64)>,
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
        Self { job, signals: Arc::new(signals), queue: Mutex::new((Queue::new(job, tally), 0)), ended: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, (Queue, u64)> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn into_tally(self) -> Tally {
        self.queue.into_inner().unwrap_or_else(PoisonError::into_inner).0.tally
    }

    fn work(&self) {
        let _end = EndOnExit(self);
        let mut runner = Runner::new(self.job, &self.signals);
        let (mut size, mut wanted, mut outcomes) = (1, Vec::new(), Vec::new());
        while let Some(mut first) = self.claim(size, &mut wanted) {
            let (started, end) = (Instant::now(), first + size);
            while first < end && !self.signals.is_over() {
                let reached = runner.run(first..end, &wanted, &mut outcomes);
                self.submit(std::mem::replace(&mut first, reached), &mut outcomes);
            }
            size = if started.elapsed() < BATCH_TIME { (2 * size).min(end / BATCH_SHARE) } else { size * 3 / 4 }.max(1);
        }
    }

    /// Gives the first of `size` traces to run, and the properties to watch on them.
    fn claim(&self, size: u64, wanted: &mut Vec<usize>) -> Option<u64> {
        let mut guard = self.lock();
        while !self.signals.is_over() && (guard.0.waiting_outcomes > MAX_WAITING || guard.1 >= self.job.most_traces()) {
            guard = self.ended.wait_timeout(guard, Duration::from_millis(2)).unwrap_or_else(PoisonError::into_inner).0;
        }
        let (queue, unclaimed) = &mut *guard;
        wanted.clone_from(&queue.tally.wanted);
        *unclaimed += size;
        (!self.signals.is_over() && !wanted.is_empty()).then_some(*unclaimed - size)
    }

    fn submit(&self, first: u64, outcomes: &mut Vec<Outcome>) {
        let queue = &mut self.lock().0;
        // After the end, the last of the outcomes may be those of a cancelled trace.
        if !self.signals.is_over() {
            queue.add(first, outcomes);
            self.signals.tallied.store(queue.next, Relaxed);
            self.signals.over.store(queue.is_done(), Relaxed);
        }
    }
}

impl<'a> Job<'a> {
    pub fn new(model: &'a Model, options: &'a Options, seed: u64) -> Self {
        let precision = options.precision.clone();
        Self { sides: vec![(model, seed)], options: Cow::Borrowed(options), precision, first_trace: 0, mission: None }
    }

    pub fn most_traces(&self) -> u64 {
        self.precision.samples.unwrap_or(u64::MAX)
    }

    /// Feeds `tally` from all threads or from the cluster, until it wants no more or the session ends.
    pub fn run(&self, tally: Tally, session: &mut Session) -> Result<Tally, Error> {
        let model = self.sides[0].0;
        if tally.wanted.is_empty() {
            return Ok(tally);
        } else if let Some(cluster) = &self.options.cluster {
            return cluster.run(self, tally, |tally| session.permits(&|| tally.progress(model)));
        }
        let threads = self.options.thread_count();
        let workers = Workers::new(self, tally, Signals::allowing(UNPROVEN_BYTES / threads));
        pool(threads)?.in_place_scope(|scope| {
            let _end = EndOnExit(&workers);
            scope.spawn_broadcast(|_, _| workers.work());
            loop {
                drop(workers.ended.wait_timeout_while(workers.lock(), TICK, |_| !workers.signals.is_over()));
                if workers.signals.is_over() || !session.permits(&|| workers.lock().0.tally.progress(model)) {
                    break;
                }
            }
        });
        Ok(workers.into_tally())
    }

    /// Feeds `tally` from one of the [`Lanes`], until it wants no more or the job is `cancelled`.
    pub fn run_here(&self, tally: Tally, cancelled: &Arc<AtomicBool>) -> Result<Tally, Error> {
        if let Some(cluster) = &self.options.cluster {
            return cluster.run(self, tally, |_| !cancelled.load(Relaxed));
        }
        let workers = Workers::new(self, tally, Signals { cancelled: Arc::clone(cancelled), ..Signals::default() });
        workers.work();
        Ok(workers.into_tally())
    }
}

/// How small jobs run side by side: each on a thread, which samples it or has the cluster do so.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    options: &'a Options,
    pub count: usize,
}

impl<'a> Lanes<'a> {
    pub fn new(options: &'a Options) -> Self {
        let remote = options.cluster.as_ref().map(|cluster| cluster.window().min(MAX_REMOTE_LANES));
        Self { options, count: remote.unwrap_or_else(|| options.thread_count()) }
    }

    /// Whether a job that took this long in a lane belongs there. None does if a cluster has outgrown the lanes.
    pub fn suit(self, took: Duration) -> bool {
        match self.options.cluster {
            Some(_) => took < SMALL_REMOTE_JOB * self.count as u32 && Self::new(self.options).count < 2 * self.count,
            None => took < SMALL_JOB,
        }
    }

    /// Whether to run the `remaining` jobs in lanes, after one that `took` this long with everything to itself.
    pub fn are_better(self, took: Duration, remaining: usize) -> bool {
        // A thread whose lane is empty idles, where a cluster's workers turn to the other lanes.
        self.suit(took * self.count as u32) && (self.options.cluster.is_some() || remaining > 4 * self.count)
    }
}
