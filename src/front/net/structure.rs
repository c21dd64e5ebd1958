//! The structural properties, as claims on the net itself: one firing at a time, with token counts and free inputs.

use std::collections::{BTreeSet, HashSet};

use super::SCENARIO;
use super::guards::Guards;
use crate::diag::{Diagnostic, Result, Sources, Span};
use crate::front::odds;
use crate::ir::net::{Condition, Effect, InputId, Net, Notation, PlaceId, Rule, Term, chain};
use crate::ir::{Expr, Formula, Goal, Kind, Model, Type, WORLD};
use crate::syntax::{self, ast::Declaration};

pub const PROPERTIES: [&str; 4] = ["live", "safe", "reversible", "deterministic"];
const MEANINGS: [&str; 4] = [
    "every transition can always fire again",
    "no place ever holds two tokens",
    "the initial marking can always be reached again",
    "no two transitions compete for a token, and under fixed inputs the net comes to rest",
];
/// The search ends when a place has this many more tokens than the whole net starts with.
const MOST_EXTRA_TOKENS: usize = 12;
const OVERFLOW: &str = "a place gathers so many tokens that the net may be unbounded, and the search stops there";

/// A scenario that is being written. Its names are `p0`, `x0` and so on, until the user's take their place.
struct Draft<'a> {
    net: &'a Net,
    /// Whether a rule takes single tokens from each place. Where none does, two behave as any greater number.
    counted: Vec<bool>,
    text: String,
    variables: Vec<String>,
    triggers: Vec<Span>,
    /// Positions in [`PROPERTIES`].
    claims: Vec<usize>,
}

fn all(parts: impl Iterator<Item = String>) -> String {
    chain(parts.chain(["true".to_owned()]).collect(), SCENARIO.and)
}

/// An input in it is fixed when it is first read.
fn text(condition: &Condition) -> String {
    let term = |term| match term {
        Term::Place(place) => format!("(p{place} > 0)"),
        Term::Input(input) => format!("read{input}()"),
        Term::Fires(_) => unreachable!("no guard has this"),
    };
    format!("({})", condition.text(&SCENARIO, &term))
}

impl<'a> Draft<'a> {
    fn new(net: &'a Net) -> Self {
        let takers = net.rules_by_place(|rule| rule.places_with(&[Effect::Take]));
        let (text, variables, triggers, claims) = Default::default();
        let counted = takers.iter().map(|takers| !takers.is_empty()).collect();
        let mut draft = Self { net, counted, text, variables, triggers, claims };
        for (index, place) in net.places.iter().enumerate() {
            draft.variable(&place.name, &format!("p{index} = {}", u8::from(place.initially)));
        }
        draft
    }

    fn variable(&mut self, name: &str, declaration: &str) {
        self.text += &format!("var {declaration}\n");
        self.variables.push(name.to_owned());
    }

    fn trigger(&mut self, condition: &str, body: &str, span: Span) {
        self.text += &format!("when {condition} {{ {body} }}\n");
        self.triggers.push(span);
    }

    fn claim(&mut self, position: usize, query: &str) {
        self.text += &format!("property {} = {query}\n", PROPERTIES[position]);
        self.claims.push(position);
    }

    fn firing(&self, rule: &Rule) -> String {
        let statement = |(place, effect)| match effect {
            Effect::Take => format!("p{place} -= 1; "),
            Effect::Add if self.counted[place] => format!("p{place} += 1; "),
            Effect::Add => format!("p{place} = min(p{place} + 1, 2); "),
            Effect::Empty => format!("p{place} = 0; "),
            Effect::Refill => format!("p{place} = 1; "),
        };
        rule.effects().map(statement).collect()
    }

    fn finish(mut self, sources: &mut Sources) -> Result<Model> {
        let most = self.net.places.iter().filter(|place| place.initially).count() + MOST_EXTRA_TOKENS;
        let within =
            all((0..self.counted.len()).filter(|&place| self.counted[place]).map(|place| format!("p{place} < {most}")));
        let overflow = sources.add_whole("the limit on tokens", OVERFLOW);
        self.trigger(&format!("!({within})"), "", overflow);
        let declarations = syntax::parse_file(&self.text, sources.add("the structure of the net", &self.text))?;
        let mut model = odds::elaborate(&declarations, &odds::Additions::default())?;
        let world = &mut model.entities[WORLD];
        world.vars.iter_mut().zip(self.variables).for_each(|(var, name)| var.name = name);
        world.triggers.iter_mut().zip(self.triggers).for_each(|(trigger, span)| trigger.span = span);
        world.triggers.last_mut().expect("it was just added").body =
            Expr::new(Kind::Limit(OVERFLOW), Type::Unit, overflow);
        for (property, position) in model.properties.iter_mut().zip(self.claims) {
            property.span = sources.add_whole(PROPERTIES[position], MEANINGS[position]);
            if let (Goal::Proof(claim), "live") = (&mut property.goal, PROPERTIES[position]) {
                let some_time = |goal: Formula| Formula::Paths { all: false, path: Box::new(goal.eventually()) };
                let stays_live = |rule| some_time(some_time(Formula::Atom(rule)).negated()).negated();
                let part = |(at, rule): (usize, &Rule)| (format!("{} can be left dead", rule.name), stays_live(at));
                claim.parts = self.net.rules.iter().enumerate().map(part).collect();
            }
        }
        Ok(model)
    }

