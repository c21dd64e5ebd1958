//! Runs a model's code on bits in place of values, and so turns it into gates.
//!
//! Both sides of a branch run, and what they wrote is merged. A fault does not stop the run: it is noted, and whatever
//! is computed after it means nothing.

mod draws;
mod expressions;
mod lifecycle;
mod numbers;
mod statements;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use rustc_hash::FxHashMap;

pub use draws::Draw;
pub use lifecycle::{CANCEL, Instance, KEEP};

use super::gates::{Bit, Gates};
use super::reason::Culprit;
use super::word::Word;
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{EntityId, LocalId, ModeId, Model, Type, Usage};

const MAX_GATES: usize = 2_000_000;
const MAX_WORDS: usize = 200_000;
const MAX_OPERATIONS: usize = 5_000_000;

/// Pairs of a condition and a value. Exactly one of the conditions holds.
pub type Cases<T> = Vec<(Bit, T)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Unit,
    Truth(Bit),
    /// Also an enum value, or a reference: 0 for `none`, and else one more than the instance's index.
    Int(Word),
    Real(Cases<f64>),
    /// The scalars, in the order of their addresses.
    Array(Vec<Value>),
}

impl Value {
    pub fn int(value: impl Into<i128>) -> Value {
        Value::Int(Word::constant(value))
    }

    pub fn real(value: f64) -> Value {
        Value::Real(vec![(Bit::TRUE, value)])
    }

    /// The value whose words all have these bits.
    fn filled(ty: &Type, bits: u64) -> Value {
        match ty {
            Type::Unit => Value::Unit,
            Type::Bool => Value::Truth(Bit::from(bits != 0)),
            Type::Real => Value::real(f64::from_bits(bits)),
            Type::Array(..) => Value::Array(vec![Value::filled(ty.scalar(), bits); ty.words()]),
            _ => Value::int(bits as i64),
        }
    }

    pub fn into_word(self) -> Word {
        match self {
            Value::Truth(bit) => Word::flag(bit),
            Value::Int(word) => word,
            _ => Word::constant(0),
        }
    }

    pub fn bit(&self) -> Bit {
        if let Value::Truth(bit) = self { *bit } else { Bit::FALSE }
    }

    pub fn into_cases(self) -> Cases<f64> {
        if let Value::Real(cases) = self { cases } else { vec![(Bit::TRUE, 0.0)] }
    }

    fn into_scalars(self) -> Vec<Value> {
        if let Value::Array(scalars) = self { scalars } else { vec![self] }
    }
}

impl Gates {
    pub fn merge(&mut self, condition: Bit, then: Value, otherwise: Value) -> Value {
        match (then, otherwise) {
            (then, otherwise) if condition == Bit::TRUE || then == otherwise => then,
            (_, otherwise) if condition == Bit::FALSE => otherwise,
            (Value::Truth(a), Value::Truth(b)) => Value::Truth(self.choice(condition, a, b)),
            (Value::Int(a), Value::Int(b)) => Value::Int(self.select(condition, &a, &b)),
            (Value::Array(a), Value::Array(b)) => {
                Value::Array(a.into_iter().zip(b).map(|(a, b)| self.merge(condition, a, b)).collect())
            }
            (Value::Real(a), Value::Real(b)) => {
                let sides = a.into_iter().map(|case| (condition, case)).chain(b.into_iter().map(|it| (!condition, it)));
                let cases = sides.map(|(side, (case, value))| (self.and(side, case), value)).collect();
                self.gather(cases)
            }
            _ => Value::Unit,
        }
    }

    /// The real with these cases, each value listed once.
    fn gather(&mut self, cases: Cases<f64>) -> Value {
        let mut conditions = BTreeMap::new();
        for (case, value) in cases.into_iter().filter(|(case, _)| *case != Bit::FALSE) {
            let condition = conditions.entry(value.to_bits()).or_insert(Bit::FALSE);
            *condition = self.or(*condition, case);
        }
        match conditions.len() {
            0 | 1 => Value::real(f64::from_bits(conditions.into_keys().next().unwrap_or(0))),
            _ => Value::Real(conditions.into_iter().map(|(bits, case)| (case, f64::from_bits(bits))).collect()),
        }
    }
}

