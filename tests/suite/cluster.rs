//! Remote workers give what local threads give, in whatever order they answer and whatever they forget.

use std::fs;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use oddsmith::{
    Cluster, Design, ErrorKind, Executor, Grid, Input, Limits, Options, Precision, Progress, Reply, Report, StopReason,
    Vary, Worker, unwatched,
};

use crate::reproducibility::{BUSY, RARE_FAULT};
use crate::support::{data, sampling};

const COIN: &str = "param p = 0.5; var heads = bernoulli(p)";

/// Answers each request on a thread of its own, after a random wait.
struct Threads {
    workers: Arc<[Worker; 3]>,
    /// Whether each request meets a new worker.
    forgetful: bool,
}

impl Executor for Threads {
    fn slots(&self) -> usize {
        self.workers.len()
    }

    fn submit(&self, request: Vec<u8>, reply: Reply) -> Box<dyn FnOnce()> {
        let (workers, forgetful) = (Arc::clone(&self.workers), self.forgetful);
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_micros(rand::random_range(0..3000)));
            let (new, known) = (Worker::new(), &workers[rand::random_range(0..workers.len())]);
            reply(if forgetful { &new } else { known }.answer(&request));
        });
        Box::new(|| {})
    }
}

fn workers() -> Arc<[Worker; 3]> {
    Arc::new([const { Worker::new() }; 3])
}

fn on(executor: impl Executor + 'static, options: &Options) -> Options {
    Options { cluster: Some(Cluster::new(executor)), ..options.clone() }
}

fn remote(options: &Options) -> Options {
    on(Threads { workers: workers(), forgetful: false }, options)
}

fn sequential() -> Options {
    Options { precision: Precision { half_width: 0.03, ..Precision::default() }, seed: Some(5), ..Options::default() }
}

#[track_caller]
fn assert_same_check(input: &Input, options: &Options, remote: &Options) -> Report {
    let model = input.compile().unwrap();
    let [here, there] = [options, remote].map(|options| Report { seconds: 0.0, ..model.check(options).unwrap() });
    assert_eq!(here, there);
    there
}

#[test]
fn a_check_is_the_same_and_each_worker_compiles_once() {
    let (workers, options) = (workers(), sequential());
    let remote = on(Threads { workers: Arc::clone(&workers), forgetful: false }, &options);
    (0..2).for_each(|_| _ = assert_same_check(&Input::text(BUSY), &options, &remote));
    assert_eq!(workers.iter().map(Worker::models_made).max(), Some(1));
}

#[test]
fn workers_that_forget_the_model_are_sent_it_again() {
    let options = sampling(3000);
    assert_same_check(&Input::text(BUSY), &options, &on(Threads { workers: workers(), forgetful: true }, &options));
}

#[test]
fn measures_are_the_same() {
    let input = Input::text("var x = 0.0; every 1 { x = normal(5, 1); record seen(x) }")
        .formula("E=? [ max[0, 5] x ]")
        .formula("Q(0.9)=? [ each[0, 5] seen ]");
    assert_same_check(&input, &sequential(), &remote(&sequential()));
}

#[test]
fn a_fault_is_the_same() {
    let (model, options) = (Input::text(RARE_FAULT).compile().unwrap(), sampling(100_000));
    let fault = model.check(&remote(&options)).unwrap_err();
    assert!(matches!(fault.kind, ErrorKind::Fault { .. }));
    assert_eq!(fault, model.check(&options).unwrap_err());
}

#[test]
fn traces_that_are_cut_off_are_the_same() {
    let input = Input::text(BUSY);
    let options = Options { limits: Limits { entities: 7, ..Limits::default() }, ..sequential() };
    assert_eq!(assert_same_check(&input, &options, &remote(&options)).stopped.unwrap().reason, StopReason::TraceLimit);

    let input = Input::file(data("prism/cut_off_paths.prism")).formula("P=? [ F u=2 ]");
    let options = Options { limits: Limits { steps: 1000, ..Limits::default() }, ..sampling(300) };
    assert!(assert_same_check(&input, &options, &remote(&options)).results[0].note.is_some());
}

