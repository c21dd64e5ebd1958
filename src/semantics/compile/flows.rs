//! Lowers flows: straight lines are kept in closed form here, and curves go to the series solver.

use super::Routine;
use super::analysis::Motion;
use super::caches::Client;
use super::emitter::{Emitter, ONE, ZERO, complaint};
use super::layout::line;
use super::wiring::{Job, Place};
use crate::diag::Span;
use crate::exec::{Binary, Builder, Operand, Unary};
use crate::ir::{EntityId, Flow, VarId};
use crate::semantics::curves::{Progress, variable};
use crate::semantics::operation::Op;
use crate::semantics::plan::{LAG, NOISE, Purpose, word};

/// After this many steps of one flow, its pace so far is taken as a forecast.
const STEPS_BEFORE_FORECAST: i64 = 1 << 20;
/// The most steps that the forecast may come to.
const MAX_STEPS: f64 = 1e8;
/// What a step of integration costs, in steps of a trace.
const STEP_WORK: i64 = 8;
/// The bit of a network's stage for a change in known entities. Any other stands for a change in all.
pub const DISTURBED: u64 = 2;

/// Whose curves are solved together.
#[derive(Clone, Copy)]
enum Group {
    Alone,
    All,
    /// Those on the stack, from this height on.
    Gathered(Operand),
}

impl<'a> Emitter<'a> {
    fn flows(&self, ty: EntityId, motion: Motion) -> impl Iterator<Item = &'a Flow> + use<'a> {
        let cx = self.cx;
        cx.model.entities[ty].flows.iter().filter(move |flow| cx.analysis.variable(ty, flow.var) == motion)
    }

    /// Makes a flowing variable start afresh from its value now.
    pub fn rebase(&mut self, owner: Operand, ty: EntityId, var: VarId) {
        let value = self.read_variable(owner, ty, var);
        // What is left of a value that ran down to zero is rounding error, which would outlast the slope that excuses
        // it.
        let size = self.size_of(value);
        let (noise, distance) = (self.mul(size, NOISE), self.abs(value.at));
        let spent = self.lt(distance, noise);
        let at = self.select(spent, 0.0, value.at);
        let offset = self.cx.layout.entities[ty].vars[var];
        let residue = if self.cx.analysis.variable(ty, var) == Motion::Line {
            let (slope, old, now) =
                (self.real_at(owner, offset + line::SLOPE), self.real_at(owner, offset + line::RESIDUE), self.now());
            let (speed, lag, resting) = (self.abs(slope), self.mul(now, LAG), self.eq(slope, 0.0));
            let drift = self.mul(speed, lag);
            (line::RESIDUE, self.select(resting, old, drift))
        } else {
            (variable::RESIDUE, size)
        };
        self.write_variable(owner, ty, var, at);
        self.store(owner, offset + residue.0, residue.1);
    }

    pub fn refresh_lines(&mut self) {
        let (ty, this) = self.this();
        for flow in self.flows(ty, Motion::Line) {
            let offset = self.cx.layout.entities[ty].vars[flow.var] + line::SLOPE;
            let (slope, old) = (self.value(&flow.derivative).at, self.real_at(this, offset));
            let differs = self.ne(slope, old);
            self.when(differs, |e| {
                let speed = e.abs(slope);
                let finite = e.lt(speed, f64::INFINITY);
                e.require(finite, complaint(flow.derivative.span, "this derivative is {}"), &[slope]);
                e.rebase(this, ty, flow.var);
                e.store(this, offset, slope);
                e.changed(Place::Var(ty, flow.var), Some(this));
            });
        }
    }

    /// Runs `body` on each curved variable of the group, with its address.
    fn for_curves(&mut self, types: &[EntityId], group: Group, span: Span, body: impl Fn(&mut Self, &Flow, Operand)) {
        let owner = self.this();
        let each = |e: &mut Self, ty: EntityId, entity: Operand| {
            let entity = e.become_entity(ty, entity);
            for flow in e.flows(ty, Motion::Curve) {
                let offset = e.cx.layout.entities[ty].vars[flow.var];
                let address = e.add(entity, offset);
                body(e, flow, address);
            }
        };
        match group {
            Group::Alone => each(self, owner.0, owner.1),
            Group::All => types.iter().for_each(|&ty| self.for_members(ty, span, |e, entity| each(e, ty, entity))),
            Group::Gathered(start) => {
                let end = self.host(Op::Height, &[]);
                self.count_metered(start, end, span, |e, index| {
                    let entity = e.host(Op::Item, &[index]);
                    for &ty in types {
                        let matches = if types.len() == 1 { ONE } else { e.is_of_type(entity, ty) };
                        e.when(matches, |e| each(e, ty, entity));
                    }
                });
            }
        }
        self.become_entity(owner.0, owner.1);
    }

