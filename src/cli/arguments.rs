//! The command line's words, and the requests that they stand for.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use oddsmith::{Engine, Exhaustive, Forks, Input, Limits, Method, Options, Precision, Search, Vary, split_list};

const LIMITS: &str = "Limits on one trace";
const EXIT_CODES: &str = "Exit codes: 0 answered, and every requirement holds; 1 a requirement is violated; \
    2 bad input, or a fault in the model; 3 undecided, or stopped by a limit; 130 interrupted.";

/// A statistical model checker for distributed, probabilistic hybrid systems.
#[derive(Parser)]
#[command(version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Answer a scenario's properties
    #[command(after_help = EXIT_CODES, allow_negative_numbers = true)]
    Check(Check),
    /// Write and plot one trace
    #[command(after_help = EXIT_CODES, allow_negative_numbers = true)]
    Simulate(Simulate),
    /// Answer the properties at many values of some params
    #[command(after_help = EXIT_CODES, allow_negative_numbers = true)]
    Sweep(Sweep),
    /// Find the value of a param at which a requirement starts to hold
    #[command(after_help = EXIT_CODES, allow_negative_numbers = true)]
    Solve(Solve),
    /// Estimate how much two settings or two scenarios differ
    #[command(after_help = EXIT_CODES, allow_negative_numbers = true)]
    Compare(Compare),
    /// Plot the CSV file of a sweep
    Plot(Plot),
    /// Write a model as SMV, VHDL or DOT
    Export(super::export::Export),
    /// Write a commented scenario to start from
    New(super::new::New),
    /// Print a script that completes these commands in a shell
    Completions(super::completions::Completions),
}

impl Command {
    pub fn study(&mut self) -> Option<&mut Study> {
        match self {
            Self::Check(Check { study, .. })
            | Self::Sweep(Sweep { study, .. })
            | Self::Solve(Solve { study, .. })
            | Self::Compare(Compare { study, .. }) => Some(study),
            Self::Simulate(_) | Self::Plot(_) | Self::Export(_) | Self::New(_) | Self::Completions(_) => None,
        }
    }
}

/// What every study takes.
#[derive(Args)]
pub struct Study {
    #[command(flatten)]
    pub model: ModelArguments,
    #[command(flatten)]
    pub precision: PrecisionArguments,
    #[command(flatten)]
    pub running: RunArguments,
    #[command(flatten)]
    pub outputs: OutputArguments,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub study: Study,
    /// A further file that holds properties
    pub props: Option<PathBuf>,
    #[command(flatten)]
    pub replay: Replay,
    #[command(flatten)]
    pub splitting: SplittingArguments,
    #[command(flatten)]
    pub exhaustive: ExhaustiveArguments,
}

#[derive(Args)]
#[command(next_help_heading = "LTL and CTL")]
pub struct ExhaustiveArguments {
    /// explicit or sat [default: picked by the model's free inputs]
    #[arg(long, value_name = "NAME")]
    engine: Option<Engine>,
    /// The most steps that the SAT engine looks ahead
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Exhaustive::default().depth as u64)]
    depth: u64,
    /// The most states that the explicit engine finds
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Exhaustive::default().max_states)]
    max_states: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Rare events")]
pub struct SplittingArguments {
    /// Higher the nearer the rare outcome is [default: derived from the formula]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub score: Option<String>,
    /// Sample plain traces however rare the outcome is
    #[arg(long, conflicts_with = "score")]
    pub no_splitting: bool,
}

#[derive(Args)]
pub struct Replay {
    /// Run the trace with this index under --seed
    #[arg(long, value_name = "I", help_heading = "Running")]
    pub trace: Option<u64>,
    /// Draw random numbers as `compare` does, to replay one of its traces
    #[arg(long, help_heading = "Running")]
    pub paired: bool,
}

#[derive(Args)]
pub struct Simulate {
    #[command(flatten)]
    pub model: ModelArguments,
    /// A further file that holds properties
    pub props: Option<PathBuf>,
    /// When to stop [default: the latest time that a property looks at]
    #[arg(long, value_name = "T")]
    pub until: Option<f64>,
    /// Keep a variable or an expression too; repeatable, or separated by commas
    #[arg(long, value_name = "EXPR")]
    pub show: Vec<String>,
    /// Write the values as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub out: Option<PathBuf>,
    /// Write the events, with the lost messages, as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub log: Option<PathBuf>,
    /// Plot the trace (.svg or .png); repeatable
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub plot: Vec<PathBuf>,
    /// Print the whole trace as one JSON document in place of the summary
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    #[command(flatten)]
    pub replay: Replay,
    /// The forks of that trace, if splitting made it
    #[arg(long, value_name = "LIST", help_heading = "Running")]
    pub forks: Option<Forks>,
    #[command(flatten)]
    pub running: RunArguments,
}

