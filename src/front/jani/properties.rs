//! The properties of a file.

use super::expressions::{comparison, refusal};
use super::json::{Json, Value};
use super::scope::Scope;
use crate::diag::{Diagnostic, Result};
use crate::front::automata::form::{Bound, End, Expr, Horizon, Kind, Path, Query, Reward, Rewarded, Scale, Time};
use crate::ir::Comparison;

/// Each level of `W` doubles a formula.
const MAX_PATH_NESTING: usize = 12;
const TEMPORAL: [&str; 5] = ["U", "W", "R", "F", "G"];

/// The operands of a Boolean connective.
fn connected(json: &Json) -> impl Iterator<Item = &Json> {
    let keys = ["exp", "left", "right"].into_iter().filter(|_| ["¬", "∧", "∨", "⇒"].contains(&json.operator()));
    keys.filter_map(|key| json.get(key))
}

fn is_temporal(json: &Json) -> bool {
    TEMPORAL.contains(&json.operator()) || connected(json).any(is_temporal)
}

/// In a Markov chain the least and the greatest probability are the same.
fn is_probability(json: &Json) -> bool {
    matches!(json.operator(), "Pmin" | "Pmax")
}

pub struct Properties<'a> {
    pub scope: &'a Scope<'a>,
    pub time: Time,
}

