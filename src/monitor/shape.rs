//! A formula as the monitor walks it.

use crate::ir::{EntityId, Formula};

pub struct Node {
    pub kind: Kind,
    /// Where an instance keeps this node's progress, if the node is judged at one position only.
    pub state: usize,
    /// How far ahead in time the node looks.
    pub reach: f64,
}

pub enum Kind {
    /// An index among its scope's atoms.
    Atom(usize),
    Not(Box<Node>),
    Or(Vec<Node>),
    Until {
        hold: Option<Box<Node>>,
        from: f64,
        to: f64,
        goal: Box<Node>,
    },
    Next(Box<Node>),
    /// An index among its scope's inner scopes.
    Exists(usize, Box<Node>),
}

/// The whole formula, or the body of a quantifier. It has an instance for each choice of entities for its names.
#[derive(Default)]
pub struct Scope {
    pub entity: EntityId,
    /// The enclosing scope, and this one's index there.
    pub parent: (usize, usize),
    pub atoms: Vec<usize>,
    pub inner: Vec<usize>,
    pub states: usize,
}

pub struct Shape {
    pub root: Node,
    /// Each comes after the one that encloses it.
    pub scopes: Vec<Scope>,
    /// Each atom's index in its scope.
    pub slots: Vec<usize>,
    /// Whether a temporal operator stands under `U`, `F` or `G`.
    pub nested: bool,
    pub has_next: bool,
}

impl Shape {
    pub fn new(formula: &Formula) -> Self {
        let root = Node { kind: Kind::Or(Vec::new()), state: 0, reach: 0.0 };
        let mut shape =
            Self { root, scopes: vec![Scope::default()], slots: Vec::new(), nested: false, has_next: false };
        shape.root = shape.node(formula, 0, true);
        shape
    }

    fn node(&mut self, formula: &Formula, scope: usize, outer: bool) -> Node {
        let state = self.scopes[scope].states;
        self.scopes[scope].states += usize::from(outer);
        self.nested |= !outer && matches!(formula, Formula::Until { .. } | Formula::Next(_));
        let kind = match formula {
            Formula::Atom(atom) => {
                self.slots.resize(self.slots.len().max(atom + 1), 0);
                self.slots[*atom] = self.scopes[scope].atoms.len();
                self.scopes[scope].atoms.push(*atom);
                Kind::Atom(self.slots[*atom])
            }
            Formula::Not(inner) => Kind::Not(Box::new(self.node(inner, scope, outer))),
            Formula::Or(parts) => Kind::Or(parts.iter().map(|part| self.node(part, scope, outer)).collect()),
            Formula::Until { hold, from, to, goal } => {
                let hold = hold.as_ref().map(|hold| Box::new(self.node(hold, scope, false)));
                Kind::Until { hold, from: *from, to: *to, goal: Box::new(self.node(goal, scope, false)) }
            }
            Formula::Paths { .. } => unreachable!("one trace cannot judge CTL"),
            Formula::Next(inner) => {
                self.has_next = true;
                Kind::Next(Box::new(self.node(inner, scope, outer)))
            }
            Formula::Exists(entity, body) => {
                let (inner, index) = (self.scopes.len(), self.scopes[scope].inner.len());
                self.scopes[scope].inner.push(inner);
                self.scopes.push(Scope { entity: *entity, parent: (scope, index), ..Scope::default() });
                Kind::Exists(index, Box::new(self.node(body, inner, outer)))
            }
        };
        let own = if let Kind::Until { to, .. } = kind { to } else { 0.0 };
        let reach = own + kind.children().map(|child| child.reach).fold(0.0, f64::max);
        Node { kind, state, reach }
    }
}

impl Kind {
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        let (first, rest): (Option<&Node>, &[Node]) = match self {
            Kind::Atom(_) => (None, &[]),
            Kind::Not(inner) | Kind::Next(inner) | Kind::Exists(_, inner) => (Some(inner), &[]),
            Kind::Or(parts) => (None, parts),
            Kind::Until { hold, goal, .. } => (hold.as_deref(), std::slice::from_ref(goal)),
        };
        first.into_iter().chain(rest)
    }
}
