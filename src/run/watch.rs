//! Lets the caller follow a run, and break it off.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use super::project::on_deep_thread;
use super::workers::{Overseer, TICK};
use super::{Error, Options, Progress, StopReason, Stopped};
use crate::diag::Number;
use crate::semantics::Environment;

/// Called on the caller's thread some fifty times a second, with a means of seeing the progress.
/// It may break off the run, which then gives a partial result that is still valid.
pub trait Watch: FnMut(&dyn Fn() -> Progress) -> ControlFlow<()> {}

impl<W: FnMut(&dyn Fn() -> Progress) -> ControlFlow<()>> Watch for W {}

/// The [`Watch`] that lets a run go on to its end.
pub fn unwatched(_: &dyn Fn() -> Progress) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// The clock and the caller of one study, however many samples it takes.
pub struct Session<'a> {
    pub options: &'a Options,
    watch: &'a mut dyn Watch,
    started: Instant,
    pub stage: String,
    pub stopped: Option<Stopped>,
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options, watch: &'a mut dyn Watch) -> Result<Self, Error> {
        options.validate().map_err(Error::refusal)?;
        Ok(Self { options, watch, started: Instant::now(), stage: String::new(), stopped: None })
    }

    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Runs a job on a thread of its own, so that the caller can be consulted meanwhile.
    pub fn oversee<T: Send>(
        &mut self,
        progress: &dyn Fn() -> Progress,
        job: impl FnOnce(Environment) -> T + Send,
    ) -> Result<T, Error> {
        let (overseer, (running, ended)) = (Arc::new(Overseer::default()), mpsc::channel::<()>());
        let environment = self.options.environment(&overseer);
        overseer.signals.cancelled.store(self.stopped.is_some(), Relaxed);
        let job = move || {
            let _running = running;
            job(environment)
        };
        on_deep_thread(job, || {
            while ended.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                overseer.signals.cancelled.store(!self.permits(progress), Relaxed);
            }
        })
    }

    /// Whether to go on.
    pub fn permits(&mut self, progress: &dyn Fn() -> Progress) -> bool {
        let staged = || {
            let progress = progress();
            let stages = [&self.stage[..], &progress.stage].into_iter().filter(|stage| !stage.is_empty());
            Progress { stage: Vec::from_iter(stages).join(", "), ..progress }
        };
        let (reason, message) = match self.options.time_limit {
            _ if self.stopped.is_some() => return false,
            Some(limit) if self.seconds() >= limit => {
                (StopReason::TimeLimit, format!("the time limit of {} s ran out", Number(limit)))
            }
            _ if (self.watch)(&staged).is_break() => (StopReason::Interrupted, "interrupted".to_owned()),
            _ => return true,
        };
        self.stopped = Some(Stopped { reason, message });
        false
    }
}