impl Properties<'_> {
    pub fn query(&self, json: &Json) -> Result<Query> {
        match json.operator() {
            "filter" => self.query(filtered(json)?),
            "Pmin" | "Pmax" => Ok(Query::Probability(None, self.path(json.need("exp")?, 0)?)),
            "Emin" | "Emax" => self.expectation(json),
            operator if let Some(relation) = comparison(operator) => self.requirement(json, relation),
            "Smin" | "Smax" | "∀" | "∃" => Err(refusal(json)),
            _ => Err(unanswerable(json)),
        }
    }

    fn requirement(&self, json: &Json, relation: Comparison) -> Result<Query> {
        let (left, right) = (json.need("left")?, json.need("right")?);
        let (probability, threshold, relation) = if is_probability(left) {
            (left, right, relation)
        } else if is_probability(right) {
            (right, left, relation.mirrored())
        } else {
            let steady = [left, right].into_iter().find(|side| matches!(side.operator(), "Smin" | "Smax"));
            return Err(steady.map_or_else(|| unanswerable(json), refusal));
        };
        let relation = match (relation, &threshold.value) {
            (Comparison::Equal, Value::Int(0) | Value::Real(0.0)) => Comparison::LessEqual,
            (Comparison::Equal, Value::Int(1) | Value::Real(1.0)) => Comparison::GreaterEqual,
            _ => relation,
        };
        let threshold = (relation, self.scope.expression(threshold)?);
        Ok(Query::Probability(Some(threshold), self.path(probability.need("exp")?, 0)?))
    }

    fn expectation(&self, json: &Json) -> Result<Query> {
        json.only("an expected value", &["op", "exp", "accumulate", "reach", "step-instant", "time-instant"])?;
        let accumulates = !json.list("accumulate")?.is_empty();
        let horizon = match (json.get("reach"), json.get("step-instant"), json.get("time-instant")) {
            (None, Some(steps), None) if self.time == Time::Continuous => {
                return Err(steps.error("a `step-instant` is not supported in a CTMC"));
            }
            (None, Some(instant), None) | (None, None, Some(instant)) => {
                let instant = self.scope.value_for(instant, self.time == Time::Discrete)?;
                if accumulates { Horizon::Time(instant) } else { Horizon::Instant(instant) }
            }
            (_, None, None) if !accumulates => {
                return Err(json.error("an expected value without an instant needs `accumulate`"));
            }
            (Some(goal), None, None) => Horizon::Reaching(self.scope.expression(goal)?),
            (None, None, None) => Horizon::Total,
            _ => return Err(json.error("an expected value may have one of `reach`, `step-instant` and `time-instant`")),
        };
        let reward = match horizon {
            Horizon::Instant(_) => {
                Reward { state: Some(self.scope.expression(json.need("exp")?)?), ..Reward::default() }
            }
            _ => self.reward(json)?,
        };
        Ok(Query::Expectation(Rewarded::Given(Box::new(reward)), horizon))
    }

    fn reward(&self, json: &Json) -> Result<Reward> {
        let (value, mut reward) = (self.scope.expression(json.need("exp")?)?, Reward::default());
        for occasion in json.some("accumulate")? {
            match (occasion.text()?, self.time) {
                ("steps", _) => reward.transition = Some(value.clone()),
                ("exit", _) => reward.exit = Some(value.clone()),
                ("time", Time::Continuous) => reward.state = Some(value.clone()),
                // In JANI no time passes in a DTMC.
                ("time", Time::Discrete) => reward.state = Some(Expr::new(Kind::Int(0), occasion.span)),
                _ => return Err(occasion.error("expected `steps`, `time` or `exit`")),
            }
        }
        Ok(reward)
    }

    fn path(&self, json: &Json, depth: usize) -> Result<Path> {
        if !is_temporal(json) {
            return self.scope.expression(json).map(Path::State);
        }
        if depth == MAX_PATH_NESTING {
            return Err(json.error(format_args!("a path formula may be nested at most {MAX_PATH_NESTING} deep")));
        }
        let (part, span) = (|key| self.path(json.need(key)?, depth + 1), json.span);
        let always = json.get("left").is_some_and(|left| left.value == Value::Bool(true));
        Ok(match json.operator() {
            "¬" => part("exp")?.negated(),
            "∧" => part("left")?.and(part("right")?),
            "∨" => part("left")?.or(part("right")?),
            "⇒" => part("left")?.negated().or(part("right")?),
            "F" => Path::until(None, self.bounds(json)?, part("exp")?, span),
            "G" => Path::release(None, self.bounds(json)?, part("exp")?, span),
            "U" if always => Path::until(None, self.bounds(json)?, part("right")?, span),
            "U" => Path::until(Some(part("left")?), self.bounds(json)?, part("right")?, span),
            "R" => Path::release(Some(part("left")?), self.bounds(json)?, part("right")?, span),
            _ => Path::weak_until(part("left")?, self.bounds(json)?, part("right")?, span),
        })
    }

    fn bounds(&self, json: &Json) -> Result<Vec<Bound>> {
        json.only("a path formula", &["op", "exp", "left", "right", "step-bounds", "time-bounds", "reward-bounds"])?;
        let mut bounds = Vec::new();
        for (key, on) in [("step-bounds", Scale::Steps), ("time-bounds", Scale::Time)] {
            bounds.extend(json.get(key).map(|interval| self.bound(interval, on)).transpose()?);
        }
        for limit in json.list("reward-bounds")? {
            let reward = self.reward(limit.only("a reward bound", &["exp", "accumulate", "bounds"])?)?;
            bounds.push(self.bound(limit.need("bounds")?, Scale::Reward(Box::new(reward)))?);
        }
        Ok(bounds)
    }

    fn bound(&self, interval: &Json, on: Scale) -> Result<Bound> {
        interval.only("an interval", &["lower", "lower-exclusive", "upper", "upper-exclusive"])?;
        let end = |key| {
            let exclusive = interval.flag(&format!("{key}-exclusive"))?;
            let value = interval.get(key).map(|value| self.scope.value_for(value, matches!(on, Scale::Steps)));
            value.map(|value| value.map(|value| End { value, exclusive })).transpose()
        };
        Ok(Bound { lower: end("lower")?, upper: end("upper")?, on })
    }
}

/// What a filter asks for in the one initial state.
fn filtered(filter: &Json) -> Result<&Json> {
    let (function, states) = (filter.need("fun")?, filter.need("states")?);
    if states.operator() != "initial" {
        return Err(states
            .error("a filter over other states than the initial one is not supported")
            .note("every trace starts in the initial state"));
    }
    match function.text()? {
        "values" | "min" | "max" | "sum" | "avg" | "∀" | "∃" => filter.need("values"),
        other => Err(function.error(format_args!("the filter `{other}` is not supported"))),
    }
}

fn unanswerable(json: &Json) -> Box<Diagnostic> {
    json.error("this form of property is not supported")
        .hint("ask for one probability, one expected value, or a comparison of one probability with a constant")
}
