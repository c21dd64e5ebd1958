//! What can be known of expressions before they run: how they move in time, and whether they can tie.

use std::collections::{HashMap, HashSet};

use crate::ir::{Binary, Comparison, EntityId, Expr, Kind, Law, LocalId, Model, Type, Unary, VarId};

/// How a real value moves between events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Motion {
    /// It stays, or jumps when a condition on flowing values changes.
    #[default]
    Flat,
    Line,
    Curve,
}

#[derive(Default)]
pub struct Analysis {
    variables: HashMap<(EntityId, VarId), Motion>,
    locals: HashMap<LocalId, Motion>,
    /// For each series, whether its rows are joined by lines.
    sloped: Vec<bool>,
    /// The locals that change after they are bound.
    pub assigned: HashSet<LocalId>,
}

impl Analysis {
    pub fn new<'a>(model: &Model, code: impl Iterator<Item = &'a Expr>) -> Self {
        let mut this = Self { sloped: model.series.iter().map(|series| series.linear).collect(), ..Self::default() };
        let flows = || {
            model.entities.iter().enumerate().flat_map(|(id, entity)| entity.flows.iter().map(move |flow| (id, flow)))
        };
        this.variables = flows().map(|(entity, flow)| ((entity, flow.var), Motion::Line)).collect();
        for (entity, flow) in flows() {
            if this.reads_flowing(&flow.derivative) {
                this.variables.insert((entity, flow.var), Motion::Curve);
            }
        }
        let mut bindings = Vec::new();
        for expr in code {
            expr.walk(&mut |expr| match &expr.kind {
                Kind::Let(local, value) => bindings.push((*local, &**value)),
                Kind::Assign(target, value) => {
                    if let Kind::Local(local) = target.place().kind {
                        this.assigned.insert(local);
                        bindings.extend(matches!(target.kind, Kind::Local(_)).then_some((local, &**value)));
                    }
                }
                _ => {}
            });
        }
        // A local moves as the liveliest value that it is ever given.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(local, value) in &bindings {
                let motion = this.motion(value);
                if motion > this.local(local) {
                    this.locals.insert(local, motion);
                    changed = true;
                }
            }
        }
        this
    }

    pub fn variable(&self, entity: EntityId, var: VarId) -> Motion {
        self.variables.get(&(entity, var)).copied().unwrap_or_default()
    }

    pub fn local(&self, local: LocalId) -> Motion {
        self.locals.get(&local).copied().unwrap_or_default()
    }

    pub fn motion(&self, expr: &Expr) -> Motion {
        if expr.ty != Type::Real {
            return Motion::Flat;
        }
        let bent = |motion: Motion| if motion == Motion::Flat { motion } else { Motion::Curve };
        match &expr.kind {
            Kind::Time => Motion::Line,
            Kind::Field(_, entity, var) => self.variable(*entity, *var),
            Kind::Local(local) => self.local(*local),
            Kind::Unary(Unary::Negate | Unary::Abs, operand) | Kind::Aggregate(_, _, operand) => self.motion(operand),
            Kind::Series(series, time) if self.sloped[*series] => self.motion(time),
            Kind::Unary(_, operand) => bent(self.motion(operand)),
            Kind::Binary(operator, left, right) => match (operator, self.motion(left), self.motion(right)) {
                (Binary::Quotient, ..) => Motion::Flat,
                (Binary::Multiply, Motion::Flat, other) | (Binary::Multiply | Binary::Divide, other, Motion::Flat) => {
                    other
                }
                (Binary::Multiply | Binary::Divide | Binary::Power, left, right) => bent(left.max(right)),
                (_, left, right) => left.max(right),
            },
            Kind::If(_, then, otherwise) => self.motion(then).max(self.motion(otherwise)),
            Kind::Block(statements) => statements.last().map_or(Motion::Flat, |last| self.motion(last)),
            Kind::Choose { arms, otherwise, .. } => arms
                .iter()
                .map(|(_, body)| body)
                .chain(otherwise.as_deref())
                .map(|body| self.motion(body))
                .max()
                .unwrap_or_default(),
            _ => Motion::Flat,
        }
    }

    /// Whether the expression can change between events.
    pub fn reads_flowing(&self, expr: &Expr) -> bool {
        expr.contains(|part| matches!(part.kind, Kind::Time | Kind::Field(..)) && self.motion(part) != Motion::Flat)
    }

    /// Whether following the expression through time takes series.
    pub fn needs_curves(&self, expr: &Expr) -> bool {
        expr.contains(|part| match &part.kind {
            Kind::Binary(Binary::Quotient, _, divisor) | Kind::Binary(Binary::Remainder, _, divisor) => {
                self.motion(divisor) != Motion::Flat
            }
            Kind::Binary(Binary::Add | Binary::Subtract, ..) | Kind::If(..) | Kind::Block(_) => false,
            _ => self.motion(part) == Motion::Curve,
        })
    }

    /// Whether the expression is a weighted sum of flowing variables, whose series then drops no terms.
    pub fn is_linear(&self, expr: &Expr) -> bool {
        let flows = |operand: &Expr| self.motion(operand) != Motion::Flat;
        !expr.contains(|part| match &part.kind {
            Kind::Binary(Binary::Multiply, left, right) => flows(left) && flows(right),
            Kind::Binary(Binary::Divide, _, divisor) => flows(divisor),
            Kind::Binary(Binary::Add | Binary::Subtract, ..) | Kind::Unary(Unary::Negate, _) => false,
            Kind::Binary(..) | Kind::Unary(..) | Kind::Aggregate(..) => flows(part),
            _ => false,
        })
    }

    pub fn has_flowing_equation(&self, expr: &Expr) -> bool {
        expr.contains(|part| match &part.kind {
            Kind::Compare(Comparison::Equal | Comparison::NotEqual, left, right) => {
                self.motion(left).max(self.motion(right)) != Motion::Flat
            }
            _ => false,
        })
    }

    /// Whether the expression can jump or kink between events.
    pub fn has_switch(&self, expr: &Expr) -> bool {
        expr.contains(|part| {
            let switches = matches!(
                part.kind,
                Kind::Compare(..)
                    | Kind::Series(..)
                    | Kind::Unary(Unary::Abs | Unary::Floor | Unary::Ceil | Unary::Round, _)
                    | Kind::Binary(Binary::Min | Binary::Max | Binary::Remainder | Binary::Quotient, ..)
                    | Kind::Aggregate(crate::ir::Fold::Min | crate::ir::Fold::Max, ..)
            );
            switches && part.children().into_iter().any(|operand| self.motion(operand) != Motion::Flat)
        })
    }
}

/// Whether a delay surely has a continuous distribution, so that it ties with nothing.
pub fn is_continuous(delay: &Expr) -> bool {
    let constant = |expr: &Expr| match expr.kind {
        Kind::Real(value) => Some(value),
        Kind::Setting(bits) => Some(f64::from_bits(bits)),
        _ => None,
    };
    match &delay.kind {
        Kind::Draw(Law::ExponentialMean | Law::ExponentialRate | Law::Gamma | Law::Weibull | Law::Beta, _) => true,
        Kind::Draw(Law::Normal | Law::Lognormal, arguments) => {
            constant(&arguments[1]).is_some_and(|spread| spread > 0.0)
        }
        Kind::Draw(Law::Uniform | Law::Triangular, arguments) => {
            constant(&arguments[0]).zip(arguments.last().and_then(constant)).is_some_and(|(low, high)| low < high)
        }
        Kind::Binary(Binary::Add, left, right) => is_continuous(left) || is_continuous(right),
        _ => false,
    }
}
