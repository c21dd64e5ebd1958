//! From a scenario to a compiled model.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Error;
use crate::diag::{self, Diagnostic, Sources};
use crate::exec::Backend;
use crate::front::{self, Scenario, Selection};
use crate::monitor::Shape;
use crate::semantics::{self, Compiled};
use crate::stats::Question;

/// Enough for the deepest nesting that the reader allows, whatever stack the caller has.
const COMPILER_STACK: usize = 256 << 20;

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
    /// The declared properties to answer. With neither these nor `formulas`, all are answered.
    pub properties: Vec<String>,
    /// Further properties, such as `P=? [ F[0, 5] done ]`. Each is named by its text.
    pub formulas: Vec<String>,
    /// How the model's code is run.
    pub backend: Backend,
}

impl Input {
    fn new(scenario: Scenario) -> Self {
        let (params, properties, formulas) = Default::default();
        Self { scenario, property_file: None, params, properties, formulas, backend: Backend::default() }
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

    /// Reads the scenario, checks it, and compiles it.
    pub fn compile(&self) -> Result<Model, Error> {
        let compile = || {
            let mut sources = Sources::default();
            match self.build(&mut sources) {
                Ok(model) => Ok(Model { sources, ..model }),
                Err(diagnostic) => Err(Error::input(&sources, &diagnostic)),
            }
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, compile);
            let thread = thread.map_err(|error| Error::refusal(format_args!("cannot start a thread: {error}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn build(&self, sources: &mut Sources) -> diag::Result<Model> {
        let selection = Selection {
            property_file: self.property_file.as_ref(),
            params: &self.params,
            properties: &self.properties,
            formulas: &self.formulas,
        };
        let model = front::read(&self.scenario, &selection, sources)?;
        if model.properties.is_empty() {
            return Err(Diagnostic::unplaced("there is no property to answer").hint(
                "declare one, as in `property safe = P=? [ G[0, 10] level < 5 ]`, or give one with `--formula`",
            ));
        }
        let describe = |property: &crate::ir::Property| Property {
            name: property.name.clone(),
            text: sources.snippet(property.span).split_whitespace().collect::<Vec<_>>().join(" "),
            question: property.question,
        };
        Ok(Model {
            sources: Sources::default(),
            compiled: semantics::compile(&model, self.backend)?,
            shapes: model.properties.iter().map(|property| Shape::new(&property.formula)).collect(),
            properties: model.properties.iter().map(describe).collect(),
        })
    }
}

pub struct Property {
    pub name: String,
    pub text: String,
    pub question: Question,
}

/// A scenario that has been compiled to native code, with its properties. It can be checked many times.
pub struct Model {
    pub(super) sources: Sources,
    pub(super) compiled: Compiled,
    pub(super) shapes: Vec<Shape>,
    pub(super) properties: Vec<Property>,
}

impl Model {
    /// The names of the properties, in the order of a report's results.
    pub fn properties(&self) -> impl Iterator<Item = &str> {
        self.properties.iter().map(|property| property.name.as_str())
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").field("properties", &self.properties().collect::<Vec<_>>()).finish_non_exhaustive()
    }
}
