//! The command line's words, and the requests that they stand for.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use oddsmith::{Input, Limits, Method, Options, Precision};

const EXIT_CODES: &str = "Exit codes: 0 answered, and every requirement holds; 1 a requirement is violated; 2 bad input, \
                          or a fault in the model; 3 undecided, or stopped by a limit; 130 interrupted.";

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
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub model: ModelArguments,
    /// Print one JSON document in place of the table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub sampling: SamplingArguments,
}

#[derive(Args)]
pub struct ModelArguments {
    /// The scenario (.odds)
    file: PathBuf,
    /// A further file that holds properties
    props: Option<PathBuf>,
    /// Answer only this property; repeatable
    #[arg(long, value_name = "NAME")]
    property: Vec<String>,
    /// Answer a property given here, such as 'P=? [ F[0, 5] done ]'; repeatable
    #[arg(long, value_name = "TEXT")]
    formula: Vec<String>,
    /// Override a param; repeatable, or separated by commas
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignments)]
    set: Vec<Assignments>,
}

#[derive(Args)]
pub struct SamplingArguments {
    /// The half-width of an estimate's interval
    #[arg(long, value_name = "D", default_value_t = Precision::default().half_width, help_heading = "Precision")]
    half_width: f64,
    /// The half-width as a share of the estimate, in place of --half-width
    #[arg(long, value_name = "R", help_heading = "Precision")]
    relative: Option<f64>,
    /// The chance that an interval holds the true probability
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
    /// The relative error of integration and crossings
    #[arg(long, value_name = "E", default_value_t = Options::default().tolerance, help_heading = "Precision")]
    tolerance: f64,

    /// Decides every trace [default: drawn afresh, and reported]
    #[arg(long, value_name = "S", help_heading = "Running")]
    seed: Option<u64>,
    /// Replay this one trace of --seed
    #[arg(long, value_name = "I", help_heading = "Running")]
    trace: Option<u64>,
    /// Never changes a result [default: all cores]
    #[arg(long, value_name = "N", help_heading = "Running")]
    threads: Option<usize>,
    /// Stop after this long, and report what is known
    #[arg(long, value_name = "SECONDS", help_heading = "Running")]
    time_limit: Option<f64>,

    /// Entities alive at once
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Limits::default().entities, help_heading = "Limits on one trace")]
    max_entities: u64,
    /// Messages queued, in flight or waiting at once
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Limits::default().messages, help_heading = "Limits on one trace")]
    max_messages: u64,
    /// Events, turns of loops and steps of integration
    #[arg(long, value_name = "N", value_parser = count, default_value_t = Limits::default().steps, help_heading = "Limits on one trace")]
    max_steps: u64,
    /// Memory
    #[arg(long, value_name = "MIB", value_parser = count, default_value_t = Limits::default().memory, help_heading = "Limits on one trace")]
    max_memory: u64,
}

#[derive(Clone)]
struct Assignments(Vec<(String, String)>);

/// Splits at the commas that stand outside brackets, so that a value may be an array.
fn assignments(text: &str) -> Result<Assignments, String> {
    let mut depth = 0;
    let parts = text.split(|character| {
        depth += i32::from("([".contains(character)) - i32::from(")]".contains(character));
        character == ',' && depth == 0
    });
    let assignment = |part: &str| match part.split_once('=') {
        Some((name, value)) => Ok((name.trim().to_owned(), value.trim().to_owned())),
        None if part.starts_with(|first: char| first.is_ascii_digit()) => {
            Err("write NAME=VALUE, with a decimal point and not a comma".to_owned())
        }
        None => Err("write NAME=VALUE".to_owned()),
    };
    parts.filter(|part| !part.trim().is_empty()).map(assignment).collect::<Result<_, _>>().map(Assignments)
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

impl From<ModelArguments> for Input {
    fn from(arguments: ModelArguments) -> Self {
        Input {
            property_file: arguments.props,
            params: arguments.set.into_iter().flat_map(|Assignments(pairs)| pairs).collect(),
            properties: arguments.property,
            formulas: arguments.formula,
            ..Input::file(arguments.file)
        }
    }
}

impl From<SamplingArguments> for Options {
    fn from(arguments: SamplingArguments) -> Self {
        let SamplingArguments { method, half_width, relative, confidence, bayes_factor, prior, samples, .. } =
            arguments;
        let SamplingArguments { seed, trace, threads, time_limit, tolerance, .. } = arguments;
        let limits = Limits {
            entities: arguments.max_entities,
            messages: arguments.max_messages,
            steps: arguments.max_steps,
            memory: arguments.max_memory,
        };
        let precision = Precision { method, half_width, relative, confidence, bayes_factor, prior, samples };
        Options { precision, seed, trace, threads, time_limit, tolerance, limits }
    }
}