/// Says what keeps a model from being a circuit.
pub fn refusal(span: Span, what: impl Display) -> Box<Diagnostic> {
    Diagnostic::at(span, format_args!("the SAT engine and the SMV export cannot handle {what}"))
        .note("they take a fixed population with Boolean, enum and integer variables, timers and guards")
}

/// What running some code did, besides writing.
#[derive(Default)]
pub struct Effects {
    /// It faults if any of these holds.
    pub faults: Vec<(Bit, Culprit)>,
    pub draws: Vec<Draw>,
    /// The logarithm of how many outcomes its draws can have together.
    pub free_bits: f64,
    pub entered: Vec<(Bit, EntityId, ModeId)>,
}

/// Whether the code at hand runs.
#[derive(Clone, Copy)]
struct Control {
    /// Whether the innermost branch was taken.
    path: Bit,
    /// Whether, since then, a `break` has run.
    broke: Bit,
    /// Whether, since then, a `goto` or a `die` has run.
    left: Bit,
}

impl Control {
    fn on(path: Bit) -> Control {
        Control { path, broke: Bit::FALSE, left: Bit::FALSE }
    }
}

/// Code that ran, and whose writes were taken back.
pub struct Trial<T> {
    pub result: T,
    pub writes: BTreeMap<usize, Value>,
    control: Control,
}

pub struct Machine<'a> {
    model: &'a Model,
    pub usage: Usage,
    pub gates: Gates,
    pub instances: Vec<Instance>,
    /// The index of each family's first instance.
    families: Vec<usize>,
    /// The instances' words, then those of locals and tables.
    pub memory: Vec<Value>,
    locals: FxHashMap<LocalId, usize>,
    tables: FxHashMap<*const u64, usize>,
    /// Each write's address, and what it replaced.
    undo: Vec<(usize, Value)>,
    control: Control,
    /// What a fault at this point is put down to.
    culprit: Culprit,
    /// The instance whose code runs, and how many have been made.
    this: usize,
    born: usize,
    /// Each `goto` of the running block, with whether it ran.
    gotos: Vec<(Bit, ModeId)>,
    pub effects: Effects,
    pub settled: Bit,
    pub deadlock: Bit,
    /// The numbers that integers were compared with: guesses at where counters stop.
    pub thresholds: BTreeSet<i128>,
    pub operations: usize,
}

