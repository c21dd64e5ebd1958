//! Readers: from a user's files to the IR.

mod files;
mod odds;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::diag::{Diagnostic, Result, Sources};
use crate::ir::Model;
use crate::syntax;

/// Where a scenario comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scenario {
    /// A file. Its imports are relative to it.
    File(PathBuf),
    /// The text of a file. Its imports are relative to the working directory.
    Text(String),
}

/// What to make of a scenario.
pub struct Selection<'a> {
    /// A further file, which holds properties.
    pub property_file: Option<&'a PathBuf>,
    /// Pairs of a param and the text of its value.
    pub params: &'a [(String, String)],
    /// The names of the properties to keep. With neither these nor `formulas`, all are kept.
    pub properties: &'a [String],
    pub formulas: &'a [String],
}

/// Reads a model, adding each text that it reads to `sources`.
pub fn read(scenario: &Scenario, selection: &Selection, sources: &mut Sources) -> Result<Model> {
    let mut loader = files::Loader::new(sources);
    match scenario {
        Scenario::File(path) => loader.file(path, None)?,
        Scenario::Text(text) => loader.text("scenario", text.clone(), "".as_ref())?,
    }
    selection.property_file.map_or(Ok(()), |path| loader.file(path, None))?;
    let declarations = loader.declarations;

    let mut params = Vec::new();
    for (name, value) in selection.params {
        let file = sources.add(format!("--set {name}"), value);
        params.push((name.as_str(), syntax::parse_expression(value, file)?));
    }
    let mut formulas = Vec::new();
    for text in selection.formulas {
        let file = sources.add("--formula", text);
        formulas.push((text.trim(), syntax::parse_query(text, file)?));
    }
    let mut model = odds::elaborate(&declarations, &params, &formulas)?;

    let declared = model.properties.len() - formulas.len();
    let names = || model.properties[..declared].iter().map(|property| property.name.as_str());
    if let Some(unknown) = selection.properties.iter().find(|wanted| names().all(|name| name != *wanted)) {
        return Err(Diagnostic::unplaced(format_args!("there is no property `{unknown}`")).suggest(unknown, names()));
    }
    if !(selection.properties.is_empty() && formulas.is_empty()) {
        model
            .properties
            .extract_if(..declared, |property| !selection.properties.contains(&property.name))
            .for_each(drop);
    }
    Ok(model)
}
