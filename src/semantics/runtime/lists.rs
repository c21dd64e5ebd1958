//! Doubly linked lists of records in memory.

use crate::exec::Memory;
use crate::semantics::plan::link;
use crate::semantics::plan::list::{HEAD, TAIL};

pub const NEXT: usize = 1;
pub const PREVIOUS: usize = 2;

#[inline]
pub fn append(memory: &mut Memory, list: usize, item: usize) {
    let last = memory.link(list + TAIL);
    memory.set_link(item + NEXT, 0);
    memory.set_link(item + PREVIOUS, last);
    memory.set_link(if last == 0 { list + HEAD } else { last + NEXT }, item);
    memory.set_link(list + TAIL, item);
}

#[inline]
pub fn unlink(memory: &mut Memory, list: usize, item: usize) {
    let (next, previous) = (memory.link(item + NEXT), memory.link(item + PREVIOUS));
    memory.set_link(if previous == 0 { list + HEAD } else { previous + NEXT }, next);
    memory.set_link(if next == 0 { list + TAIL } else { next + PREVIOUS }, previous);
}

/// Moves an entity's link to another list, or with 0 to none.
pub fn relink(memory: &mut Memory, node: usize, list: usize, owner: usize) {
    if let old @ 1.. = memory.link(node + link::LIST) {
        unlink(memory, old, node);
    }
    if list != 0 {
        append(memory, list, node);
    }
    memory.set_link(node + link::LIST, list);
    memory.set_link(node + link::OWNER, owner);
}

#[inline(always)]
pub fn items(memory: &Memory, list: usize) -> impl Iterator<Item = usize> {
    let mut next = memory.link(list + HEAD);
    std::iter::from_fn(move || {
        let item = next;
        next = (item != 0).then(|| memory.link(item + NEXT))?;
        Some(item)
    })
}