#[test]
fn studies_are_the_same() {
    let (project, here) = (&Input::text(COIN).formula("P>=0.7 [ heads ]").load().unwrap(), sequential());
    let grid = Grid { vary: vec![Vary::new("p", (1..40).map(|step| f64::from(step) / 40.0))], ..Grid::default() };
    let (a, b) = (Design { project, params: &[] }, Design { project, params: &[("p".into(), "0.6".into())] });
    let [here, there] = [remote(&here), here].map(|options| {
        let sweep = project.sweep(&grid, &options, unwatched).unwrap();
        let solution = project.solve(&"p=0.1..1".parse().unwrap(), &options, unwatched).unwrap();
        let comparisons = [true, false].map(|paired| a.compare(&b, paired, &options, unwatched).unwrap().results);
        (sweep.table, sweep.events, solution.results, comparisons)
    });
    assert_eq!(here, there);
}

#[test]
fn imports_and_series_travel_with_the_work() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("load.csv", "t,kw\n0,1\n1,2\n2,3\n3,4\n");
    write("part.odds", "series load = csv(\"load.csv\", time: \"t\", value: \"kw\")");
    write("main.odds", "import \"part.odds\"\nimport \"./part.odds\"\nvar kw = load(uniform(0, 4))");
    let model = Input::file(folder.path().join("main.odds")).formula("P=? [ kw > 3 ]").compile().unwrap();
    folder.close().unwrap();
    let result = model.check(&remote(&sampling(4000))).unwrap().results.remove(0);
    assert!(result.lower < 0.25 && 0.25 < result.upper, "{result}");
}

#[test]
fn large_files_are_not_sent_with_every_batch_at_once() {
    struct Counting(Worker, Arc<AtomicUsize>);

    impl Executor for Counting {
        fn slots(&self) -> usize {
            50
        }

        fn submit(&self, request: Vec<u8>, reply: Reply) -> Box<dyn FnOnce()> {
            self.1.fetch_add(request.len(), Relaxed);
            reply(self.0.answer(&request));
            Box::new(|| {})
        }
    }

    // The first hundred requests all find a worker without the files.
    let (mut input, sent) = (Input::text(COIN).formula("P=? [ heads ]"), Arc::new(AtomicUsize::new(0)));
    input.files.insert("ballast", vec![0; 10 << 20]);
    assert_same_check(&input, &sequential(), &on(Counting(Worker::new(), Arc::clone(&sent)), &sequential()));
    assert!((10..80).contains(&(sent.load(Relaxed) >> 20)), "{sent:?}");
}

#[test]
fn a_run_that_is_broken_off_withdraws_its_requests() {
    struct Silent(Mutex<Vec<Reply>>, Arc<AtomicUsize>);

    impl Executor for Silent {
        fn slots(&self) -> usize {
            2
        }

        fn submit(&self, _: Vec<u8>, reply: Reply) -> Box<dyn FnOnce()> {
            self.0.lock().unwrap().push(reply);
            let open = Arc::clone(&self.1);
            open.fetch_add(1, Relaxed);
            Box::new(move || _ = open.fetch_sub(1, Relaxed))
        }
    }

    let open = Arc::new(AtomicUsize::new(0));
    let options = on(Silent(Mutex::default(), Arc::clone(&open)), &sequential());
    let watch = |_: &dyn Fn() -> Progress| match open.load(Relaxed) {
        4 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let report = Input::text(BUSY).compile().unwrap().check_with(&options, watch).unwrap();
    assert_eq!((report.stopped.unwrap().reason, report.traces, open.load(Relaxed)), (StopReason::Interrupted, 0, 0));
}

#[test]
fn splitting_is_spread_too() {
    let input = Input { score: Some("arrivals".into()), ..Input::file(data("rare/burst.odds")).set("many", 18) };
    let options = Options { precision: Precision { relative: Some(0.3), ..Precision::default() }, ..sequential() };
    assert!(assert_same_check(&input, &options, &remote(&options)).results[0].is_split());
}
