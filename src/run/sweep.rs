//! Answers the properties at every point of a grid of params.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::answers::Answers;
use super::grid::MAX_POINTS;
use super::project::Variant;
use super::sweep_file::{Header, SweepFile, journal_path};
use super::tally::Tally;
use super::watch::{Session, Watch};
use super::workers::{self, Job, Lanes, TICK};
use super::{
    Error, Exhaustive, Model, Options, Progress, Project, PropertyResult, Stopped, Sweep, SweepRow, SweepTable, Vary,
};
use crate::semantics::Limits;
use crate::stats::Precision;

/// A list up to this long may have been typed, so each of its values is tried before the sweep starts.
const LONGEST_TYPED_LIST: usize = 32;

/// The points of a sweep, and where its rows go.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grid {
    /// Every combination of these is a point. The last varies fastest.
    pub vary: Vec<Vary>,
    /// A CSV file that gets each point's rows as they are finished. If it holds the beginning of this same sweep, the
    /// sweep resumes there; if it holds anything else, the sweep is refused.
    pub out: Option<PathBuf>,
    /// Whether to start `out` afresh, whatever it holds.
    pub overwrite: bool,
}

impl Grid {
    /// The files that a sweep writes: [`Self::out`], and the journal beside it that lets the sweep resume.
    pub fn files(&self) -> Vec<PathBuf> {
        self.out.iter().flat_map(|out| [out.clone(), journal_path(out)]).collect()
    }

    fn size(&self, project: &Project) -> Result<usize, Error> {
        for (index, Vary { name, values }) in self.vary.iter().enumerate() {
            project.check_unset(name)?;
            if self.vary[..index].iter().any(|other| other.name == *name) {
                return Err(Error::advice(
                    format_args!("the param `{name}` is varied twice"),
                    "give all its values in one list",
                ));
            } else if values.is_empty() {
                return Err(Error::advice(
                    format_args!("the param `{name}` has no values"),
                    "write them as `1,0.99,0.9` or `0..2:0.5`",
                ));
            }
        }
        let size = self
            .vary
            .iter()
            .try_fold(1usize, |size, vary| size.checked_mul(vary.values.len()))
            .filter(|&size| size <= MAX_POINTS);
        size.ok_or_else(|| {
            Error::advice(format_args!("a sweep may have at most {MAX_POINTS} points"), "take fewer values")
        })
    }

    fn point(&self, mut index: usize) -> Vec<(String, String)> {
        let pick = |Vary { name, values }: &Vary| {
            let value = values[index % values.len()].clone();
            index /= values.len();
            (name.clone(), value)
        };
        let mut point: Vec<_> = self.vary.iter().rev().map(pick).collect();
        point.reverse();
        point
    }
}

struct Point {
    rows: Vec<SweepRow>,
    events: u64,
    limit: Option<Stopped>,
    /// Whether it ran to its end, or to a limit that it would meet again.
    finished: bool,
    took: Duration,
}

struct Sweeper<'a> {
    project: &'a Project,
    grid: &'a Grid,
    options: &'a Options,
    seed: u64,
    size: usize,
}

