//! A model file: its type, definitions, modules and rewards.

use std::collections::HashSet;

use super::Reader;
use super::composition::System;
use super::renaming::{Renamer, Renaming};
use crate::diag::{Diagnostic, Result, Span};
use crate::front::automata::form::{
    Automaton, Branch, Command, Constant, Expr, Function, Kind, Name, Network, Operator, Reward, Time, Type, Update,
    Variable,
};
use crate::front::odds::distinct;
use crate::syntax::Token;

const NONDETERMINISTIC: [&str; 12] =
    ["mdp", "nondeterministic", "pomdp", "lts", "ctmdp", "ma", "smg", "stpg", "csg", "idtmc", "imdp", "ipomdp"];

#[derive(Clone)]
pub struct Module {
    pub variables: Vec<Variable>,
    pub automaton: Automaton,
}

enum Written {
    Plain(Module),
    Renamed(Renaming),
}

impl Written {
    /// The names that it brings into the model.
    fn names(&self) -> Vec<&Name> {
        match self {
            Written::Plain(Module { variables, automaton }) => {
                let actions = automaton.commands.iter().flat_map(|command| &command.action);
                variables.iter().map(|variable| &variable.name).chain(actions).collect()
            }
            Written::Renamed(renaming) => renaming.new_names().collect(),
        }
    }
}

fn nondeterminism(span: Span, what: &str) -> Box<Diagnostic> {
    Diagnostic::at(span, format_args!("{what} is not supported, since it may have unresolved nondeterminism"))
        .note("a choice between commands has no probability there, and making one up would change the answer")
        .hint("declare the model a `dtmc` if every enabled command is meant to be equally likely, or a `ctmc`")
}

fn timed(span: Span) -> Box<Diagnostic> {
    Diagnostic::at(span, "timed automata are not supported").note("they leave their delays unresolved")
}

impl Module {
    fn check_updates(&self, foreign: &HashSet<&str>) -> Result<()> {
        let own: HashSet<_> = self.variables.iter().map(|variable| variable.name.text.as_str()).collect();
        let branches = self.automaton.commands.iter().flat_map(|command| &command.branches);
        branches.flat_map(|branch| &branch.updates).try_for_each(|Update { target, .. }| match &target.kind {
            Kind::Name(name) if foreign.contains(name.as_str()) && !own.contains(name.as_str()) => {
                let message =
                    format!("`{}` cannot assign `{name}`, which is another module's", self.automaton.name.text);
                Err(Diagnostic::at(target.span, message).hint("declare it `global`, or synchronise on an action"))
            }
            _ => Ok(()),
        })
    }
}

