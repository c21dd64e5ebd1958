//! The far end: makes the models that requests name, and runs their traces.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use super::messages::{Answer, ParcelId, Request, Setting, Side, decode, encode};
use crate::run::project::on_deep_thread;
use crate::run::workers::{Job, Runner, Signals};
use crate::run::{Error, Input, Model, Project};

/// A batch that takes longer is handed back unfinished, so that a wrong guess at its size holds nobody up.
const LONGEST_BATCH: Duration = Duration::from_secs(1);
const KEPT_PROJECTS: usize = 4;
/// For each project. Its models share their machine code where they can, so one that was dropped is soon made again.
const KEPT_MODELS: usize = 64;

/// The values that were used last, the latest first.
struct Recent<K, V>(VecDeque<(K, V)>);

impl<K: PartialEq + Clone, V> Recent<K, V> {
    fn contains(&self, key: &K) -> bool {
        self.0.iter().any(|(known, _)| known == key)
    }

    /// `make` is shown the latest value.
    fn get(
        &mut self,
        key: &K,
        capacity: usize,
        make: impl FnOnce(Option<&V>) -> Result<V, Error>,
    ) -> Result<&mut V, Error> {
        let entry = match self.0.iter().position(|(known, _)| known == key).and_then(|place| self.0.remove(place)) {
            Some(entry) => entry,
            None => (key.clone(), make(self.0.front().map(|(_, value)| value))?),
        };
        self.0.truncate(capacity - 1);
        self.0.push_front(entry);
        Ok(&mut self.0[0].1)
    }
}

struct Cache {
    projects: Recent<ParcelId, (Project, Recent<Setting, Arc<Model>>)>,
    models_made: u64,
}

impl Cache {
    fn model(&mut self, side: &Side) -> Result<Option<Arc<Model>>, Error> {
        if side.contents.is_empty() && !self.projects.contains(&side.parcel) {
            return Ok(None);
        }
        let load = |_: Option<&_>| Ok((decode::<Input>(side.contents)?.load()?, Recent(VecDeque::new())));
        let (project, models) = self.projects.get(&side.parcel, KEPT_PROJECTS, load)?;
        let model = models.get(&side.setting, KEPT_MODELS, |latest| {
            self.models_made += 1;
            project.build(side.setting.variant(latest.map(Arc::as_ref))).map(Arc::new)
        })?;
        Ok(Some(Arc::clone(model)))
    }
}

/// Answers the requests of an [`Executor`](super::Executor), from any number of threads. It reads no file.
pub struct Worker(Mutex<Cache>);

impl Worker {
    /// One that knows no model yet.
    #[expect(clippy::new_without_default, reason = "a process has one, in a static")]
    pub const fn new() -> Self {
        Self(Mutex::new(Cache { projects: Recent(VecDeque::new()), models_made: 0 }))
    }

    /// Runs a batch of traces, on one core.
    pub fn answer(&self, request: &[u8]) -> Vec<u8> {
        encode(&self.sample(request).unwrap_or_else(Answer::Failed)).expect("an answer holds no path")
    }

    /// How many models it has compiled. Each setting of the params counts.
    pub fn models_made(&self) -> u64 {
        self.cache().models_made
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sample(&self, request: &[u8]) -> Result<Answer, Error> {
        let Request { job, sides, traces, wanted } = decode(request)?;
        let mut cache = self.cache();
        let models = sides.iter().map(|side| cache.model(side)).collect::<Result<Option<Vec<_>>, _>>()?;
        drop(cache);
        let Some(models) = models else { return Ok(Answer::NeedsContents) };
        let job = Job { sides: models.iter().zip(&sides).map(|(model, side)| (&**model, side.seed)).collect(), ..job };
        let (signals, (running, ended)) = (Arc::new(Signals::allowing(usize::MAX)), mpsc::channel::<()>());
        let run = || {
            let (_running, started, mut outcomes) = (running, Instant::now(), Vec::new());
            let end = Runner::new(&job, &signals).run(traces, &wanted, &mut outcomes);
            Answer::Sampled { end, outcomes, seconds: started.elapsed().as_secs_f64() }
        };
        on_deep_thread(run, || {
            _ = ended.recv_timeout(LONGEST_BATCH);
            signals.end_after_this_trace();
        })
    }
}
