//! What travels to a worker and back.
//!
//! The encoding keeps every bit of a number and names no fields, so no type in it may use `flatten`, `untagged` or
//! `skip_serializing_if`.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::run::project::Variant;
use crate::run::workers::Job;
use crate::run::{Error, Input, Model};
use crate::sim::Outcome;

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, Error> {
    postcard::to_stdvec(message).map_err(|error| {
        Error::advice(format_args!("cannot send the model to a worker: {error}"), "its paths must be valid Unicode")
    })
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(|error| Error::refusal(format_args!("a message is damaged: {error}")))
}

pub type ParcelId = [u8; 32];

/// An input that holds all its files. It is encoded only if it has to travel.
pub struct Parcel {
    input: Input,
    packed: OnceLock<Result<(ParcelId, Vec<u8>), Error>>,
}

impl Parcel {
    pub fn new(input: Input) -> Arc<Self> {
        Arc::new(Self { input, packed: OnceLock::new() })
    }

    fn packed(&self) -> Result<&(ParcelId, Vec<u8>), Error> {
        let pack = || encode(&self.input).map(|bytes| (Sha256::digest(&bytes).into(), bytes));
        self.packed.get_or_init(pack).as_ref().map_err(Error::clone)
    }
}

/// The part of a [`Variant`] that sampling depends on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    params: Vec<(String, String)>,
    varied: bool,
    samples_only: bool,
    paired: bool,
}

impl Setting {
    pub fn variant<'a>(&'a self, reuse: Option<&'a Model>) -> Variant<'a> {
        let Self { ref params, varied, samples_only, paired } = *self;
        Variant { params, varied, samples_only, paired, reuse, ..Variant::default() }
    }
}

/// How another process makes the same model.
pub struct Recipe {
    parcel: Arc<Parcel>,
    setting: Setting,
}

impl Recipe {
    pub fn new(parcel: &Arc<Parcel>, Variant { params, varied, samples_only, paired, .. }: Variant) -> Self {
        Self { parcel: Arc::clone(parcel), setting: Setting { params: params.to_vec(), varied, samples_only, paired } }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Side<'a> {
    pub parcel: ParcelId,
    /// The encoded input, or nothing where the worker is likely to have it.
    pub contents: &'a [u8],
    pub setting: Cow<'a, Setting>,
    pub seed: u64,
}

/// Asks for the outcomes of some traces of a job.
#[derive(Serialize, Deserialize)]
pub struct Request<'a> {
    pub job: Job<'a>,
    #[serde(borrow)]
    pub sides: Vec<Side<'a>>,
    pub traces: Range<u64>,
    pub wanted: Vec<usize>,
}

impl<'a> Request<'a> {
    pub fn new(job: &Job<'a>, traces: Range<u64>, wanted: &[usize], with_contents: bool) -> Result<Self, Error> {
        let mut sides = Vec::<Side>::new();
        for &(model, seed) in &job.sides {
            let Recipe { parcel, setting } = &model.recipe;
            let (parcel, bytes) = parcel.packed()?;
            let is_needed = with_contents && sides.iter().all(|side| side.parcel != *parcel);
            let contents = if is_needed { &bytes[..] } else { &[] };
            sides.push(Side { parcel: *parcel, contents, setting: Cow::Borrowed(setting), seed });
        }
        Ok(Self { job: job.clone(), sides, traces, wanted: wanted.to_vec() })
    }
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// The outcomes of the traces before `end`: at least one, but perhaps fewer than were asked for.
    Sampled {
        end: u64,
        outcomes: Vec<Outcome>,
        seconds: f64,
    },
    /// The worker has not seen the model yet.
    NeedsContents,
    Failed(Error),
}
