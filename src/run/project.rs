//! From a scenario's files to compiled models.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::remote::{Parcel, Recipe};
use super::{Error, Model};
use crate::diag::{self, Diagnostic, Sources};
use crate::exec::Backend;
use crate::front::{self, Files, Given, Parsed, Scenario, Selection};
use crate::ir;
use crate::semantics::Build;

/// Enough for the deepest nesting that the reader allows, whatever stack the caller has.
const DEEP_STACK: usize = 64 << 20;

/// A scenario, the values of its params, and the properties to answer.
///
/// ```
/// use oddsmith::Input;
///
/// let model = Input::file("scenarios/smart_grid.odds").set("delivery", 0.97).property("balanced").compile()?;
/// assert!(model.properties().eq(["balanced"]));
/// # Ok::<(), oddsmith::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// Where the scenario comes from.
    pub scenario: Scenario,
    /// A further file, which holds properties.
    pub property_file: Option<PathBuf>,
    /// Pairs of a param and its value, written as in a scenario.
    pub params: Vec<(String, String)>,
    /// Pairs of a series and a file to read in place of its own.
    pub data: Vec<(String, PathBuf)>,
    /// Pairs of a series and CSV text to read in place of its file. Each row has a time and a value, and there is no
    /// header. A time is a number in model time, or a date as in ISO 8601.
    #[serde(default)]
    pub rows: Vec<(String, String)>,
    /// Files that have been read already, or that are on no disk.
    #[serde(default)]
    pub files: Files,
    /// The declared properties to answer. With neither these nor `formulas`, all are answered.
    pub properties: Vec<String>,
    /// Further properties, such as `P=? [ F[0, 5] done ]`. Each is named by its text.
    pub formulas: Vec<String>,
    /// An expression that is higher the nearer a rare outcome is, in place of the one that splitting derives.
    #[serde(default)]
    pub score: Option<String>,
    /// How the model's code is run.
    pub backend: Backend,
    /// Whether to draw random numbers as a paired comparison does, to replay one of its traces.
    pub paired: bool,
}

impl Input {
    fn new(scenario: Scenario) -> Self {
        let (params, data, rows, files, properties, formulas, backend) = Default::default();
        Self {
            scenario,
            property_file: None,
            params,
            data,
            rows,
            files,
            properties,
            formulas,
            score: None,
            backend,
            paired: false,
        }
    }

    /// The scenario in a file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::new(Scenario::File(path.into()))
    }

    /// The scenario that this text describes.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Scenario::Text(text.into()))
    }

    /// Overrides a param.
    #[must_use]
    pub fn set(mut self, name: impl Into<String>, value: impl fmt::Display) -> Self {
        self.params.push((name.into(), value.to_string()));
        self
    }

    /// Asks for a declared property.
    #[must_use]
    pub fn property(mut self, name: impl Into<String>) -> Self {
        self.properties.push(name.into());
        self
    }

    /// Asks for a property that is given here.
    #[must_use]
    pub fn formula(mut self, text: impl Into<String>) -> Self {
        self.formulas.push(text.into());
        self
    }

    /// Reads the scenario's files, for a study that makes several models of them.
    pub fn load(&self) -> Result<Project, Error> {
        let (mut input, given) = (self.clone(), Given { paths: &self.data, rows: &self.rows });
        let (sources, parsed) = on_deep_stack(Sources::default(), |sources| {
            front::read(&self.scenario, self.property_file.as_ref(), given, &mut input.files, sources)
        })?;
        Ok(Project { parcel: Parcel::new(input.clone()), input, sources, parsed })
    }

    /// Puts the scenario's files in [`Self::files`], so that it no longer depends on the disk or the working directory.
    /// Only their syntax is checked, and a series whose file cannot be read is left for [`Self::data`] or
    /// [`Self::rows`] to give.
    pub fn gather(&mut self) -> Result<(), Error> {
        let Self { scenario, property_file, files, .. } = self;
        on_deep_stack(Sources::default(), |sources| front::gather(scenario, property_file.as_ref(), files, sources))
            .map(drop)
    }

    /// Reads the scenario, checks it, and compiles it.
    pub fn compile(&self) -> Result<Model, Error> {
        self.load()?.compile()
    }
}

/// Runs `job` on a thread with a deep stack, and `meanwhile` on this one.
pub(super) fn on_deep_thread<T: Send>(job: impl FnOnce() -> T + Send, meanwhile: impl FnOnce()) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(DEEP_STACK).spawn_scoped(scope, job);
        let thread = thread.map_err(|error| Error::refusal(format_args!("cannot start a thread: {error}")))?;
        meanwhile();
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

pub(super) fn on_deep_stack<T: Send>(
    mut sources: Sources,
    job: impl FnOnce(&mut Sources) -> diag::Result<T> + Send,
) -> Result<(Sources, T), Error> {
    match on_deep_thread(|| job(&mut sources), || {})? {
        Ok(value) => Ok((sources, value)),
        Err(diagnostic) => Err(Error::input(&sources, &diagnostic)),
    }
}