impl Reader<'_> {
    pub fn model(&mut self) -> Result<Network> {
        let (first, mut network, mut time) = (self.span(), Network::default(), None);
        let (mut written, mut system) = (Vec::new(), None);
        while self.peek() != Token::End {
            if self.definition(&mut network)? {
                continue;
            }
            let (word, span) = (self.word(), self.span());
            let unexpected =
                self.unexpected("a declaration", "write `const`, `formula`, `label`, `module` or `rewards`");
            self.bump();
            let is_repeated = match word {
                "dtmc" | "probabilistic" => time.replace(Time::Discrete).is_some(),
                "ctmc" | "stochastic" => time.replace(Time::Continuous).is_some(),
                "pta" | "popta" | "tptg" => return Err(timed(span)),
                _ if NONDETERMINISTIC.contains(&word) => {
                    return Err(nondeterminism(span, &format!("the type `{word}`")));
                }
                "init" => network.initial.replace(self.closed_by("endinit", Self::expression)?).is_some(),
                "system" => system.replace(self.closed_by("endsystem", Self::system)?).is_some(),
                "global" => self.variable().map(|variable| network.variables.push(variable)).map(|()| false)?,
                "module" => self.closed_by("endmodule", Self::module).map(|it| written.push(it)).map(|()| false)?,
                "rewards" => {
                    self.closed_by("endrewards", Self::rewards).map(|it| network.rewards.push(it)).map(|()| false)?
                }
                _ => return Err(unexpected),
            };
            if is_repeated {
                return Err(Diagnostic::at(span, "a model can have only one of these"));
            }
        }
        if written.is_empty() {
            return Err(Diagnostic::at(self.span(), "the model has no module"));
        }
        network.time = time.ok_or_else(|| nondeterminism(first, "a model without a type is an `mdp`, which"))?;
        distinct(network.rewards.iter().filter_map(|(name, _)| name.as_ref()))?;
        assemble(network, &written, system)
    }

    fn closed_by<T>(&mut self, end: &str, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = body(self)?;
        if self.eat_word(end) {
            Ok(result)
        } else {
            Err(self.unexpected(&format!("`{end}`"), "check what comes before"))
        }
    }

    fn semicolon(&mut self) -> Result<()> {
        self.expect(Token::Semicolon, "`;`", "each declaration and command ends with `;`")
    }

    /// Adds a constant, a formula or a label, if one comes next.
    pub fn definition(&mut self, network: &mut Network) -> Result<bool> {
        let word = self.word();
        if matches!(word, "formula" | "label") {
            self.bump();
            let (name, result) =
                if word == "label" { (self.quoted_name()?, Some(Type::Bool)) } else { (self.name()?, None) };
            if matches!(name.text.as_str(), "\"init\"" | "\"deadlock\"") {
                return Err(Diagnostic::at(name.span, format_args!("the label {} is built in", name.text)));
            }
            self.expect(Token::Assign, "`=`", "write `formula name = ...;` or `label \"name\" = ...;`")?;
            network.functions.push(Function { name, parameters: Vec::new(), result, body: self.expression()? });
        } else if matches!(word, "const" | "rate" | "prob") {
            self.eat_word("const");
            let ty = match (self.peek_at(1) == Token::Word).then(|| self.name()).transpose()? {
                None => Type::Int(None, None),
                Some(Name { text, span }) => match text.as_str() {
                    "int" => Type::Int(None, None),
                    "bool" => Type::Bool,
                    "double" | "rate" | "prob" => Type::Real,
                    _ => return Err(Diagnostic::at(span, "expected `int`, `double` or `bool`")),
                },
            };
            let (name, value) = (self.name()?, self.eat(Token::Assign).then(|| self.expression()).transpose()?);
            network.constants.push(Constant { name, ty, value });
        } else {
            return Ok(false);
        }
        self.semicolon().map(|()| true)
    }

    fn variable(&mut self) -> Result<Variable> {
        let (name, hint) = (self.name()?, "write `x : [0..5] init 1;` or `b : bool;`");
        self.expect(Token::Colon, "`:`", hint)?;
        let ty = match () {
            _ if self.word() == "clock" => return Err(timed(self.span())),
            _ if self.eat_word("bool") => Type::Bool,
            _ if self.eat_word("int") => Type::Int(None, None),
            _ => {
                self.expect(Token::OpenBracket, "a type", hint)?;
                let low = self.expression()?;
                self.expect(Token::UpTo, "`..`", hint)?;
                let high = self.expression()?;
                self.expect(Token::CloseBracket, "`]`", hint).map(|()| Type::Int(Some(low), Some(high)))?
            }
        };
        let initial = self.eat_word("init").then(|| self.expression()).transpose()?;
        self.semicolon().map(|()| Variable { name, ty, initial, transient: None })
    }

    fn module(&mut self) -> Result<Written> {
        let name = self.name()?;
        if self.eat(Token::Assign) {
            return self.renaming(name).map(Written::Renamed);
        }
        let (mut variables, mut commands) = (Vec::new(), Vec::new());
        loop {
            match (self.peek(), self.word()) {
                (Token::OpenBracket, _) => commands.push(self.command()?),
                (_, "invariant") => return Err(timed(self.span())),
                (Token::Word, word) if !matches!(word, "endmodule" | "module") => variables.push(self.variable()?),
                _ => return Ok(Written::Plain(Module { variables, automaton: Automaton { name, commands } })),
            }
        }
    }

    /// `[name]` or `[]`.
    fn action(&mut self) -> Result<Option<Name>> {
        self.bump();
        let action = (self.peek() == Token::Word).then(|| self.name()).transpose()?;
        self.expect(Token::CloseBracket, "`]`", "write `[]` or `[action]`").map(|()| action)
    }

    fn command(&mut self) -> Result<Command> {
        let (start, hint) = (self.span(), "write `[] guard -> 0.5 : (x'=1) + 0.5 : (x'=2);`");
        let (action, guard, mut branches) = (self.action()?, self.expression()?, Vec::new());
        self.expect(Token::Arrow, "`->`", hint)?;
        if self.peek_at(2) == Token::Prime || (self.word() == "true" && self.peek_at(1) == Token::Semicolon) {
            branches.push(Branch { weight: Expr::new(Kind::Int(1), self.span()), updates: self.updates()? });
        } else {
            while branches.is_empty() || self.eat(Token::Plus) {
                if self.peek() == Token::OpenBracket {
                    return Err(nondeterminism(self.span(), "an interval of probabilities"));
                }
                let weight = self.expression()?;
                self.expect(Token::Colon, "`:`", hint)?;
                branches.push(Branch { weight, updates: self.updates()? });
            }
        }
        let span = self.since(start);
        self.semicolon().map(|()| Command { action, guard, rate: None, branches, span })
    }

    fn updates(&mut self) -> Result<Vec<Update>> {
        let (mut updates, hint) = (Vec::new(), "write `(x'=1) & (y'=2)`, or `true` for no change");
        if self.eat_word("true") {
            return Ok(updates);
        }
        while updates.is_empty() || self.eat(Token::And) {
            self.expect(Token::OpenParen, "an update", hint)?;
            let Name { text, span } = self.name()?;
            self.expect(Token::Prime, "`'`", hint)?;
            self.expect(Token::Assign, "`=`", hint)?;
            updates.push(Update { target: Expr::new(Kind::Name(text), span), value: self.expression()?, level: 0 });
            self.expect(Token::CloseParen, "`)`", hint)?;
        }
        Ok(updates)
    }

    fn rewards(&mut self) -> Result<(Option<Name>, Reward)> {
        let name = (self.peek() == Token::Text).then(|| self.unquoted_name()).transpose()?;
        let (start, mut states, mut actions) = (self.span(), Vec::new(), Vec::new());
        while self.word() != "endrewards" && self.peek() != Token::End {
            let (action, guard) =
                ((self.peek() == Token::OpenBracket).then(|| self.action()).transpose()?, self.expression()?);
            self.expect(Token::Colon, "`:`", "write `guard : value;` or `[action] guard : value;`")?;
            let (value, span) = (self.expression()?, self.since(guard.span));
            let gain = Expr::apply(Operator::If, [guard, value, Expr::new(Kind::Real(0.0), span)], span);
            match action {
                Some(action) => actions.push((action.map(|action| action.text), gain)),
                None => states.push(gain),
            }
            self.semicolon()?;
        }
        let state = (!states.is_empty()).then(|| Expr::apply(Operator::Add, states, self.since(start)));
        Ok((name, Reward { state, actions, ..Reward::default() }))
    }
}

