//! Puts entries of the log into words, while the entities that they name still exist.

use super::Runtime;
use crate::diag::Number;
use crate::exec::Memory;
use crate::ir::Type;
use crate::semantics::journal::Entry;
use crate::semantics::plan::word;

impl Runtime {
    #[cold]
    pub fn log(&mut self, memory: &Memory, note: usize, entity: usize, target: usize) {
        let note = &self.plan.notes[note];
        let values = self.stack.split_off(self.stack.len() - note.values.len());
        let show = |(ty, (bits, _)): (&Type, (u64, u64))| match ty {
            Type::Real => Number(f64::from_bits(bits)).short().to_string(),
            Type::Bool => (bits != 0).to_string(),
            Type::Enum(id) => self.plan.enums[*id][bits as usize].clone(),
            Type::Array(..) => "[...]".to_owned(),
            _ if ty.is_reference() => self.describe(memory, bits as usize).unwrap_or_else(|| "none".to_owned()),
            _ => (bits as i64).to_string(),
        };
        let mut detail = note.name.clone();
        if !values.is_empty() {
            detail += &format!("({})", note.values.iter().zip(values).map(show).collect::<Vec<_>>().join(", "));
        }
        self.describe(memory, target).into_iter().for_each(|target| detail += &format!(" to {target}"));
        self.journal.push(Entry {
            time: memory.real(word::NOW),
            entity: self.describe(memory, entity),
            kind: note.kind,
            detail,
            quote: note.quote,
        });
    }
}