/// An [`Input`] whose files have been read. Every study starts from one.
pub struct Project {
    pub(super) input: Input,
    pub(super) sources: Sources,
    pub(super) parsed: Parsed,
    parcel: Arc<Parcel>,
}

/// How one of a project's models departs from its input.
#[derive(Clone, Copy, Default)]
pub struct Variant<'a> {
    /// These take the place of any that the input sets.
    pub params: &'a [(String, String)],
    /// Whether those will take many values.
    pub varied: bool,
    /// Asks for a table of one trace as the last property.
    pub columns: Option<&'a [String]>,
    /// Whether the study has no use for claims. Nor has a table.
    pub samples_only: bool,
    pub journal: bool,
    pub paired: bool,
    pub forks: bool,
    pub reuse: Option<&'a Model>,
}

impl<'a> Variant<'a> {
    /// One of many settings of `params`. The machine code of an `earlier` model may serve again.
    pub fn point(params: &'a [(String, String)], earlier: Option<&'a Model>) -> Self {
        Self { params, varied: true, reuse: earlier, ..Self::default() }
    }
}

/// Leaves only the sampled properties. Refuses to drop a claim that was `asked_for`, or all there is.
fn set_claims_aside(models: &mut Vec<ir::Model>, asked_for: bool) -> diag::Result<()> {
    let claims = models.iter_mut().flat_map(|model| model.properties.extract_if(.., |each| each.claim().is_some()));
    let claims: Vec<_> = claims.collect();
    models.truncate(1);
    match claims.first().filter(|_| asked_for || models[0].properties.is_empty()) {
        Some(claim) => {
            Err(Diagnostic::at(claim.span, "this study needs a probability or a measure, and this has neither")
                .hint("`check` and `sweep` answer `LTL` and `CTL` properties"))
        }
        None => Ok(()),
    }
}

impl Project {
    /// The scenario, its imports and its series, with the files that [`Input::data`] stands in for.
    pub fn files(&self) -> &[PathBuf] {
        &self.parsed.paths
    }

    /// The name and the text of each file of the scenario.
    pub fn sources(&self) -> Vec<(String, String)> {
        self.sources.iter().map(|(name, text)| (name.to_owned(), text.to_owned())).collect()
    }

    /// Checks the scenario and compiles it.
    pub fn compile(&self) -> Result<Model, Error> {
        self.build(Variant::default())
    }

    pub(super) fn build(&self, variant: Variant) -> Result<Model, Error> {
        let Input { properties, formulas, backend, .. } = &self.input;
        let inherited =
            self.input.params.iter().filter(|(name, _)| variant.params.iter().all(|(other, _)| name != other));
        let params: Vec<_> = inherited.chain(variant.params).cloned().collect();
        let varied: Vec<_> = variant.params.iter().filter(|_| variant.varied).map(|(name, _)| name.clone()).collect();
        let (columns, score) = (variant.columns, self.input.score.as_deref());
        let selection = Selection { params: &params, varied: &varied, properties, formulas, columns, score };
        let paired = variant.paired || self.input.paired;
        let build = Build {
            backend: *backend,
            journal: variant.journal,
            paired,
            forks: variant.forks,
            reuse: variant.reuse.map(|model| &model.compiled),
            ..Build::default()
        };
        let (sources, mut model) = on_deep_stack(self.sources.clone(), |sources| {
            let mut models = self.parsed.models(&selection, sources)?;
            if variant.samples_only || variant.columns.is_some() {
                set_claims_aside(&mut models, properties.len() + formulas.len() > 0 && variant.samples_only)?;
            }
            if models.iter().all(|model| model.properties.is_empty()) {
                return Err(Diagnostic::unplaced("there is no property to answer").hint(match models[0].chain {
                    Some(_) => "give a file of properties, or one with `--formula`",
                    None => {
                        "declare one, as in `property safe = P=? [ G[0, 10] level < 5 ]`, or give one with `--formula`"
                    }
                }));
            }
            Model::new(models, build, Recipe::new(&self.parcel, variant), sources)
        })?;
        let settings = variant.params.iter().map(|(name, value)| format!(" --set {name}={value}"));
        let setting = settings.chain(variant.paired.then(|| " --paired".to_owned())).collect();
        (model.sources, model.setting) = (sources, setting);
        Ok(model)
    }

    /// Refuses a param that is both set and varied.
    pub(super) fn check_unset(&self, name: &str) -> Result<(), Error> {
        match self.input.params.iter().any(|(set, _)| set == name) {
            true => {
                Err(Error::advice(format_args!("the param `{name}` is both set and varied"), "leave it out of `--set`"))
            }
            false => Ok(()),
        }
    }
}

impl fmt::Debug for Project {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Project").field("input", &self.input).finish_non_exhaustive()
    }
}