#[derive(Args)]
pub struct Sweep {
    #[command(flatten)]
    pub study: Study,
    /// A further file that holds properties
    pub props: Option<PathBuf>,
    /// A param's values, as 1,0.99,0.9 or 0..2:0.5 with both ends; repeat it for a grid
    #[arg(long, value_name = "NAME=VALUES", required = true)]
    pub vary: Vec<Vary>,
    /// Write each row to this CSV file as it is finished; run the same command again to resume
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub out: Option<PathBuf>,
    /// Start --out afresh, whatever it holds
    #[arg(long, requires = "out", help_heading = "Output")]
    pub overwrite: bool,
    /// Plot the traces needed against the probability found (.svg or .png)
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub plot_traces: Option<PathBuf>,
    #[command(flatten)]
    pub splitting: SplittingArguments,
    #[command(flatten)]
    pub exhaustive: ExhaustiveArguments,
}

#[derive(Args)]
pub struct Solve {
    #[command(flatten)]
    pub study: Study,
    /// A further file that holds properties
    pub props: Option<PathBuf>,
    /// The param and the range to search
    #[arg(long, value_name = "NAME=FROM..TO")]
    pub vary: Search,
    /// The width of bracket to aim for [default: 1% of the range]
    #[arg(long, value_name = "W")]
    pub width: Option<f64>,
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    pub study: Study,
    /// The model of design B, if it is another file; after a PRISM or JANI model, a file without a model's ending is PROPS
    pub other: Option<PathBuf>,
    /// A further file that holds properties, for both designs
    pub props: Option<PathBuf>,
    /// A param of design A; repeatable, or separated by commas
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignments)]
    pub a: Vec<Assignments>,
    /// A param of design B; repeatable, or separated by commas
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignments)]
    pub b: Vec<Assignments>,
    /// Give the two designs independent random numbers
    #[arg(long)]
    pub unpaired: bool,
}

#[derive(Args)]
pub struct Plot {
    /// The CSV file of a sweep
    pub file: PathBuf,
    /// The picture (.svg or .png); repeatable
    #[arg(long, value_name = "FILE", required = true)]
    pub out: Vec<PathBuf>,
    /// Plot only this property; repeatable
    #[arg(long, value_name = "NAME")]
    pub property: Vec<String>,
    /// Plot the traces needed against the probability found, over each method's expected curve
    #[arg(long)]
    pub traces: bool,
    /// The half-width of those curves [default: that of the file's intervals]
    #[arg(long, value_name = "D", requires = "traces")]
    pub half_width: Option<f64>,
    /// The confidence of those curves
    #[arg(long, value_name = "C", requires = "traces", default_value_t = Precision::default().confidence)]
    pub confidence: f64,
}

#[derive(Args)]
pub struct OutputArguments {
    /// Print one JSON document in place of the table
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Plot the results (.svg or .png); repeatable
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub plot: Vec<PathBuf>,
    /// Write one self-contained HTML page
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub report: Option<PathBuf>,
    /// Write JUnit XML, for continuous integration
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub junit: Option<PathBuf>,
    /// The whole command, for the page to show.
    #[arg(skip)]
    pub words: Vec<std::ffi::OsString>,
}

#[derive(Args)]
pub struct ModelArguments {
    /// The scenario (.odds), Petri net (.ipn), PRISM model (.prism, .pm, .sm, .nm) or JANI model (.jani)
    pub file: PathBuf,
    /// Answer only this property; repeatable
    #[arg(long, value_name = "NAME")]
    property: Vec<String>,
    /// Answer a property given here, such as 'P=? [ F[0, 5] done ]'; repeatable
    #[arg(long, value_name = "TEXT")]
    formula: Vec<String>,
    /// Override a param; repeatable, or separated by commas
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignments)]
    set: Vec<Assignments>,
    /// Read a series from another file; repeatable
    #[arg(long, value_name = "NAME=PATH", value_parser = data_file)]
    data: Vec<(String, PathBuf)>,
}

#[derive(Args)]
pub struct PrecisionArguments {
    /// The half-width of an estimate's interval, for a measure in its own unit [default: 0.01 for a probability]
    #[arg(long, value_name = "D", help_heading = "Precision")]
    half_width: Option<f64>,
    /// The half-width as a share of the estimate, in place of --half-width [default: 0.01 for a measure]
    #[arg(long, value_name = "R", help_heading = "Precision")]
    relative: Option<f64>,
    /// The chance that an interval holds the true value
    #[arg(long, value_name = "C", default_value_t = Precision::default().confidence, help_heading = "Precision")]
    confidence: f64,
    /// A verdict is wrong with probability at most 1/T
    #[arg(long, value_name = "T", default_value_t = Precision::default().bayes_factor, help_heading = "Precision")]
    bayes_factor: f64,
    /// Run exactly N traces, in place of a stopping rule
    #[arg(long, value_name = "N", value_parser = count, help_heading = "Precision")]
    samples: Option<u64>,
    /// The stopping rule: bayes, zuliani, okamoto or sprt
    #[arg(long, value_name = "NAME", default_value_t, help_heading = "Precision")]
    method: Method,
    /// The Beta prior of --method zuliani
    #[arg(long, value_name = "A,B", value_parser = pair, help_heading = "Precision")]
    prior: Option<(f64, f64)>,
}

