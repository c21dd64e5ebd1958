//! The near end: cuts a job into batches, keeps enough of them under way, and gathers their outcomes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use super::Cluster;
use super::messages::{Answer, Request, decode, encode};
use crate::run::Error;
use crate::run::queue::Queue;
use crate::run::tally::Tally;
use crate::run::workers::{Job, TICK};

/// The seconds of a batch. The longest hides what it costs to send, and the shortest wastes little at a job's end.
const BATCH_SECONDS: Range<f64> = 0.03..0.5;
/// Keeps an answer small, however short its traces are.
const MOST_TRACES: f64 = (1 << 17) as f64;
/// The most outcomes that may wait for a slow batch before them.
const MAX_WAITING: usize = 1 << 23;
/// No further copy of a model's files sets out while requests of this many bytes are under way.
const MOST_BYTES: usize = 64 << 20;
/// How long a job then sends nothing, so that workers without the files are not asked over and over.
const PAUSE: Duration = Duration::from_millis(100);

/// How fast the recent batches ran.
#[derive(Default)]
pub struct Pace {
    traces: f64,
    seconds: f64,
}

impl Pace {
    fn note(&mut self, traces: u64, seconds: f64) {
        (self.traces, self.seconds) = (self.traces / 2.0 + traces as f64, self.seconds / 2.0 + seconds);
    }

    /// The size nearest to `wish` of a batch that is neither too short nor too long.
    fn fit(&self, wish: u64) -> u64 {
        let rate = self.traces / self.seconds.max(1e-9);
        (wish as f64).clamp(rate * BATCH_SECONDS.start, rate * BATCH_SECONDS.end).clamp(1.0, MOST_TRACES) as u64
    }
}

struct Batch {
    end: u64,
    bytes: usize,
    withdraw: Box<dyn FnOnce()>,
}

struct Dispatch<'a> {
    cluster: &'a Cluster,
    job: &'a Job<'a>,
    /// The ranges of traces that nobody has been asked for: the end of each, by its start.
    unclaimed: BTreeMap<u64, u64>,
    /// By their first trace.
    under_way: BTreeMap<u64, Batch>,
    paused_until: Instant,
    answers: mpsc::Sender<(u64, Vec<u8>)>,
}

impl<'a> Dispatch<'a> {
    fn new(cluster: &'a Cluster, job: &'a Job, answers: mpsc::Sender<(u64, Vec<u8>)>) -> Self {
        cluster.0.running_jobs.fetch_add(1, Relaxed);
        let unclaimed = [(0, job.most_traces())].into();
        Self { cluster, job, unclaimed, under_way: BTreeMap::new(), paused_until: Instant::now(), answers }
    }

    fn pace(&self) -> MutexGuard<'_, Pace> {
        self.cluster.0.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn send(&mut self, traces: Range<u64>, tally: &Tally, with_contents: bool) -> Result<(), Error> {
        let (Range { start, end }, answers) = (traces.clone(), self.answers.clone());
        let request = encode(&Request::new(self.job, traces, &tally.wanted, with_contents)?)?;
        let bytes = request.len();
        self.cluster.0.bytes_under_way.fetch_add(bytes, Relaxed);
        // An answer that comes after the job's end finds no receiver.
        let withdraw =
            self.cluster.0.executor.submit(request, Box::new(move |answer| _ = answers.send((start, answer))));
        self.under_way.insert(start, Batch { end, bytes, withdraw });
        Ok(())
    }

    fn release(&mut self, traces: Range<u64>) {
        self.unclaimed.extend((!traces.is_empty()).then_some((traces.start, traces.end)));
    }

    /// Sends batches until this job has its share of the cluster.
    fn fill(&mut self, queue: &Queue) -> Result<(), Error> {
        let share = self.cluster.window().div_ceil(self.cluster.0.running_jobs.load(Relaxed));
        let expected = std::cell::LazyCell::new(|| queue.tally.progress(self.job.sides[0].0).expected_traces);
        while self.under_way.len() < share
            && self.paused_until <= Instant::now()
            && let Some((&start, &limit)) = self.unclaimed.first_key_value()
            && (queue.waiting_outcomes <= MAX_WAITING || start == queue.next)
        {
            // Batches shrink towards the expected end. That is a poor guess at first, so they also start small.
            let wish = expected.saturating_sub(start).min(4 * start) / share as u64;
            let end = limit.min(start + self.pace().fit(wish));
            self.unclaimed.remove(&start);
            self.release(end..limit);
            self.send(start..end, &queue.tally, false)?;
        }
        Ok(())
    }

    fn receive(&mut self, start: u64, answer: &[u8], queue: &mut Queue) -> Result<(), Error> {
        let Batch { end: asked_end, bytes, .. } = self.under_way.remove(&start).expect("a request is answered once");
        let other_bytes = self.cluster.0.bytes_under_way.fetch_sub(bytes, Relaxed) - bytes;
        match decode(answer)? {
            Answer::Sampled { end, mut outcomes, seconds } => {
                self.pace().note(end - start, seconds);
                self.release(end..asked_end);
                queue.add(start, &mut outcomes);
                Ok(())
            }
            Answer::NeedsContents if other_bytes < MOST_BYTES => self.send(start..asked_end, &queue.tally, true),
            Answer::NeedsContents => {
                self.release(start..asked_end);
                self.paused_until = Instant::now() + PAUSE;
                Ok(())
            }
            Answer::Failed(error) => Err(error),
        }
    }
}

impl Drop for Dispatch<'_> {
    fn drop(&mut self) {
        for Batch { bytes, withdraw, .. } in std::mem::take(&mut self.under_way).into_values() {
            withdraw();
            self.cluster.0.bytes_under_way.fetch_sub(bytes, Relaxed);
        }
        self.cluster.0.running_jobs.fetch_sub(1, Relaxed);
    }
}

impl Cluster {
    /// Feeds `tally` from the workers, until it wants no more or `permits` says no.
    pub(in crate::run) fn run(
        &self,
        job: &Job,
        tally: Tally,
        mut permits: impl FnMut(&Tally) -> bool,
    ) -> Result<Tally, Error> {
        let (sender, answers) = mpsc::channel();
        let (mut dispatch, mut queue) = (Dispatch::new(self, job, sender), Queue::new(job, tally));
        let mut consulted = Instant::now();
        while !queue.is_done() {
            if consulted.elapsed() >= TICK {
                consulted = Instant::now();
                if !permits(&queue.tally) {
                    break;
                }
            }
            dispatch.fill(&queue)?;
            if let Ok((start, answer)) = answers.recv_timeout(TICK) {
                dispatch.receive(start, &answer, &mut queue)?;
            }
        }
        Ok(queue.tally)
    }
}
