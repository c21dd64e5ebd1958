//! Finds what each piece of code adds to a mean when it runs, as far as constants say.
//!
//! A penalty that no trace has paid may still carry most of the mean.

use std::collections::HashMap;

use super::evaluate_constant;
use super::slim::{constant, size};
use crate::ir::chain::Horizon;
use crate::ir::{
    Binary, Cause, EntityId, Expr, Goal, Kind, Law, Model, Property, Summary, Trigger, Type, Unary, VarId,
};
use crate::semantics::plan::Branch;

/// Each takes a bit that a slim chance could have.
const MOST_STAKES: usize = 8;

/// The value of a test that a constant has switched on or off.
fn certainty(test: &Expr) -> Option<bool> {
    let chance = match &test.kind {
        Kind::Unary(Unary::Not, inner) => return certainty(inner).map(|holds| !holds),
        Kind::Draw(Law::Bernoulli, chance) => constant(&chance[0]).or(size(&chance[0]).filter(|&size| size == 0.0))?,
        _ if test.variable_part().is_none() => evaluate_constant(test).ok()?[0] as f64,
        _ => return None,
    };
    (chance == 0.0 || chance == 1.0).then_some(chance == 1.0)
}

fn amount<'a>(assignment: &'a Expr, value: &'a Expr) -> &'a Expr {
    assignment.as_addition().map_or(value, |(_, amount)| amount)
}

/// A function's statement has the same place wherever it is called, so a constant amount tells the calls apart.
pub fn assignment_site(assignment: &Expr, value: &Expr) -> Branch {
    (assignment.span, constant(amount(assignment, value)).map(|amount| amount.to_bits() as usize))
}

struct Finder<'a> {
    model: &'a Model,
    horizon: f64,
    /// The variables that the measure reads, each with its factor.
    read: HashMap<(EntityId, VarId), f64>,
    first_values: HashMap<(EntityId, VarId), f64>,
    found: Vec<(Branch, f64)>,
}

/// For each variable: the size of the greatest constant above 1 that it starts with.
fn first_values(model: &Model) -> HashMap<(EntityId, VarId), f64> {
    let mut sizes = HashMap::new();
    let mut add = |variable, value: &Expr| {
        let size = sizes.entry(variable).or_insert(1.0_f64);
        *size = size.max(constant(value).map_or(0.0, f64::abs));
    };
    for code in model.start.iter().chain(model.entities.iter().flat_map(|entity| &entity.initialise)) {
        code.walk(&mut |part| {
            if let Kind::Assign(target, value) = &part.kind {
                target.field().into_iter().for_each(|variable| add(variable, value));
            }
        });
    }
    for code in model.code() {
        code.walk(&mut |part| {
            if let Kind::Spawn { entity, arguments, .. } = &part.kind {
                arguments.iter().enumerate().for_each(|(var, value)| add((*entity, var), value));
            }
        });
    }
    sizes
}

