//! The reader of JANI files.

mod automaton;
mod declarations;
mod expressions;
mod json;
mod properties;
mod scope;
mod transients;

use std::collections::BTreeSet;

use super::automata::form::{Name, Network, Property, Sync, Time};
use crate::diag::{Result, Sources};
use json::{Json, Value};
use properties::Properties;
use scope::{Names, Scope, Table};
use transients::Transients;

const MAX_AUTOMATA: usize = 2_000;
/// An automaton is written out for each of its instances.
const MAX_INSTANCE_BYTES: u64 = 128 << 20;

const MEMBERS: [&str; 14] = [
    "jani-version",
    "name",
    "metadata",
    "type",
    "features",
    "actions",
    "datatypes",
    "constants",
    "variables",
    "functions",
    "restrict-initial",
    "automata",
    "system",
    "properties",
];

struct Reader<'a> {
    network: Network,
    names: Names<'a>,
    actions: Table<'a, usize>,
    transients: Transients,
}

/// Reads a model and its properties, adding to `sources` whatever its spans point into.
pub fn read(name: &str, text: &str, sources: &mut Sources) -> Result<Network> {
    let model = json::parse(text, sources.add(name, text))?;
    let network = Network { time: time(&model)?, ..Network::default() };
    let system = model.only("a model", &MEMBERS)?.need("system")?.only("the system", &["elements", "syncs"])?;
    let elements = system.some("elements")?;
    let automata = instances(&model, elements)?;
    let actions = Table::numbering("action", model.list("actions")?)?;
    let mut reader = Reader { network, names: Names::default(), actions, transients: Transients::default() };
    automata.iter().copied().chain([&model]).try_for_each(|owner| reader.names.expect(owner))?;

    let mut globals = Scope::inside(None);
    reader.declare(&model, None, &mut globals)?;
    for (index, (&automaton, element)) in automata.iter().zip(elements).enumerate() {
        let mut name = automaton.need("name")?.name()?;
        if automata.iter().filter(|other| other.span == automaton.span).count() > 1 {
            name.text += &format!("[{index}]");
        }
        reader.instantiate(automaton, element, name, &globals)?;
    }
    reader.network.syncs = reader.syncs(system)?;
    reader.transients.settle(&mut reader.network)?;

    let (listed, properties) = (model.list("properties")?, Properties { scope: &globals, time: reader.network.time });
    Table::numbering("property", listed)?;
    for property in listed {
        let Name { text: name, span } = property.need("name")?.name()?;
        let query = property.need("expression").and_then(|expression| properties.query(expression));
        reader.network.properties.push(Property { name, span, query });
    }
    Ok(reader.network)
}

fn time(model: &Json) -> Result<Time> {
    let (version, kind) = (model.need("jani-version")?, model.need("type")?);
    if !matches!(version.value, Value::Int(1) | Value::Real(1.0)) {
        return Err(version.error("only version 1 of JANI is supported"));
    }
    let reason = match kind.text()? {
        "dtmc" => return Ok(Time::Discrete),
        "ctmc" => return Ok(Time::Continuous),
        "lts" | "mdp" | "ctmdp" | "ma" => "unresolved nondeterminism has no probability",
        "ta" | "pta" | "sta" | "ha" | "pha" | "sha" => "timed and hybrid automata leave their delays unresolved",
        _ => "JANI has no such type",
    };
    let error = kind.error(format_args!("a model of type `{}` is not supported", kind.text()?));
    Err(error.note(reason).hint("the types `dtmc` and `ctmc` are"))
}

/// The automaton of each element of the system.
fn instances<'a>(model: &'a Json, elements: &[Json]) -> Result<Vec<&'a Json>> {
    let automata = model.some("automata")?;
    let (numbers, mut bytes, mut instances) = (Table::numbering("automaton", automata)?, 0, Vec::new());
    for element in elements {
        let name = element.only("an element of the system", &["automaton", "input-enable"])?.need("automaton")?;
        let automaton = &automata[*numbers.find(name)?];
        bytes += u64::from(automaton.span.end - automaton.span.start);
        if instances.len() == MAX_AUTOMATA || bytes > MAX_INSTANCE_BYTES {
            let mebibytes = MAX_INSTANCE_BYTES >> 20;
            let message = format_args!("a system may have at most {MAX_AUTOMATA} automata, of {mebibytes} MiB in all");
            return Err(element.error(message));
        }
        instances.push(automaton);
    }
    Ok(instances)
}

impl Reader<'_> {
    fn syncs(&self, system: &Json) -> Result<Vec<Sync>> {
        let automata = &self.network.automata;
        if let Some(vectors) = system.get("syncs") {
            return vectors.items()?.iter().map(|vector| self.sync(vector)).collect();
        }
        let actions = automata.iter().flat_map(|each| &each.commands).filter_map(|command| command.action.as_ref());
        let actions: BTreeSet<_> = actions.map(|action| &action.text).collect();
        match actions.first() {
            Some(action) if automata.len() > 1 => Err(system
                .error(format_args!("the system has no `syncs` to say which automata take `{action}` together"))
                .hint("list them; an edge whose action is in none of them is never taken")),
            _ => {
                let alone = |action: &String| Sync { parts: vec![(0, action.clone())], action: Some(action.clone()) };
                Ok(actions.into_iter().map(alone).collect())
            }
        }
    }

    fn sync(&self, vector: &Json) -> Result<Sync> {
        let entries = vector.only("a synchronisation", &["synchronise", "result"])?.some("synchronise")?;
        let named = entries.iter().enumerate().filter(|(_, entry)| entry.value != Value::Null);
        let part = |(automaton, action): (usize, &Json)| {
            self.actions.find(action)?;
            Ok((automaton, action.text()?.to_owned()))
        };
        let (parts, count) = (named.map(part).collect::<Result<Vec<_>>>()?, self.network.automata.len());
        if entries.len() != count || parts.is_empty() {
            let message = format_args!("`synchronise` needs {count} entries, one for each element, and not all `null`");
            return Err(vector.need("synchronise")?.error(message));
        }
        let result = vector.get("result").map(Json::text).transpose()?;
        Ok(Sync { parts, action: result.map(str::to_owned) })
    }
}
