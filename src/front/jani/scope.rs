//! What the names of a file stand for, and what they are called in the network's one scope.

use std::collections::{HashMap, HashSet};

use super::json::Json;
use crate::diag::{Diagnostic, Result};

/// Things that are declared by name. Each name must be new.
#[derive(Clone)]
pub struct Table<'a, T> {
    what: &'static str,
    entries: HashMap<&'a str, T>,
}

impl<'a, T> Table<'a, T> {
    pub fn new(what: &'static str) -> Self {
        Self { what, entries: HashMap::new() }
    }

    pub fn declare(&mut self, name: &'a Json, entry: T) -> Result<()> {
        let text = name.text()?;
        match self.entries.insert(text, entry) {
            Some(_) => Err(name.error(format_args!("the {} `{text}` is declared twice", self.what))),
            None => Ok(()),
        }
    }

    pub fn find(&self, name: &Json) -> Result<&T> {
        find_in([self].into_iter(), name)
    }
}

impl<'a> Table<'a, usize> {
    /// The place of each of these objects, by its `name`.
    pub fn numbering(what: &'static str, objects: &'a [Json]) -> Result<Self> {
        let mut table = Self::new(what);
        objects.iter().enumerate().try_for_each(|(index, object)| table.declare(object.need("name")?, index))?;
        Ok(table)
    }
}

fn find_in<'t, T>(tables: impl Iterator<Item = &'t Table<'t, T>> + Clone, name: &Json) -> Result<&'t T> {
    let text = name.text()?;
    tables.clone().find_map(|table| table.entries.get(text)).ok_or_else(|| {
        let what = tables.clone().next().map_or("", |table| table.what);
        Diagnostic::at(name.span, format_args!("there is no {what} `{text}`"))
            .suggest(text, tables.flat_map(|table| table.entries.keys().copied()))
    })
}

#[derive(Clone)]
pub struct Symbol {
    pub name: String,
    /// Whether it holds integers.
    pub whole: bool,
}

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    /// For each parameter, whether it takes integers.
    pub whole: Vec<bool>,
}

pub struct Scope<'a> {
    pub values: Table<'a, Symbol>,
    pub functions: Table<'a, Signature>,
    outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    pub fn inside(outer: Option<&'a Scope<'a>>) -> Self {
        Self { values: Table::new("name"), functions: Table::new("function"), outer }
    }

    fn chain(&self) -> impl Iterator<Item = &Scope<'_>> + Clone {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    pub fn value(&self, name: &Json) -> Result<&Symbol> {
        find_in(self.chain().map(|scope| &scope.values), name)
    }

    pub fn function(&self, name: &Json) -> Result<&Signature> {
        find_in(self.chain().map(|scope| &scope.functions), name)
    }
}

/// Gives out the network's names. A local name stays as it is if nothing else has it, so that `--formula` can read it.
#[derive(Default)]
pub struct Names<'a> {
    declarations: HashMap<&'a str, usize>,
    taken: HashSet<String>,
}

impl<'a> Names<'a> {
    /// Counts the declarations of the model, or of one instance of an automaton.
    pub fn expect(&mut self, owner: &'a Json) -> Result<()> {
        for key in ["constants", "variables", "functions"] {
            for declaration in owner.list(key)? {
                *self.declarations.entry(declaration.need("name")?.text()?).or_default() += 1;
            }
        }
        Ok(())
    }

    pub fn give(&mut self, automaton: Option<&str>, name: &str) -> String {
        match automaton.filter(|_| self.declarations.get(name) != Some(&1)) {
            Some(automaton) => self.fresh(format!("{automaton}.{name}")),
            None => self.fresh(name.to_owned()),
        }
    }

    pub fn fresh(&mut self, mut name: String) -> String {
        while !self.taken.insert(name.clone()) {
            name.push('\'');
        }
        name
    }
}
