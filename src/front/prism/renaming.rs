//! Modules that are copies of others, with names replaced.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Reader;
use super::modules::Module;
use crate::diag::{Diagnostic, Result};
use crate::front::automata::form::{Expr, Function, Kind, Name, Type};
use crate::syntax::Token;

/// The most that the copies may come to.
const MAX_NODES: usize = 4_000_000;

pub struct Renaming {
    name: Name,
    base: Name,
    /// Each old name, and the new one.
    pairs: Vec<(Name, Name)>,
}

impl Renaming {
    pub fn new_names(&self) -> impl Iterator<Item = &Name> {
        self.pairs.iter().map(|(_, new)| new)
    }
}

impl Reader<'_> {
    pub fn renaming(&mut self, name: Name) -> Result<Renaming> {
        let (base, hint) = (self.name()?, "write `module B = A [ x=y, go=run ] endmodule`");
        self.expect(Token::OpenBracket, "`[`", hint)?;
        let pairs = self.commas(Token::CloseBracket, |reader| {
            if reader.peek() == Token::Text {
                let label = reader.quoted_name()?;
                return Err(Diagnostic::at(label.span, format_args!("the label {} cannot be renamed", label.text)));
            }
            let old = reader.name()?;
            reader.expect(Token::Assign, "`=`", hint)?;
            Ok((old, reader.name()?))
        })?;
        Ok(Renaming { name, base, pairs })
    }
}

pub struct Renamer<'a> {
    modules: HashMap<&'a str, &'a Module>,
    originals: HashMap<&'a str, &'a Function>,
    /// The model's constants, variables and actions.
    renamable: BTreeSet<&'a str>,
    /// A renaming reaches into formulas, so each module has copies of those that it uses.
    pub formulas: Vec<Function>,
    nodes: usize,
}

impl<'a> Renamer<'a> {
    pub fn new(
        modules: impl Iterator<Item = &'a Module>,
        formulas: &'a [Function],
        renamable: BTreeSet<&'a str>,
    ) -> Self {
        Self {
            modules: modules.map(|module| (module.automaton.name.text.as_str(), module)).collect(),
            originals: formulas.iter().map(|formula| (formula.name.text.as_str(), formula)).collect(),
            renamable,
            formulas: Vec::new(),
            nodes: 0,
        }
    }

    pub fn module(&mut self, Renaming { name, base, pairs }: &Renaming) -> Result<Module> {
        let Some(mut module) = self.modules.get(base.text.as_str()).copied().cloned() else {
            let error =
                Diagnostic::at(base.span, format_args!("there is no module `{}` that is written out", base.text));
            return Err(error.suggest(&base.text, self.modules.keys().copied()));
        };
        let names = self.replacements(pairs)?;
        let mut pending: Vec<&mut Expr> = Vec::new();
        module.automaton.name = name.clone();
        for variable in &mut module.variables {
            let kept =
                || Diagnostic::at(name.span, format_args!("the variable `{}` must be renamed", variable.name.text));
            variable.name = (*names.get(variable.name.text.as_str()).ok_or_else(kept)?).clone();
            pending.extend(&mut variable.initial);
            if let Type::Int(low, high) = &mut variable.ty {
                pending.extend(low.iter_mut().chain(high));
            }
        }
        for command in &mut module.automaton.commands {
            if let Some(action) = &mut command.action {
                *action = names.get(action.text.as_str()).copied().unwrap_or(action).clone();
            }
            pending.push(&mut command.guard);
            for branch in &mut command.branches {
                pending.push(&mut branch.weight);
                pending.extend(branch.updates.iter_mut().flat_map(|update| [&mut update.target, &mut update.value]));
            }
        }
        let (mut used, mut copied) = (self.rename(pending, &names, name)?, HashSet::new());
        while let Some(original) = used.pop() {
            if copied.insert(&original.name.text) {
                let mut copy = original.clone();
                copy.name.text = own_name(&copy.name.text, name);
                used.extend(self.rename(vec![&mut copy.body], &names, name)?);
                self.formulas.push(copy);
            }
        }
        Ok(module)
    }

    /// Refuses a pair that could have no effect, since the copy would silently differ from what was meant.
    fn replacements<'p>(&self, pairs: &'p [(Name, Name)]) -> Result<HashMap<&'p str, &'p Name>> {
        let mut names = HashMap::new();
        for (Name { text: old, span }, new) in pairs {
            if self.originals.contains_key(old.as_str()) {
                return Err(Diagnostic::at(*span, format_args!("the formula `{old}` cannot be renamed"))
                    .note("formulas are written out before a module is copied")
                    .hint("rename the constants and variables that it reads"));
            } else if !self.renamable.contains(old.as_str()) {
                let message = format!("there is no constant, variable or action `{old}` to rename");
                return Err(Diagnostic::at(*span, message).suggest(old, self.renamable.iter().copied()));
            } else if names.insert(old.as_str(), new).is_some() {
                return Err(Diagnostic::at(*span, format_args!("`{old}` is renamed twice")));
            }
        }
        Ok(names)
    }

    /// Gives the formulas that were met.
    fn rename(
        &mut self,
        mut pending: Vec<&mut Expr>,
        names: &HashMap<&str, &Name>,
        module: &Name,
    ) -> Result<Vec<&'a Function>> {
        let mut used = Vec::new();
        while let Some(expr) = pending.pop() {
            self.nodes += 1;
            match &mut expr.kind {
                Kind::Name(name) if let Some(&formula) = self.originals.get(name.as_str()) => {
                    used.push(formula);
                    *name = own_name(name, module);
                }
                Kind::Name(name) if let Some(new) = names.get(name.as_str()) => name.clone_from(&new.text),
                Kind::Apply(_, operands) => pending.extend(operands),
                _ => {}
            }
        }
        if self.nodes > MAX_NODES {
            return Err(Diagnostic::at(
                module.span,
                format_args!("the renamed modules have more than {MAX_NODES} parts"),
            ));
        }
        Ok(used)
    }
}

fn own_name(formula: &str, module: &Name) -> String {
    format!("{formula} in {}", module.text)
}