    pub fn refresh_curves(&mut self, stage: usize, nodes: Operand) {
        let Job::Curves { types, joint, slot, network, .. } = &self.cx.wiring.stages[stage].1 else {
            unreachable!("the stage is one of curves")
        };
        let (span, slot, this) = (self.cx.flow_span(stage), self.slot(*slot), self.this().1);
        let action = Purpose::Wake.with(self.out.id(Routine::WakeFlows(stage))).into();
        let tell = |e: &mut Self, group| {
            e.for_curves(types, group, span, |e, flow, address| {
                let ((ty, entity), start, now) = (e.this(), e.real_at(address, variable::START), e.now());
                let is_new = e.eq(start, now);
                e.when(is_new, |e| e.changed(Place::Var(ty, flow.var), Some(entity)));
            });
        };
        let Some(network) = *network else {
            let group = if *joint { Group::All } else { Group::Alone };
            self.solve(types, group, span);
            let delay = self.host(Op::EndFlows, &[]);
            self.host(Op::StartTimer, &[slot, this, action, delay]);
            return tell(self, group);
        };
        let (due, now) = (self.cx.layout.plan.networks[network].due, self.now());
        let (start, next) = (self.host(Op::Height, &[]), self.real_at(due, 0));
        let (left, others, unsolved) = (self.sub(next, now), self.has_bits(nodes, !DISTURBED), self.le(next, now));
        let (whole, is_part) = (self.or(others, unsolved), self.variable(ZERO));
        self.repeat(|e, done| {
            let gathered = e.host(Op::Gather, &[network.into(), whole]);
            e.set(is_part, gathered);
            e.solve(types, Group::Gathered(start), span);
            e.jump_unless(gathered, done);
            let confined = e.host(Op::Confine, &[network.into(), start, left]);
            e.jump_if(confined, done);
        });
        // All take their steps together, so a part can only bring the next one forward.
        self.host(Op::EndFlows, &[]);
        let delay = self.real_at(word::EXTRA, 0);
        let expiry = self.add(now, delay);
        let (is_whole, sooner) = (self.not(is_part.into()), self.lt(expiry, next));
        let moves = self.or(is_whole, sooner);
        self.when(moves, |e| {
            e.store(due, 0, expiry);
            e.host(Op::StartTimer, &[slot, this, action, delay]);
        });
        tell(self, Group::Gathered(start));
        self.host(Op::Truncate, &[start]);
    }

    /// Leaves the group's solution on the tape.
    fn solve(&mut self, types: &[EntityId], group: Group, span: Span) {
        self.spend(STEP_WORK.into(), span);
        self.host(Op::BeginFlows, &[]);
        self.for_curves(types, group, span, |e, _, address| _ = e.host(Op::Enlist, &[address]));
        self.client = Client::Flow;
        self.repeat(|e, solved| {
            e.update(word::PASS, 0, Binary::Add, ONE);
            e.for_curves(types, group, span, |e, flow, _| {
                e.open_horizon(false);
                let derivative = e.value_onward(&flow.derivative);
                e.checked(derivative, flow.derivative.span);
                let ([node, scale, value], lasts) = (e.view_of(derivative), e.close_horizon());
                e.host(Op::Integrate, &[node, scale, value, lasts]);
            });
            let progress = e.host(Op::EndPass, &[]);
            let [done, chatters, unbounded, stiff] =
                [Progress::Solved, Progress::Chatters, Progress::Unbounded, Progress::Stiff]
                    .map(|state| e.eq(progress, state as i64));
            e.jump_if(done, solved);
            let hint = "each side of a switch drives the flow to the other; use modes with a gap between their \
                thresholds, or a branch that holds the value still";
            e.forbid(chatters, complaint(span, "a flow switches back and forth endlessly").hint(hint), &[]);
            let hint = "the solution reaches infinity, or divides by a value that reaches zero";
            e.forbid(unbounded, complaint(span, "a flow grows without bound").hint(hint), &[]);
            let hint = "replace its fastest part by its equilibrium, as a signal or an assignment";
            e.forbid(stiff, complaint(span, "this flow is too stiff: it changes within one instant").hint(hint), &[]);
        });
    }

    pub fn wake_flows(&mut self, index: usize) {
        let (stage, Job::Curves { steps, .. }) = &self.cx.wiring.stages[index] else {
            unreachable!("only curves take steps")
        };
        let this = self.become_entity(stage.entity, Builder::ARGUMENT);
        let steps = self.update(this, *steps, Binary::Add, ONE);
        let many = self.lt(STEPS_BEFORE_FORECAST, steps);
        self.seldom(many, |e| {
            let (taken, horizon, now) = (e.unary(Unary::ToReal, steps), e.real_at(word::HORIZON, 0), e.now());
            let (needed, affordable) = (e.mul(taken, horizon), e.mul(now, MAX_STEPS));
            let stiff = e.lt(affordable, needed);
            let hint =
                "its fastest part is far faster than the horizon; replace that part by its equilibrium, as a signal";
            e.forbid(
                stiff,
                complaint(e.cx.flow_span(index), "this flow is too stiff: it has taken {} steps").hint(hint),
                &[steps],
            );
        });
        self.mark(index, 1, stage.own.and(Some(this)));
    }
}