/// Writes out the renamed modules, and puts them all together.
fn assemble(mut network: Network, written: &[Written], system: Option<System>) -> Result<Network> {
    let plain = written.iter().filter_map(|each| if let Written::Plain(module) = each { Some(module) } else { None });
    let globals = network.constants.iter().map(|it| &it.name).chain(network.variables.iter().map(|it| &it.name));
    let renamable = globals.chain(written.iter().flat_map(Written::names)).map(|name| name.text.as_str()).collect();
    let mut renamer = Renamer::new(plain, &network.functions, renamable);
    let module = |each: &Written| match each {
        Written::Plain(module) => Ok(module.clone()),
        Written::Renamed(renaming) => renamer.module(renaming),
    };
    let modules = written.iter().map(module).collect::<Result<Vec<_>>>()?;
    let formulas = renamer.formulas;
    network.functions.extend(formulas);
    distinct(modules.iter().map(|module| &module.automaton.name))?;
    let locals = modules.iter().flat_map(|module| &module.variables).map(|it| it.name.text.as_str()).collect();
    modules.iter().try_for_each(|module| module.check_updates(&locals))?;
    for Module { variables, automaton } in modules {
        network.variables.extend(variables);
        network.automata.push(automaton);
    }
    for Variable { name, ty, initial, .. } in network.variables.iter_mut().filter(|_| network.initial.is_none()) {
        initial.get_or_insert_with(|| match ty {
            Type::Int(Some(low), _) => low.clone(),
            Type::Bool => Expr::new(Kind::Bool(false), name.span),
            _ => Expr::new(Kind::Int(0), name.span),
        });
    }
    let rewarded = network.rewards.iter().flat_map(|(_, reward)| &reward.actions);
    network.syncs = System::syncs(system, &network.automata)?;
    let commands = network.automata.iter().flat_map(|automaton| &automaton.commands);
    let written = commands.filter_map(|command| Some(command.action.as_ref()?.text.as_str()));
    let actions: HashSet<_> = written.chain(network.syncs.iter().filter_map(|sync| sync.action.as_deref())).collect();
    let unknown =
        rewarded.filter_map(|(action, gain)| Some((action.as_deref()?, gain))).find(|it| !actions.contains(it.0));
    if let Some((action, gain)) = unknown {
        return Err(
            Diagnostic::at(gain.span, format_args!("no command has the action `{action}`")).suggest(action, actions)
        );
    }
    Ok(network)
}