impl<'a> Machine<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        let mut machine = Self {
            model,
            usage: Usage::of(model, model.properties.iter().filter(|property| property.claim().is_some())),
            gates: Gates::default(),
            instances: Vec::new(),
            families: Vec::new(),
            memory: Vec::new(),
            locals: FxHashMap::default(),
            tables: FxHashMap::default(),
            undo: Vec::new(),
            control: Control::on(Bit::TRUE),
            culprit: Culprit::default(),
            this: 0,
            born: 1,
            gotos: Vec::new(),
            effects: Effects::default(),
            settled: Bit::FALSE,
            deadlock: Bit::FALSE,
            thresholds: BTreeSet::new(),
            operations: 0,
        };
        machine.lay_out()?;
        Ok(machine)
    }

    /// Gives the address of new words, which are zero.
    fn allocate(&mut self, ty: &Type) -> Result<usize> {
        let address = self.memory.len();
        if address + ty.words() > MAX_WORDS {
            return Err(too_large(format_args!("{MAX_WORDS} values")));
        }
        self.memory.extend(Value::filled(ty, 0).into_scalars());
        Ok(address)
    }

    pub fn spend(&mut self, operations: usize) -> Result<()> {
        self.operations = self.operations.saturating_add(operations);
        if self.operations > MAX_OPERATIONS {
            Err(too_large(format_args!("{MAX_OPERATIONS} operations, with its loops written out")))
        } else if self.gates.len() > MAX_GATES {
            Err(too_large(format_args!("{MAX_GATES} gates")))
        } else {
            Ok(())
        }
    }

    fn has_gone(&mut self) -> Bit {
        self.gates.or(self.control.broke, self.control.left)
    }

    /// Whether this point is reached and the condition holds.
    fn here(&mut self, condition: Bit) -> Bit {
        let gone = self.has_gone();
        self.gates.all([self.control.path, !gone, condition])
    }

    fn forbid(&mut self, condition: Bit) {
        if condition != Bit::FALSE {
            let fault = self.here(condition);
            self.effects.faults.push((fault, self.culprit));
        }
    }

    /// Whether the code that ran since the last call has faulted, and what else it did.
    pub fn take_effects(&mut self) -> (Bit, Effects) {
        let effects = std::mem::take(&mut self.effects);
        (self.gates.any(effects.faults.iter().map(|(fault, _)| *fault)), effects)
    }

    fn write_if(&mut self, condition: Bit, address: usize, value: Value) {
        let (gone, old) = (self.has_gone(), self.memory[address].clone());
        let happens = self.gates.and(condition, !gone);
        self.memory[address] = self.gates.merge(happens, value, old.clone());
        self.undo.push((address, old));
    }

    fn write(&mut self, address: usize, value: Value) {
        self.write_if(Bit::TRUE, address, value);
    }

    /// Runs code as if the condition held, and takes back its writes.
    pub fn trial<T>(&mut self, condition: Bit, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<Trial<T>> {
        let (outer, mark) = (self.control, self.undo.len());
        self.control = Control::on(self.here(condition));
        let (result, mut writes) = (run(self)?, BTreeMap::new());
        for (address, old) in self.undo.drain(mark..).rev() {
            writes.entry(address).or_insert(std::mem::replace(&mut self.memory[address], old));
        }
        self.spend(writes.len())?;
        Ok(Trial { result, writes, control: std::mem::replace(&mut self.control, outer) })
    }

    /// Runs the first case whose condition holds, and the last if none does. Gives its value.
    fn branch(&mut self, cases: &[Bit], run: &mut dyn FnMut(&mut Self, usize) -> Result<Value>) -> Result<Value> {
        let (mut open, mut trials, before) = (Bit::TRUE, Vec::new(), self.effects.free_bits);
        let mut most = before;
        for (index, &condition) in cases.iter().chain([&Bit::TRUE]).enumerate() {
            let taken = self.gates.and(open, condition);
            if taken == Bit::TRUE {
                return run(self, index);
            } else if taken != Bit::FALSE {
                trials.push((condition, self.trial(taken, |machine| run(machine, index))?));
                most = most.max(std::mem::replace(&mut self.effects.free_bits, before));
            }
            open = self.gates.and(open, !condition);
        }
        self.effects.free_bits = most;
        let Some((_, mut merged)) = trials.pop() else { return run(self, cases.len()) };
        while let Some((condition, trial)) = trials.pop() {
            merged = self.join(condition, trial, merged)?;
        }
        merged.writes.into_iter().for_each(|(address, value)| self.write(address, value));
        self.leave(merged.control.broke, merged.control.left);
        Ok(merged.result)
    }

    fn join(&mut self, condition: Bit, mut then: Trial<Value>, mut otherwise: Trial<Value>) -> Result<Trial<Value>> {
        for address in then.writes.keys() {
            otherwise.writes.entry(*address).or_insert_with(|| self.memory[*address].clone());
        }
        for (address, value) in &mut otherwise.writes {
            let first = then.writes.remove(address).unwrap_or_else(|| self.memory[*address].clone());
            *value = self.gates.merge(condition, first, std::mem::replace(value, Value::Unit));
        }
        self.spend(otherwise.writes.len())?;
        otherwise.control.broke = self.gates.choice(condition, then.control.broke, otherwise.control.broke);
        otherwise.control.left = self.gates.choice(condition, then.control.left, otherwise.control.left);
        Ok(Trial { result: self.gates.merge(condition, then.result, otherwise.result), ..otherwise })
    }

    fn when(&mut self, condition: Bit, mut run: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut side = |machine: &mut Self, side| if side == 0 { run(machine) } else { Ok(()) }.map(|()| Value::Unit);
        self.branch(&[condition], &mut side).map(drop)
    }

    /// Breaks out of the loop, or leaves the block, where these hold.
    fn leave(&mut self, breaks: Bit, leaves: Bit) {
        let gone = self.has_gone();
        let (breaks, leaves) = (self.gates.and(breaks, !gone), self.gates.and(leaves, !gone));
        self.control.broke = self.gates.or(self.control.broke, breaks);
        self.control.left = self.gates.or(self.control.left, leaves);
    }
}

fn too_large(limit: impl Display) -> Box<Diagnostic> {
    Diagnostic::unplaced(format_args!("the model is too large for a circuit: it needs more than {limit}"))
        .hint("make its arrays, families and loops smaller, and give its integers narrow ranges")
}
