//! Readers: from a user's files to the IR.

mod automata;
mod files;
mod jani;
mod net;
mod odds;
mod prism;
mod series;
mod store;
mod threshold;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::diag::{Diagnostic, Result, Sources};
use crate::ir::{Model, Series, net::Net};
use crate::syntax::{self, Dialect, ast::Declaration};
use files::Loader;
pub use series::Given;
pub use store::Files;

/// Where a scenario comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scenario {
    /// A file. Its imports and series are relative to it.
    File(PathBuf),
    /// The text of a file. Its imports and series are relative to the working directory.
    Text(String),
}

impl Scenario {
    /// Whether a file beside this one plainly holds properties: this is a PRISM or JANI model, and the file's ending
    /// is no model's.
    pub fn takes_as_properties(&self, file: &Path) -> bool {
        matches!(self, Scenario::File(own) if files::is_chain(own)) && !files::is_model(file)
    }
}

/// A scenario's files, read once for all the models that are made from them.
pub struct Parsed {
    declarations: Vec<Declaration>,
    /// If the scenario is a Petri net, the declarations are what its steps come to.
    pub net: Option<Net>,
    /// If the scenario is a PRISM or JANI model, there are no declarations.
    network: Option<automata::form::Network>,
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
    pub score: Option<&'a str>,
}

impl Selection<'_> {
    fn keeps(&self, property: &str) -> bool {
        (self.properties.is_empty() && self.formulas.is_empty()) || self.properties.iter().any(|name| name == property)
    }
}

fn require_property<'a>(wanted: &str, names: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
    if names.clone().any(|name| name == wanted) {
        return Ok(());
    }
    Err(Diagnostic::unplaced(format_args!("there is no property `{wanted}`")).suggest(wanted, names))
}

/// Reads a scenario, a file of further properties, and the series. What is read from the disk is added to `files`.
pub fn read(
    scenario: &Scenario,
    properties: Option<&PathBuf>,
    given: Given,
    files: &mut Files,
    sources: &mut Sources,
) -> Result<Parsed> {
    let Loader { declarations, net, network, folders, seen: mut paths, .. } =
        Loader::read(scenario, properties, files, sources)?;
    let series = series::load_all(&declarations, &folders, given, files, &mut paths)?;
    net.iter().try_for_each(|_| net::check_property_names(&declarations))?;
    Ok(Parsed { declarations, net, network, series, paths })
}

/// Adds to `files` what [`read`] would need, less the series that cannot be read.
pub fn gather(
    scenario: &Scenario,
    properties: Option<&PathBuf>,
    files: &mut Files,
    sources: &mut Sources,
) -> Result<()> {
    let Loader { declarations, folders, .. } = Loader::read(scenario, properties, files, sources)?;
    series::gather(&declarations, &folders, files)
}

impl Parsed {
    /// Makes the scenario's model, and then any further ones that some of its claims are judged on.
    /// The texts of the selection are added to `sources`.
    pub fn models(&self, selection: &Selection, sources: &mut Sources) -> Result<Vec<Model>> {
        let mut models = vec![self.model(selection, sources)?];
        let wanted = net::PROPERTIES.map(|name| selection.keeps(name) && selection.columns.is_none());
        if let Some(net) = self.net.as_ref().filter(|_| wanted.contains(&true)) {
            models.extend(net::models(net, wanted, sources)?);
        }
        Ok(models)
    }

    /// Makes the first of [`Self::models`].
    pub fn model(&self, selection: &Selection, sources: &mut Sources) -> Result<Model> {
        if let Some(network) = &self.network {
            return prism::model(network, selection, sources);
        }
        let dialect = if self.net.is_some() { Dialect::Net } else { Dialect::Scenario };
        let mut additions = odds::Additions { varied: selection.varied, ..Default::default() };
        for (name, value) in selection.params {
            additions
                .params
                .push((name, syntax::parse_expression(value, sources.add(format!("--set {name}"), value), dialect)?));
        }
        for text in selection.formulas {
            additions.formulas.push((text.trim(), syntax::parse_query(text, sources.add("--formula", text), dialect)?));
        }
        if let Some(text) = selection.score {
            additions.score = Some(syntax::parse_expression(text, sources.add("--score", text), dialect)?);
        }
        if let Some(shown) = selection.columns {
            let parse =
                |text| Ok((str::trim(text), syntax::parse_expression(text, sources.add("--show", text), dialect)?));
            let all = self.net.iter().filter(|_| shown.is_empty()).flat_map(Net::variables).map(|(name, _)| name);
            additions.columns = Some(shown.iter().map(String::as_str).chain(all).map(parse).collect::<Result<_>>()?);
        }
        let mut model = odds::elaborate(&self.declarations, &additions)?;
        model.series.clone_from(&self.series);

        let declared = model.properties.len() - selection.formulas.len() - usize::from(selection.columns.is_some());
        let structural = || self.net.iter().flat_map(|_| net::PROPERTIES);
        let names = || model.properties[..declared].iter().map(|property| property.name.as_str()).chain(structural());
        selection.properties.iter().try_for_each(|wanted| require_property(wanted, names()))?;
        model.properties.extract_if(..declared, |property| !selection.keeps(&property.name)).for_each(drop);
        Ok(model)
    }
}