    /// The first three properties, where `able` says in which markings each rule can fire.
    fn markings(&mut self, able: &[Condition], wanted: &[bool; 4]) {
        let net = self.net;
        for (rule, able) in net.rules.iter().zip(able) {
            self.trigger(&text(able), &self.firing(rule), rule.span);
        }
        let places = || net.places.iter().enumerate();
        let formulas = [
            all(able.iter().map(|able| format!("(EF {})", text(able)))),
            all(places().map(|(index, _)| format!("p{index} <= 1"))),
            format!(
                "EF ({})",
                all(places().map(|(index, place)| format!("p{index} == {}", u8::from(place.initially))))
            ),
        ];
        for (position, formula) in formulas.iter().enumerate().filter(|(position, _)| wanted[*position]) {
            self.claim(position, &format!("CTL [ AG ({formula}) ]"));
        }
    }

    /// From any marking, the inputs may stop changing. Each then gets its value when a guard first reads it, and a
    /// choice that fails that guard leads nowhere.
    fn determinism(&mut self, able: &[Condition], guards: &mut Guards, sources: &mut Sources) -> Result<()> {
        let net = self.net;
        self.text += "enum Inputs { free, fixed, blocked, in_conflict }\nenum Value { free, low, high }\n";
        self.variable("(inputs)", "inputs = Inputs.free");
        self.conflicts(guards, sources)?;

        let mut read = BTreeSet::<InputId>::new();
        for ((rule, able), _) in net.rules.iter().zip(able).zip(guards.restless()).filter(|(_, restless)| *restless) {
            let (guard, firing) = (text(&rule.guard), self.firing(rule));
            self.trigger(
                &format!("(inputs == Inputs.free || inputs == Inputs.fixed) && {}", text(able)),
                &format!("if {guard} {{ inputs = Inputs.fixed; {firing} }} else {{ inputs = Inputs.blocked }}"),
                rule.span,
            );
            let input = |term| if let Term::Input(input) = term { Some(input) } else { None };
            read.extend(rule.guard.terms().into_iter().filter_map(input));
        }
        // If the guards alone rule out both faults, the markings need not be searched.
        if !self.triggers.is_empty() {
            for (rule, able) in net.rules.iter().zip(able) {
                self.trigger(&format!("inputs == Inputs.free && {}", text(able)), &self.firing(rule), rule.span);
            }
        }
        for input in read {
            self.variable(&net.inputs[input].name, &format!("x{input} = Value.free"));
            let fix = format!("x{input} = if bernoulli(0.5) {{ Value.high }} else {{ Value.low }}");
            self.text +=
                &format!("fn read{input}() {{ if x{input} == Value.free {{ {fix} }}; x{input} == Value.high }}\n");
        }
        self.claim(3, "LTL [ (G (inputs != Inputs.in_conflict)) && (G F (inputs != Inputs.fixed || deadlock)) ]");
        Ok(())
    }

    /// Adds a trigger for each way in which one rule removes the last token that another reads.
    fn conflicts(&mut self, guards: &mut Guards, sources: &mut Sources) -> Result<()> {
        let (net, mut known) = (self.net, HashSet::new());
        let place = |term| if let Term::Place(place) = term { Some(place) } else { None };
        let readers =
            net.rules_by_place(|rule| rule.guard.terms().into_iter().filter_map(place).collect::<BTreeSet<PlaceId>>());
        for (index, rule) in net.rules.iter().enumerate() {
            for (place, effect) in rule.effects().filter(|(_, effect)| matches!(effect, Effect::Take | Effect::Empty)) {
                for other in readers[place].iter().filter(|&&other| other != index).map(|&other| &net.rules[other]) {
                    let both =
                        guards.possible(rule.guard.conjuncts().iter().chain(other.guard.conjuncts()), rule.span)?;
                    if both.marking == Condition::Constant(false)
                        || !known.insert((place, effect, both.marking.clone()))
                    {
                        continue;
                    }
                    let example = both.example.filter(|example| !example.terms().is_empty()).map(|example| {
                        format!(" when {}", example.text(&Notation::RULES, &|term| net.name_of(term).to_owned()))
                    });
                    let (name, example) = (&net.places[place].name, example.unwrap_or_default());
                    let told = format!("{} and {} compete for the token in {name}{example}", rule.name, other.name);
                    let last = if effect == Effect::Take { "== 1" } else { "> 0" };
                    self.trigger(
                        &format!("inputs == Inputs.free && p{place} {last} && {}", text(&both.marking)),
                        "inputs = Inputs.in_conflict",
                        sources.add_whole("a conflict", &told),
                    );
                }
            }
        }
        Ok(())
    }
}

/// Refuses a declared property that has the name of a structural one.
pub fn check_property_names(declarations: &[Declaration]) -> Result<()> {
    declarations.iter().try_for_each(|declaration| match declaration {
        Declaration::Property(name, _) if PROPERTIES.contains(&name.text.as_str()) => {
            Err(Diagnostic::at(name.span, format_args!("every net has a property `{}`", name.text))
                .hint("give this one another name"))
        }
        _ => Ok(()),
    })
}

/// The models whose claims are the `wanted` ones of [`PROPERTIES`].
pub fn models(net: &Net, wanted: [bool; 4], sources: &mut Sources) -> Result<Vec<Model>> {
    let (mut guards, mut models) = (Guards::new(net), Vec::new());
    let able = net.rules.iter().map(|rule| Ok(guards.possible(rule.guard.conjuncts().iter(), rule.span)?.marking));
    let able = able.collect::<Result<Vec<_>>>()?;
    if wanted[..3].contains(&true) {
        let mut draft = Draft::new(net);
        draft.markings(&able, &wanted);
        models.push(draft.finish(sources)?);
    }
    if wanted[3] {
        let mut draft = Draft::new(net);
        draft.determinism(&able, &mut guards, sources)?;
        models.push(draft.finish(sources)?);
    }
    Ok(models)
}