impl Sweeper<'_> {
    /// `last` is the model of the point before, whose machine code may serve again.
    fn point(
        &self,
        index: usize,
        last: &mut Option<Model>,
        answer: impl FnOnce(&Job, Tally) -> Result<(Answers, Vec<PropertyResult>), Error>,
    ) -> Result<Point, Error> {
        let params = self.grid.point(index);
        let model = self.project.build(Variant::point(&params, last.as_ref()))?;
        let (job, started) = (Job::new(last.insert(model), self.options, self.seed), Instant::now());
        let (answers, proved) = answer(&job, Tally::new(&job)?)?;
        let (model, is_proved) = (job.sides[0].0, proved.iter().all(|result| result.complete));
        let (limit, values) = (answers.limit, params.into_iter().map(|(_, value)| value).collect::<Vec<_>>());
        let rows = model
            .merged(answers.results, proved)
            .into_iter()
            .map(|result| SweepRow { values: values.clone(), result })
            .collect();
        Ok(Point {
            rows,
            events: answers.events,
            finished: is_proved && (answers.is_complete || limit.is_some()),
            limit,
            took: started.elapsed(),
        })
    }

    /// Runs points from `first` on side by side, until one turns out large. `take` gets them in order.
    fn small_points(
        &self,
        first: usize,
        session: &mut Session,
        take: &mut impl FnMut(Point) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (unclaimed, closed, cancelled) =
            (AtomicUsize::new(first), AtomicBool::new(false), Arc::new(AtomicBool::new(false)));
        let ((sender, receiver), lanes) = (mpsc::channel(), Lanes::new(self.options));
        workers::pool(lanes.count)?.in_place_scope(|scope| {
            let (unclaimed, closed, flag) = (&unclaimed, &closed, &cancelled);
            scope.spawn_broadcast(move |_, _| {
                let mut last = None;
                while !closed.load(Relaxed)
                    && let index = unclaimed.fetch_add(1, Relaxed)
                    && index < self.size
                {
                    let point = self.point(index, &mut last, |job, tally| {
                        Ok((job.answer(tally, |job: &Job, tally| job.run_here(tally, flag))?, Vec::new()))
                    });
                    closed
                        .fetch_or(!point.as_ref().is_ok_and(|point| point.finished && lanes.suit(point.took)), Relaxed);
                    _ = sender.send((index, point));
                }
            });
            let (mut waiting, mut next, mut consulted) = (BTreeMap::new(), first, Instant::now());
            let mut gather = || loop {
                match receiver.recv_timeout(TICK) {
                    Ok((index, point)) => _ = waiting.insert(index, point),
                    Err(mpsc::RecvTimeoutError::Timeout) => {}
                    Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
                }
                while let Some(point) = waiting.remove(&next) {
                    take(point?)?;
                    next += 1;
                }
                if consulted.elapsed() >= TICK {
                    (consulted, session.stage) = (Instant::now(), self.stage(next));
                    if !session.permits(&Progress::default) {
                        return Ok(());
                    }
                }
            };
            let result = gather();
            [closed, &**flag].into_iter().for_each(|flag| flag.store(true, Relaxed));
            result
        })
    }

    fn stage(&self, index: usize) -> String {
        let index = index.min(self.size - 1);
        let values: Vec<String> =
            self.grid.point(index).into_iter().map(|(name, value)| format!("{name}={value}")).collect();
        format!("point {} of {}: {}", index + 1, self.size, values.join(", "))
    }
}