impl Finder<'_> {
    /// Takes a value that counts `factor` times, if the code at `site` runs. Whatever varies counts as 1.
    fn value(&mut self, value: &Expr, factor: f64, site: Option<Branch>) {
        match &value.kind {
            _ if let Some(size) = constant(value) => self.found.extend(site.map(|site| (site, factor * size.abs()))),
            Kind::Binary(Binary::Multiply, first, second) => {
                for (part, other) in [(first, second), (second, first)] {
                    self.value(part, factor * constant(other).map_or(1.0, f64::abs), site);
                }
            }
            Kind::Binary(Binary::Divide, part, divisor) => {
                self.value(part, factor / constant(divisor).map_or(1.0, f64::abs), site);
            }
            Kind::Binary(Binary::Add | Binary::Subtract, first, second) => {
                [first, second].into_iter().for_each(|part| self.value(part, factor, site));
            }
            Kind::Binary(Binary::Max, first, second)
                if let Some(at) = [first, second].iter().position(|it| constant(it).is_some()) =>
            {
                self.value([second, first][at], factor, Some((value.span, Some(at))));
            }
            Kind::Index(table, _) if let (Kind::Table(words), true) = (&table.kind, value.ty.is_number()) => {
                let size = |&word: &u64| if value.ty == Type::Real { f64::from_bits(word) } else { word as i64 as f64 };
                let entries = words.iter().map(size).enumerate();
                self.found.extend(entries.map(|(at, size)| ((value.span, Some(at)), factor * size.abs())));
            }
            Kind::Draw(Law::Lognormal, arguments) => {
                self.found.extend(site.map(|site| (site, factor * constant(&arguments[0]).map_or(1.0, f64::exp))));
            }
            Kind::Draw(
                Law::Uniform | Law::UniformInt | Law::Normal | Law::ExponentialMean | Law::Triangular,
                arguments,
            ) => {
                arguments.iter().for_each(|argument| self.value(argument, factor, site));
            }
            Kind::Unary(Unary::ToReal | Unary::Negate | Unary::Abs, part)
            | Kind::Narrow(part)
            | Kind::Index(part, _)
            | Kind::Aggregate(_, _, part) => self.value(part, factor, site),
            Kind::Block(statements) if let Some(last) = statements.last() => self.value(last, factor, site),
            Kind::If(_, then, otherwise) if value.ty.is_number() => {
                for (outcome, branch) in [otherwise, then].into_iter().enumerate() {
                    self.value(branch, factor, Some((value.span, Some(outcome))));
                }
            }
            Kind::Field(_, entity, var) if site.is_none() => *self.read.entry((*entity, *var)).or_default() += factor,
            Kind::Field(_, entity, var) => {
                self.found
                    .extend(site.map(|site| (site, factor * self.first_values.get(&(*entity, *var)).unwrap_or(&1.0))));
            }
            _ => self.found.extend(site.map(|site| (site, factor))),
        }
    }

    /// Takes the code that changes the variables which were read, or records under this name.
    fn changes(&mut self, record: Option<usize>) {
        let (model, read) = (self.model, std::mem::take(&mut self.read));
        let can_fire = |trigger: &&Trigger| match &trigger.cause {
            Cause::Rate(rate) => size(rate).is_none_or(|rate| rate * self.horizon > 0.0),
            Cause::After(delay) | Cause::Every(delay) => constant(delay).is_none_or(|delay| delay <= self.horizon),
            _ => true,
        };
        let triggers = model.entities.iter().flat_map(|entity| &entity.triggers).filter(can_fire);
        let enters = model.entities.iter().flat_map(|entity| &entity.modes).flat_map(|mode| &mode.enter);
        let mut pending: Vec<_> = triggers.map(|trigger| &trigger.body).chain(enters).chain(&model.start).collect();
        while let Some(code) = pending.pop() {
            match &code.kind {
                Kind::If(test, then, otherwise) if let Some(holds) = certainty(test) => {
                    pending.push(if holds { then } else { otherwise });
                }
                Kind::Assign(target, value) if let Some(&factor) = target.field().and_then(|it| read.get(&it)) => {
                    self.value(amount(code, value), factor, Some(assignment_site(code, value)));
                }
                Kind::Record(name, value) if record == Some(*name) => self.value(value, 1.0, Some((code.span, None))),
                _ => pending.extend(code.children()),
            }
        }
        for (id, entity) in model.entities.iter().enumerate() {
            for (flow, factor) in entity.flows.iter().filter_map(|flow| Some((flow, read.get(&(id, flow.var))?))) {
                self.value(&flow.derivative, factor * self.horizon, None);
            }
        }
    }
}

/// For a mean: the pieces of code with what each adds to it, the greatest first.
pub fn stakes(model: &Model, property: &Property) -> Vec<(Branch, f64)> {
    if !property.is_mean() {
        return Vec::new();
    }
    let horizon = Some(property.horizon()).filter(|horizon| horizon.is_finite()).unwrap_or(1.0);
    let mut finder =
        Finder { model, horizon, read: HashMap::new(), first_values: first_values(model), found: Vec::new() };
    match (&property.goal, &model.chain) {
        (Goal::Measure(_, measure), _) => {
            let factor = if measure.summary == Summary::Integral { measure.to - measure.from } else { 1.0 };
            property.atoms.iter().for_each(|atom| finder.value(&atom.condition, factor, None));
            finder.changes(if let Summary::Each(name) = measure.summary { Some(name) } else { None });
        }
        (Goal::Expectation(goal), Some(chain)) => {
            let earning = &chain.earnings[goal.earning];
            let duration = if matches!(goal.horizon, Horizon::Instant(_)) { 1.0 } else { horizon };
            earning.per_time.iter().for_each(|gain| finder.value(gain, duration, None));
            let moves = earning.by_action.values().chain(&earning.on_leaving).chain(&earning.on_arrival);
            moves.for_each(|gain| finder.value(gain, 1.0, None));
        }
        _ => {}
    }
    finder.found.retain(|(_, stake)| stake.is_normal());
    finder.found.sort_by(|a, b| b.1.total_cmp(&a.1));
    finder.found.truncate(MOST_STAKES);
    finder.found
}
