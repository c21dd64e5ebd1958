//! Rewards: their means, and bounds on them.

use std::collections::BTreeMap;

use super::commands::refuse_deadlock;
use super::form::{self, Bound, End, Network, Reward, Rewarded, Scale};
use super::operators::{arithmetic, compare};
use super::values::is_zero;
use super::{Elaborator, View};
use crate::diag::{Diagnostic, Number, Result, Span};
use crate::ir::chain::{Earning, Expectation, Horizon};
use crate::ir::{Binary, Comparison, Expr, Type};

/// A total this close to a bound, as a share of it, is on the bound: three times 0.1 is at most 0.3.
const ROUNDING: f64 = 1e-12;

impl<'a> Elaborator<'a> {
    /// With the condition that ends the sum, if there is one.
    pub fn expectation(
        &mut self,
        rewarded: &'a Rewarded,
        horizon: &'a form::Horizon,
        network: &'a Network,
    ) -> Result<(Expectation, Option<Expr>)> {
        let reward = self.reward(rewarded, network)?;
        let (horizon, target) = match horizon {
            form::Horizon::Instant(time) => (Horizon::Instant(self.instant(time)?), None),
            form::Horizon::Time(time) => (Horizon::Time(self.instant(time)?), None),
            form::Horizon::Total => (Horizon::Time(f64::INFINITY), None),
            form::Horizon::Reaching(target) => (Horizon::Reaching, Some(self.typed(target, &Type::Bool)?)),
        };
        let is_instant = matches!(horizon, Horizon::Instant(_));
        let key = (std::ptr::from_ref(reward), is_instant);
        if !self.earnings.contains_key(&key) {
            let mut earning = if is_instant {
                Earning { per_time: self.gain(reward.state.as_ref())?, ..Earning::default() }
            } else {
                self.earning(reward)?
            };
            // A deadlock is left at each step too.
            if let Some(exit) = earning.on_leaving.take_if(|_| !self.chain.continuous) {
                let state = earning.per_time.take().unwrap_or(Expr::real(0.0, exit.span));
                let span = exit.span;
                earning.per_time = Some(arithmetic(Binary::Add, state, exit, span)?);
            }
            let id = self.add_earning(earning);
            self.earnings.insert(key, id);
        }
        Ok((Expectation { earning: self.earnings[&key], horizon }, target))
    }

    fn reward(&mut self, rewarded: &'a Rewarded, network: &'a Network) -> Result<&'a Reward> {
        let names = || network.rewards.iter().filter_map(|(name, reward)| Some((name.as_ref()?.text.as_str(), reward)));
        match rewarded {
            Rewarded::Given(reward) => Ok(reward),
            Rewarded::Named(name) => names().find(|(own, _)| *own == name.text).map(|(_, it)| it).ok_or_else(|| {
                Diagnostic::at(name.span, format_args!("there are no rewards \"{}\"", name.text))
                    .suggest(&name.text, names().map(|(name, _)| name))
            }),
            Rewarded::Numbered(written) => {
                let (number, count) = (self.integer(written)?, network.rewards.len());
                let found = network.rewards.get((number as usize).wrapping_sub(1));
                let message = format!("there is no reward structure {number}, since the model has {count}");
                found.map(|(_, reward)| reward).ok_or_else(|| Diagnostic::at(written.span, message))
            }
        }
    }

    pub fn instant(&mut self, written: &'a form::Expr) -> Result<f64> {
        let (time, unit) = (self.real(written)?, if self.chain.continuous { "time" } else { "number of steps" });
        if (0.0..=1e300).contains(&time) && (self.chain.continuous || time.fract() == 0.0) {
            return Ok(time);
        }
        Err(Diagnostic::at(written.span, format_args!("{} is not a {unit}", Number(time))))
    }

    fn gain(&mut self, written: Option<&'a form::Expr>) -> Result<Option<Expr>> {
        Ok(written.map(|gain| self.typed(gain, &Type::Real)).transpose()?.filter(|gain| !is_zero(gain)))
    }

    fn earning(&mut self, reward: &'a Reward) -> Result<Earning> {
        let (mut terms, mut by_action) = (BTreeMap::<_, Vec<Expr>>::new(), BTreeMap::new());
        for (action, gain) in &reward.actions {
            terms.entry(action).or_default().push(self.typed(gain, &Type::Real)?);
        }
        for (action, terms) in terms {
            let span = terms[0].span;
            by_action.insert(action.clone(), self.joined(terms, span, |a, b| arithmetic(Binary::Add, a, b, span))?);
        }
        let on_arrival = self.viewing(View::Arrival, |this| this.gain(reward.transition.as_ref()))?;
        let (per_time, on_leaving) = (self.gain(reward.state.as_ref())?, self.gain(reward.exit.as_ref())?);
        refuse_deadlock(by_action.values().chain(&on_arrival).chain(&per_time).chain(&on_leaving))?;
        Ok(Earning { per_time, on_leaving, by_action, on_arrival, ..Earning::default() })
    }

    fn add_earning(&mut self, earning: Earning) -> usize {
        let total = self.add_variable("", Type::Real);
        self.chain.earnings.push(Earning { total, ..earning });
        self.chain.earnings.len() - 1
    }

    /// The conditions that a count of steps or a reward has reached the lower end, and has not passed the upper one.
    /// `waits` says whether any bound of the formula has a lower end.
    pub fn reward_bound(&mut self, bound: &'a Bound, waits: bool, span: Span) -> Result<[Option<Expr>; 2]> {
        let earning = match &bound.on {
            Scale::Reward(reward) => self.earning(reward)?,
            _ => Earning { on_leaving: Some(Expr::real(1.0, span)), ..Earning::default() },
        };
        if waits && earning.per_time.is_some() {
            return Err(Diagnostic::at(span, "a lower bound beside a reward that grows with time is not supported"));
        }
        let id = self.add_earning(Earning { is_bounded: true, ..earning });
        let mut test = |end: &'a Option<End>, comparisons: [Comparison; 2], outward: f64| {
            let Some(End { value, exclusive }) = end else { return Ok(None) };
            let (limit, total) = (self.real(value)?, self.field(self.chain.earnings[id].total, span));
            let slack = limit.abs() * ROUNDING * if *exclusive { -outward } else { outward };
            compare(comparisons[usize::from(*exclusive)], total, Expr::real(limit + slack, span), span).map(Some)
        };
        Ok([
            test(&bound.lower, [Comparison::GreaterEqual, Comparison::Greater], -1.0)?,
            test(&bound.upper, [Comparison::LessEqual, Comparison::Less], 1.0)?,
        ])
    }
}