#[derive(Args)]
pub struct RunArguments {
    /// The relative error of integration and crossings
    #[arg(long, value_name = "E", default_value_t = Options::default().tolerance, help_heading = "Precision")]
    tolerance: f64,

    /// Decides every trace [default: drawn afresh, and reported]
    #[arg(long, value_name = "S", help_heading = "Running")]
    seed: Option<u64>,
    /// Never changes a result [default: all cores]
    #[arg(long, value_name = "N", help_heading = "Running")]
    threads: Option<usize>,
    /// Stop after this long, and report what is known
    #[arg(long, value_name = "SECONDS", help_heading = "Running")]
    time_limit: Option<f64>,

    /// Entities alive at once
    #[arg(long, value_name = "N", value_parser = count, help_heading = LIMITS)]
    #[arg(default_value_t = Limits::default().entities)]
    max_entities: u64,
    /// Messages queued, in flight or waiting at once
    #[arg(long, value_name = "N", value_parser = count, help_heading = LIMITS)]
    #[arg(default_value_t = Limits::default().messages)]
    max_messages: u64,
    /// Events, turns of loops and steps of integration
    #[arg(long, value_name = "N", value_parser = count, help_heading = LIMITS)]
    #[arg(default_value_t = Limits::default().steps)]
    max_steps: u64,
    /// Memory, also of a search of all states
    #[arg(long, value_name = "MIB", value_parser = count, help_heading = LIMITS)]
    #[arg(default_value_t = Limits::default().memory)]
    max_memory: u64,
}

#[derive(Clone)]
pub struct Assignments(Vec<(String, String)>);

pub fn pairs(assignments: Vec<Assignments>) -> Vec<(String, String)> {
    assignments.into_iter().flat_map(|Assignments(pairs)| pairs).collect()
}

fn data_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.split_once('=').map(|(name, path)| (name.trim().to_owned(), path.into())).ok_or("write NAME=PATH")
}

fn assignments(text: &str) -> Result<Assignments, String> {
    let assignment = |part: &str| match part.split_once('=') {
        Some((name, value)) => Ok((name.trim().to_owned(), value.trim().to_owned())),
        None if part.starts_with(|first: char| first.is_ascii_digit()) => {
            Err("write NAME=VALUE, with a decimal point and not a comma".to_owned())
        }
        None => Err("write NAME=VALUE".to_owned()),
    };
    split_list(text).map(assignment).collect::<Result<_, _>>().map(Assignments)
}

/// A whole number, also as `1e6` or `1_000_000`.
fn count(text: &str) -> Result<u64, String> {
    let number = text
        .replace('_', "")
        .parse::<f64>()
        .ok()
        .filter(|number| number.fract() == 0.0 && (0.0..=1e18).contains(number));
    number.map(|number| number as u64).ok_or_else(|| "expected a whole number up to 1e18".to_owned())
}

fn pair(text: &str) -> Result<(f64, f64), String> {
    let numbers = text.split_once(',').and_then(|(a, b)| a.trim().parse().ok().zip(b.trim().parse().ok()));
    numbers.ok_or_else(|| "expected two numbers, as in 1,1".to_owned())
}

impl ModelArguments {
    pub fn input(self, property_file: Option<PathBuf>) -> Input {
        Input {
            property_file,
            params: pairs(self.set),
            data: self.data,
            properties: self.property,
            formulas: self.formula,
            ..Input::file(self.file)
        }
    }
}

impl From<PrecisionArguments> for Precision {
    fn from(arguments: PrecisionArguments) -> Self {
        let PrecisionArguments { method, half_width, relative, confidence, bayes_factor, prior, samples } = arguments;
        let (absolute, half_width) = (half_width, half_width.unwrap_or(Precision::default().half_width));
        Precision { method, half_width, relative, absolute, confidence, bayes_factor, prior, samples }
    }
}

impl From<ExhaustiveArguments> for Exhaustive {
    fn from(ExhaustiveArguments { engine, depth, max_states }: ExhaustiveArguments) -> Self {
        Exhaustive { engine, depth: depth as usize, max_states }
    }
}

impl RunArguments {
    pub fn options(self, precision: Precision, trace: Option<u64>) -> Options {
        let Self { seed, threads, time_limit, tolerance, .. } = self;
        let limits = Limits {
            entities: self.max_entities,
            messages: self.max_messages,
            steps: self.max_steps,
            memory: self.max_memory,
        };
        Options { precision, seed, trace, threads, time_limit, tolerance, limits, ..Options::default() }
    }
}