impl Project {
    /// Everything but the seed that a sweep's rows depend on.
    ///
    /// Stored sweeps hold this, so each part is listed by hand: a new option may join only where it is not at its
    /// default.
    fn digest(&self, grid: &Grid, options: &Options) -> String {
        let (input, mut digest) = (&self.input, Sha256::new());
        let texts: Vec<String> = self.sources().into_iter().map(|(_, text)| text.replace("\r\n", "\n")).collect();
        let model = (
            texts,
            BTreeSet::from_iter(&input.params),
            BTreeSet::from_iter(&input.properties),
            &input.formulas,
            input.paired,
        );
        let Precision { method, half_width, relative, absolute, confidence, bayes_factor, prior, samples } =
            &options.precision;
        let precision =
            (method, half_width, relative, absolute, confidence, bayes_factor, prior, samples, options.tolerance);
        let Limits { entities, messages, steps, memory } = options.limits;
        let limits = (options.limits != Limits::default()).then_some([entities, messages, steps, memory]);
        let points: Vec<_> = grid.vary.iter().map(|vary| (&vary.name, &vary.values)).collect();
        digest.update(serde_json::to_vec(&(model, precision, limits, points)).expect("settings serialise"));
        let Exhaustive { engine, depth, max_states } = options.exhaustive;
        if options.exhaustive != Exhaustive::default() {
            digest.update(serde_json::to_vec(&(engine, depth, max_states)).expect("settings serialise"));
        }
        if !options.splitting || input.score.is_some() {
            digest.update(serde_json::to_vec(&(options.splitting, &input.score)).expect("settings serialise"));
        }
        for series in &self.parsed.series {
            digest.update((series.times.len() as u64).to_le_bytes());
            series
                .times
                .iter()
                .chain(&series.values)
                .chain([&series.extent.1])
                .for_each(|number| digest.update(number.to_le_bytes()));
        }
        digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Refuses an output that is one of the project's own files.
    fn check_output(&self, path: &std::path::Path) -> Result<(), Error> {
        match self.files().iter().any(|input| same_file::is_same_file(input, path).unwrap_or(false)) {
            true => Err(Error::advice(
                format_args!("`{}` is an input, and will not be overwritten", path.display()),
                "give the output another name",
            )),
            false => Ok(()),
        }
    }

    /// Answers the properties at every point. Each point gives what a check with its params and the same seed gives.
    ///
    /// ```
    /// use oddsmith::{Grid, Input, Options, Vary, unwatched};
    ///
    /// let project = Input::text("param p = 0.5; var heads = bernoulli(p)").formula("P=? [ heads ]").load()?;
    /// let grid = Grid { vary: vec![Vary::new("p", [0.2, 0.8])], ..Grid::default() };
    /// let rows = project.sweep(&grid, &Options::default(), unwatched)?.table.results;
    /// assert!(rows[0].result.upper < rows[1].result.lower);
    /// # Ok::<(), oddsmith::Error>(())
    /// ```
    pub fn sweep(&self, grid: &Grid, options: &Options, mut watch: impl Watch) -> Result<Sweep, Error> {
        let (mut session, size, mut last) = (Session::new(options, &mut watch)?, grid.size(self)?, None);
        // A mistake in the model or the options is found before any file is touched.
        let first = last.insert(self.build(Variant::point(&grid.point(0), None))?);
        Tally::new(&Job::new(first, options, 0))?;
        let refused = first.refused.clone();
        for (index, vary) in grid.vary.iter().enumerate().filter(|(_, vary)| vary.values.len() <= LONGEST_TYPED_LIST) {
            for value in &vary.values[1..] {
                let mut params = grid.point(0);
                params[index].1.clone_from(value);
                self.build(Variant::point(&params, last.as_ref()))?;
            }
        }
        let (params, mut seed) = (grid.vary.iter().map(|vary| vary.name.clone()).collect::<Vec<_>>(), options.seed());
        let (mut file, mut points) = (None, Vec::new());
        if let Some(path) = &grid.out {
            grid.files().iter().try_for_each(|file| self.check_output(file))?;
            let header = Header::new(self.digest(grid, options), seed);
            let opened =
                file.insert(SweepFile::open(path, header, options.seed.is_some(), &params, size, grid.overwrite)?);
            (seed, points) = (opened.seed, std::mem::take(&mut opened.earlier));
        }
        let (sweeper, resumed, done) =
            (Sweeper { project: self, grid, options, seed, size }, points.len(), std::cell::Cell::new(points.len()));
        let (mut events, mut limit, mut small) = (0, None, false);
        let mut take = |point: Point| {
            if point.finished {
                file.as_mut().map_or(Ok(()), |file| file.append(&point.rows))?;
                (events, limit) = (events + point.events, limit.take().or(point.limit));
                points.push(point.rows);
                done.set(points.len());
            }
            Ok(())
        };
        while done.get() < size && session.stopped.is_none() {
            if std::mem::take(&mut small) {
                sweeper.small_points(done.get(), &mut session, &mut take)?;
                continue;
            }
            session.stage = sweeper.stage(done.get());
            let point = sweeper.point(done.get(), &mut last, |job, tally| {
                let proved = job.sides[0].0.prove(&mut session)?.results;
                Ok((job.answer(tally, |job: &Job, tally| job.run(tally, &mut session))?, proved))
            })?;
            small = point.rows.iter().all(|row| !row.result.is_exhaustive())
                && Lanes::new(options).are_better(point.took, size - done.get());
            take(point)?;
            session.permits(&Progress::default);
        }
        let table = SweepTable { params, results: points.into_iter().flatten().collect() };
        let earlier_limit = || Stopped {
            reason: super::StopReason::TraceLimit,
            message: "a trace met a limit in an earlier run".to_owned(),
        };
        let was_cut_off = |SweepRow { result, .. }: &SweepRow| {
            !result.complete && result.splitting.is_none() && (result.successes.is_some() || result.estimate.is_none())
        };
        let limit = limit.or_else(|| table.results.iter().any(was_cut_off).then(earlier_limit));
        let stopped = session.stopped.take().filter(|_| done.get() < size).or(limit);
        Ok(Sweep {
            seed,
            events,
            seconds: session.seconds(),
            precision: options.precision.clone(),
            resumed,
            table,
            refused,
            stopped,
        })
    }
}
