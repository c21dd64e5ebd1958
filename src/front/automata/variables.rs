//! The variables, and the one state that they start in.

use super::form::{self, Network, Variable};
use super::operators::compare;
use super::values::{self, convert, evaluated, is_literal, is_zero};
use super::{Elaborator, View};
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::chain::Update;
use crate::ir::{Comparison, Expr, Kind, Type};

/// A place or a value as its scalars, in order.
pub fn scalars(value: Expr) -> Vec<Expr> {
    match value.ty {
        Type::Array(..) => values::items(&value).flat_map(scalars).collect(),
        _ => vec![value],
    }
}

fn several_states(span: Span, name: &str) -> Box<Diagnostic> {
    Diagnostic::at(span, format_args!("there may be several initial states, since `{name}` is not given one value"))
        .note("they have no probabilities, and the answer may differ between them")
        .hint("give each variable an initial value, or draw one in a first step")
}

impl<'a> Elaborator<'a> {
    /// Declares the variables of the state, and gives the code that sets them.
    pub fn state(&mut self, network: &'a Network) -> Result<Vec<Expr>> {
        let variables: Vec<_> = network.variables.iter().filter(|variable| variable.transient.is_none()).collect();
        for &variable in &variables {
            let (ty, initial) = self.declaration(variable)?;
            let var = self.add_variable(&variable.name.text, ty);
            self.places.insert(&variable.name.text, var);
            self.initial.push(initial);
        }
        self.chain.state = variables.len();
        network.initial.iter().try_for_each(|condition| self.viewing(View::Start, |this| this.pin(condition)))?;
        let mut start = Vec::new();
        for (var, Variable { name, .. }) in variables.into_iter().enumerate() {
            let span = network.initial.as_ref().map_or(name.span, |condition| condition.span);
            let value = self.initial[var].clone().ok_or_else(|| several_states(span, &name.text))?;
            start.extend((!is_zero(&value)).then(|| Expr::assign(self.field(var, name.span), value, name.span)));
        }
        Ok(start)
    }

    /// A variable's type, and its initial value if it has but one.
    fn declaration(&mut self, Variable { name, ty, initial, .. }: &'a Variable) -> Result<(Type, Option<Expr>)> {
        let initial = initial.as_ref().map(|value| self.constant(value)).transpose()?;
        let initial = initial.map(|value| self.confined(value, ty)).transpose()?;
        let ty = self.ty(ty, initial.as_ref().map_or(&Type::Int, |value| &value.ty), name.span)?;
        self.grow(ty.words(), name.span)?;
        let initial = match (initial, &ty) {
            (None, Type::Range(only, high)) if only == high => Some(Expr::int(*only, name.span)),
            (Some(Expr { kind: Kind::Int(value), ty: Type::Int, span }), Type::Range(low, high))
                if !(low..=high).contains(&&value) =>
            {
                let message = format!("`{}` starts at {value}, which is outside its range [{low}..{high}]", name.text);
                return Err(Diagnostic::at(span, message));
            }
            (initial, _) => initial.map(|value| evaluated(convert(value, &ty)?)).transpose()?,
        };
        Ok((ty, initial))
    }

    /// Gives initial values to the variables that the condition leaves no choice for.
    fn pin(&mut self, condition: &'a form::Expr) -> Result<()> {
        let mut ranges: Vec<_> = (0..self.chain.state).map(|var| self.field(var, condition.span).range()).collect();
        loop {
            let none = || Diagnostic::at(condition.span, "there is no initial state, since this holds in none");
            let (tests, mut has_progressed) = (self.conjuncts(condition)?.ok_or_else(none)?, false);
            for (subject, least, most) in tests.iter().filter_map(Expr::range_test) {
                let Some((var, Some((low, high)))) = subject.variable().map(|var| (var, &mut ranges[var])) else {
                    continue;
                };
                (*low, *high) = (least.max(*low), most.min(*high));
                if low > high {
                    return Err(none());
                } else if low == high {
                    let ty = values::widened(&subject.ty);
                    (self.initial[var], has_progressed) = (Some(Expr::new(Kind::Int(*low), ty, subject.span)), true);
                }
            }
            if !has_progressed {
                // What is left of a condition on known values is a fault.
                return tests
                    .into_iter()
                    .filter(|test| test.variable_part().is_none())
                    .try_for_each(|test| evaluated(test).map(drop));
            }
        }
    }

    pub fn variable(&mut self, variable: &'a Variable, span: Span) -> Result<Expr> {
        let name = variable.name.text.as_str();
        match (self.view, self.places.get(name).copied()) {
            (View::Constant, _) => {
                Err(Diagnostic::at(span, format_args!("`{name}` is a variable, and only constants may be read here")))
            }
            (View::Start, None) => self.define(name, span, |this| this.transient_value(variable)),
            (View::Start, Some(var)) if let Some(value) = &self.initial[var] => Ok(value.clone()),
            (_, Some(var)) => Ok(self.field(var, span)),
            (_, None) => {
                let (ty, initial) = self.declaration(variable)?;
                let initial =
                    initial.ok_or_else(|| Diagnostic::at(span, format_args!("`{name}` has no initial value")))?;
                let var = self.add_variable(name, ty);
                self.places.insert(name, var);
                let resets = scalars(self.field(var, span)).into_iter().zip(scalars(initial));
                self.chain.resets.extend(resets.map(|(target, value)| Update { target, value }));
                Ok(self.field(var, span))
            }
        }
    }

    /// What a transient variable is in a state.
    pub fn transient_value(&mut self, variable: &'a Variable) -> Result<Expr> {
        let value = self.expr(variable.transient.as_ref().expect("the variable is transient"))?;
        self.declared(value, &variable.ty)
    }

    pub fn is_initial(&mut self, span: Span) -> Result<Expr> {
        if self.view != View::State {
            return Err(Diagnostic::at(span, "only a property can ask whether a state is the initial one"));
        }
        let starts = self.initial.iter().enumerate().filter_map(|(var, value)| Some((var, value.clone()?)));
        let pairs = starts.flat_map(|(var, value)| scalars(self.field(var, span)).into_iter().zip(scalars(value)));
        let mut tests: Vec<_> =
            pairs.map(|(now, first)| compare(Comparison::Equal, now, first, span)).collect::<Result<_>>()?;
        self.grow(tests.len(), span)?;
        tests.retain(|test| !is_literal(test));
        self.connected(false, tests, span)
    }
}
