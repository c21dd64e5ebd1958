//! An interpreted Petri net, as its rules describe it.

use std::collections::BTreeSet;

use crate::diag::Span;

pub type PlaceId = usize;
pub type InputId = usize;

/// The most operands in one chain, since each is a level of nesting for whatever reads it.
const LONGEST_CHAIN: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Net {
    /// The name of its file, without the ending.
    pub name: String,
    pub places: Vec<Place>,
    pub inputs: Vec<Signal>,
    pub outputs: Vec<Signal>,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub name: String,
    pub initially: bool,
}

/// An input or an output.
#[derive(Clone, Debug)]
pub struct Signal {
    pub name: String,
    pub initially: bool,
    /// The places that list it.
    pub places: BTreeSet<PlaceId>,
}

/// A transition.
#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub guard: Condition,
    /// The places without which the guard cannot hold.
    pub needs: BTreeSet<PlaceId>,
    pub clears: BTreeSet<PlaceId>,
    pub marks: BTreeSet<PlaceId>,
    pub span: Span,
}

/// What a firing does to the number of tokens in a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Take,
    Add,
    /// The rule clears a place that it does not need.
    Empty,
    /// It also marks that place.
    Refill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    Place(PlaceId),
    Input(InputId),
    /// The rule with this index fires in the current step. No guard has this.
    Fires(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Constant(bool),
    Term(Term),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Same(Box<[Condition; 2]>),
}

/// How a language writes a [`Condition`].
pub struct Notation {
    pub constants: [&'static str; 2],
    pub not: &'static str,
    pub and: &'static str,
    pub or: &'static str,
    pub same: &'static str,
}

impl Notation {
    pub const RULES: Self = Self { constants: ["false", "true"], not: "!", and: " & ", or: " | ", same: " <-> " };
}

/// Joins operands by an associative operator, with brackets around parts of a long chain.
pub fn chain(operands: Vec<String>, operator: &str) -> String {
    if operands.len() <= LONGEST_CHAIN {
        return operands.join(operator);
    }
    chain(operands.chunks(LONGEST_CHAIN).map(|part| format!("({})", part.join(operator))).collect(), operator)
}

impl Condition {
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, true)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, false)
    }

    fn joined(parts: impl IntoIterator<Item = Self>, all: bool) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match (part, all) {
                (Self::Constant(value), _) if value == all => {}
                (decisive @ Self::Constant(_), _) => return decisive,
                (Self::All(inner), true) | (Self::Any(inner), false) => flat.extend(inner),
                (other, _) => flat.push(other),
            }
        }
        match flat.len() {
            0 => Self::Constant(all),
            1 => flat.remove(0),
            _ if all => Self::All(flat),
            _ => Self::Any(flat),
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(!value),
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }

    /// The conditions that this is the conjunction of.
    pub fn conjuncts(&self) -> &[Self] {
        if let Self::All(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    /// In the order of writing, with repeats.
    pub fn terms(&self) -> Vec<Term> {
        let (mut terms, mut pending) = (Vec::new(), vec![self]);
        while let Some(part) = pending.pop() {
            match part {
                Self::Constant(_) => {}
                Self::Term(term) => terms.push(*term),
                Self::Not(inner) => pending.push(inner),
                Self::All(parts) | Self::Any(parts) => pending.extend(parts.iter().rev()),
                Self::Same(sides) => pending.extend(sides.iter().rev()),
            }
        }
        terms
    }

    /// The places that must be marked, by its form, for this to have the value.
    pub fn needs(&self, value: bool) -> BTreeSet<PlaceId> {
        match (self, value) {
            (Self::Term(Term::Place(place)), true) => [*place].into(),
            (Self::Not(inner), _) => inner.needs(!value),
            (Self::All(parts), true) | (Self::Any(parts), false) => {
                parts.iter().flat_map(|part| part.needs(value)).collect()
            }
            (Self::All(parts) | Self::Any(parts), _) => {
                parts.iter().map(|part| part.needs(value)).reduce(|a, b| &a & &b).unwrap_or_default()
            }
            _ => BTreeSet::new(),
        }
    }

    /// With brackets around every compound operand, since languages differ on precedence.
    pub fn text(&self, notation: &Notation, term: &dyn Fn(Term) -> String) -> String {
        let operand = |part: &Self| match part {
            Self::All(_) | Self::Any(_) | Self::Same(_) => format!("({})", part.text(notation, term)),
            _ => part.text(notation, term),
        };
        let joined = |parts: &[Self], operator| chain(parts.iter().map(operand).collect(), operator);
        match self {
            Self::Constant(value) => notation.constants[usize::from(*value)].to_owned(),
            Self::Term(only) => term(*only),
            Self::Not(inner) => format!("{}{}", notation.not, operand(inner)),
            Self::All(parts) => joined(parts, notation.and),
            Self::Any(parts) => joined(parts, notation.or),
            Self::Same(sides) => joined(&**sides, notation.same),
        }
    }
}

impl Signal {
    /// That a place which lists it is marked.
    pub fn is_listed(&self) -> Condition {
        Condition::any(self.places.iter().map(|&place| Condition::Term(Term::Place(place))))
    }
}

impl Rule {
    pub fn places_with(&self, effects: &[Effect]) -> Vec<PlaceId> {
        self.effects().filter(|(_, effect)| effects.contains(effect)).map(|(place, _)| place).collect()
    }

    /// The places whose tokens change when this fires alone.
    pub fn effects(&self) -> impl Iterator<Item = (PlaceId, Effect)> {
        self.clears.union(&self.marks).filter_map(|place| {
            let effect = match (self.needs.contains(place), self.clears.contains(place), self.marks.contains(place)) {
                (true, _, true) => return None,
                (true, _, false) => Effect::Take,
                (false, false, _) => Effect::Add,
                (false, true, false) => Effect::Empty,
                (false, true, true) => Effect::Refill,
            };
            Some((*place, effect))
        })
    }
}

impl Net {
    /// The name and the initial value of each place, input and output.
    pub fn variables(&self) -> impl Iterator<Item = (&str, bool)> {
        let signals = self.inputs.iter().chain(&self.outputs).map(|signal| (signal.name.as_str(), signal.initially));
        self.places.iter().map(|place| (place.name.as_str(), place.initially)).chain(signals)
    }

    pub fn name_of(&self, term: Term) -> &str {
        match term {
            Term::Place(place) => &self.places[place].name,
            Term::Input(input) => &self.inputs[input].name,
            Term::Fires(rule) => &self.rules[rule].name,
        }
    }

    /// For each place, the rules for which `places` names it.
    pub fn rules_by_place<P>(&self, places: impl Fn(&Rule) -> P) -> Vec<Vec<usize>>
    where
        P: IntoIterator<Item = PlaceId>,
    {
        let mut found = vec![Vec::new(); self.places.len()];
        for (index, rule) in self.rules.iter().enumerate() {
            places(rule).into_iter().for_each(|place| found[place].push(index));
        }
        found
    }

    /// Whether each place is marked after a step: the rules fire together, and marking wins over clearing.
    pub fn next_marking(&self) -> Vec<Condition> {
        let any = |rules: Vec<usize>| Condition::any(rules.into_iter().map(|rule| Condition::Term(Term::Fires(rule))));
        let (marks, clears) =
            (self.rules_by_place(|rule| rule.marks.clone()), self.rules_by_place(|rule| rule.clears.clone()));
        let next = |(place, (marks, clears))| {
            Condition::any([any(marks), Condition::all([Condition::Term(Term::Place(place)), any(clears).negated()])])
        };
        marks.into_iter().zip(clears).enumerate().map(next).collect()
    }
}
