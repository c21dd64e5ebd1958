//! Readers: from a user's files to the IR.

mod files;
mod odds;
mod series;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::diag::{Diagnostic, Result, Sources};
use crate::ir::{Model, Series};
use crate::syntax::{self, ast::Declaration};

/// Where a scenario comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scenario {
    /// A file. Its imports and series are relative to it.
    File(PathBuf),
    /// The text of a file. Its imports and series are relative to the working directory.
    Text(String),
}

/// A scenario's files, read once for all the models that are made from them.
pub struct Parsed {
    declarations: Vec<Declaration>,
    pub series: Vec<Arc<Series>>,
    /// Every file that was read.
    pub paths: Vec<PathBuf>,
}

/// What to make of a scenario.
pub struct Selection<'a> {
    /// Pairs of a param and the text of its value.
    pub params: &'a [(String, String)],
    /// The params that will take many values.
    pub varied: &'a [String],
    /// The names of the properties to keep. With neither these nor `formulas`, all are kept.
    pub properties: &'a [String],
    pub formulas: &'a [String],
    /// Asks for a table of one trace as the last property, with these expressions among its columns.
    pub columns: Option<&'a [String]>,
}

/// Reads a scenario, a file of further properties, and the series, some of which `data` may give other files for.
pub fn read(
    scenario: &Scenario,
    properties: Option<&PathBuf>,
    data: &[(String, PathBuf)],
    sources: &mut Sources,
) -> Result<Parsed> {
    let mut loader = files::Loader::new(sources);
    match scenario {
        Scenario::File(path) => loader.file(path, None)?,
        Scenario::Text(text) => loader.text("scenario", text, "".as_ref())?,
    }
    properties.map_or(Ok(()), |path| loader.file(path, None))?;
    let files::Loader { declarations, folders, seen: mut paths, .. } = loader;
    let series = series::load_all(&declarations, &folders, data, &mut paths)?;
    Ok(Parsed { declarations, series, paths })
}

impl Parsed {
    /// Makes the scenario's model, and then any further ones that some of its claims are judged on.
    /// The texts of the selection are added to `sources`.
    pub fn models(&self, selection: &Selection, sources: &mut Sources) -> Result<Vec<Model>> {
        let mut additions = odds::Additions { varied: selection.varied, ..Default::default() };
        for (name, value) in selection.params {
            additions
                .params
                .push((name, syntax::parse_expression(value, sources.add(format!("--set {name}"), value))?));
        }
        for text in selection.formulas {
            additions.formulas.push((text.trim(), syntax::parse_query(text, sources.add("--formula", text))?));
        }
        if let Some(shown) = selection.columns {
            let parse = |text| Ok((str::trim(text), syntax::parse_expression(text, sources.add("--show", text))?));
            additions.columns = Some(shown.iter().map(String::as_str).map(parse).collect::<Result<_>>()?);
        }
        let mut model = odds::elaborate(&self.declarations, &additions)?;
        model.series.clone_from(&self.series);

        let declared = model.properties.len() - selection.formulas.len() - usize::from(selection.columns.is_some());
        let names = || model.properties[..declared].iter().map(|property| property.name.as_str());
        if let Some(unknown) = selection.properties.iter().find(|wanted| names().all(|name| name != *wanted)) {
            return Err(
                Diagnostic::unplaced(format_args!("there is no property `{unknown}`")).suggest(unknown, names())
            );
        }
        if !(selection.properties.is_empty() && selection.formulas.is_empty()) {
            model
                .properties
                .extract_if(..declared, |property| !selection.properties.contains(&property.name))
                .for_each(drop);
        }
        Ok(vec![model])
    }
}
