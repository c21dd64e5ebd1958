//! Networks of automata: the [`form`] that the PRISM and JANI readers produce, and its way to the IR.

#[expect(dead_code)]
pub mod form;
