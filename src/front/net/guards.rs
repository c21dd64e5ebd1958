//! What guards allow, found with decision diagrams and so without trying every input.

use std::collections::HashMap;

use biodivine_lib_bdd::{Bdd, BddPointer, BddVariable, BddVariableSet, op_function};

use crate::diag::{Diagnostic, Result, Span};
use crate::ir::net::{Condition, Effect, Net, Term};

const MAX_NODES: usize = 100_000;
/// In nodes, for all the questions about one net.
const MAX_WORK: usize = 30_000_000;
/// What an operation costs besides its nodes.
const OVERHEAD: usize = 10;

type Operator = fn(Option<bool>, Option<bool>) -> Option<bool>;

pub struct Guards<'a> {
    net: &'a Net,
    set: BddVariableSet,
    /// By their first appearance in a guard, which keeps related ones together. A lone conjunct fits anywhere.
    terms: Vec<Term>,
    variables: HashMap<Term, BddVariable>,
    work: usize,
}

/// When some inputs satisfy a condition.
pub struct Possible {
    /// This has only places.
    pub marking: Condition,
    /// Inputs that then do, unless that depends on the marking.
    pub example: Option<Condition>,
}

fn literal(term: Term, value: bool) -> Condition {
    if value { Condition::Term(term) } else { Condition::Term(term).negated() }
}

fn is_input(term: &Term) -> bool {
    matches!(term, Term::Input(_))
}

impl<'a> Guards<'a> {
    pub fn new(net: &'a Net) -> Self {
        let (mut terms, mut variables) = (Vec::new(), HashMap::new());
        let mut conjuncts: Vec<_> =
            net.rules.iter().flat_map(|rule| rule.guard.conjuncts()).map(Condition::terms).collect();
        conjuncts.sort_by_key(|terms| terms.len() == 1);
        for term in conjuncts.into_iter().flatten().chain((0..net.places.len()).map(Term::Place)) {
            variables.entry(term).or_insert_with(|| {
                terms.push(term);
                BddVariable::from_index(terms.len() - 1)
            });
        }
        Self { net, set: BddVariableSet::new_anonymous(terms.len() as u16), terms, variables, work: 0 }
    }

    fn spend(&mut self, nodes: usize) -> Option<()> {
        self.work += nodes + OVERHEAD;
        (self.work <= MAX_WORK).then_some(())
    }

    fn apply(&mut self, operator: Operator, left: &Bdd, right: &Bdd) -> Option<Bdd> {
        self.spend(left.size() + right.size())?;
        Bdd::binary_op_with_limit(MAX_NODES, left, right, operator)
    }

    /// Joins halves, since adding one operand at a time takes quadratic time.
    fn join(&mut self, operator: Operator, parts: &[Condition]) -> Option<Bdd> {
        if let [only] = parts {
            return self.diagram(only);
        }
        let (left, right) = parts.split_at(parts.len() / 2);
        let (left, right) = (self.join(operator, left)?, self.join(operator, right)?);
        self.apply(operator, &left, &right)
    }

    fn diagram(&mut self, condition: &Condition) -> Option<Bdd> {
        match condition {
            Condition::Constant(value) => Some(if *value { self.set.mk_true() } else { self.set.mk_false() }),
            Condition::Term(term) => Some(self.set.mk_var(self.variables[term])),
            Condition::Not(inner) => Some(self.diagram(inner)?.not()),
            Condition::All(parts) => self.join(op_function::and, parts),
            Condition::Any(parts) => self.join(op_function::or, parts),
            Condition::Same(sides) => self.join(op_function::iff, &**sides),
        }
    }

    /// Whether some values of its inputs, or else of its places, satisfy a diagram.
    fn for_some(&mut self, inputs: bool, diagram: &Bdd) -> Option<Bdd> {
        let (mut hidden, kept): (Vec<_>, Vec<_>) = diagram
            .support_set()
            .into_iter()
            .partition(|variable| is_input(&self.terms[variable.to_index()]) == inputs);
        if kept.is_empty() {
            return self.diagram(&Condition::Constant(!diagram.is_false()));
        }
        hidden.sort();
        hidden.into_iter().try_fold(diagram.clone(), |rest, variable| {
            self.apply(op_function::or, &rest.var_restrict(variable, false), &rest.var_restrict(variable, true))
        })
    }

    /// `room` is how many more nodes may be written out.
    fn condition(&mut self, diagram: &Bdd, node: BddPointer, room: &mut usize) -> Option<Condition> {
        if let Some(value) = node.as_bool() {
            return Some(Condition::Constant(value));
        }
        *room = room.checked_sub(1)?;
        self.spend(1)?;
        let term = self.terms[diagram.var_of(node).to_index()];
        let low = self.condition(diagram, diagram.low_link_of(node), room)?;
        let high = self.condition(diagram, diagram.high_link_of(node), room)?;
        Some(match (low, high) {
            (rest, Condition::Constant(true)) => Condition::any([literal(term, true), rest]),
            (low, high) => Condition::any([
                Condition::all([literal(term, true), high]),
                Condition::all([literal(term, false), low]),
            ]),
        })
    }

    /// When all of these hold for some inputs. They come from the rule at `span`.
    pub fn possible<'c>(&mut self, conjuncts: impl Iterator<Item = &'c Condition>, span: Span) -> Result<Possible> {
        let (open, fixed): (Vec<_>, Vec<_>) = conjuncts.cloned().partition(|part| part.terms().iter().any(is_input));
        let answer = || {
            self.spend(fixed.len())?;
            let diagram = self.diagram(&Condition::all(open))?;
            let markings = self.for_some(true, &diagram)?;
            let markings = self.condition(&markings, markings.root_pointer(), &mut { MAX_NODES })?;
            let values = diagram.first_clause().map(|clause| clause.to_values()).unwrap_or_default();
            let example = values.into_iter().map(|(variable, value)| literal(self.terms[variable.to_index()], value));
            let example = Some(Condition::all(example)).filter(|example| example.terms().iter().all(is_input));
            Some(Possible { marking: Condition::all(fixed.into_iter().chain([markings])), example })
        };
        answer().ok_or_else(|| {
            Diagnostic::at(span, "the guards of the net are too intricate to analyse")
                .hint("split this guard over several rules, or let fewer rules share a place")
        })
    }

    /// For each rule, whether it might fire without end under fixed inputs. Its guard must then hold for those, and so
    /// must that of such a rule that refills each place that it takes from. Where the work runs out, a rule might.
    pub fn restless(&mut self) -> Vec<bool> {
        let net = self.net;
        let mut allowed = vec![self.set.mk_true(); net.rules.len()];
        let fillers = net.rules_by_place(|rule| rule.places_with(&[Effect::Add, Effect::Refill]));
        let mut narrow = || {
            for (rule, allowed) in net.rules.iter().zip(&mut allowed) {
                let guard = self.diagram(&rule.guard)?;
                *allowed = self.for_some(false, &guard)?;
            }
            let mut changed = true;
            while std::mem::take(&mut changed) {
                for (index, rule) in net.rules.iter().enumerate() {
                    for place in rule.places_with(&[Effect::Take]) {
                        let none = self.set.mk_false();
                        let refilled = fillers[place]
                            .iter()
                            .try_fold(none, |some, &filler| self.apply(op_function::or, &some, &allowed[filler]))?;
                        let narrower = self.apply(op_function::and, &allowed[index], &refilled)?;
                        changed |= narrower != allowed[index];
                        allowed[index] = narrower;
                    }
                }
            }
            Some(())
        };
        narrow();
        allowed.iter().map(|inputs| !inputs.is_false()).collect()
    }
}
