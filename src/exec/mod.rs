//! Runs low-level code, natively or interpreted, against a [`Host`].
//!
//! Code works on registers and one flat memory of 64-bit words, and leaves everything else to its host. Native code
//! does not check addresses, so whoever builds a [`Program`] must keep them inside the memory.

#![allow(unsafe_code)]

mod builder;
mod code;
mod interpreter;
mod memory;
mod native;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

pub use builder::Builder;
pub use code::{Binary, Class, Function, FunctionId, HostOp, Label, Operand, Program, Register, Unary};
pub use memory::Memory;

/// What generated code calls for whatever it does not do itself.
pub trait Host {
    /// Performs the operation. Implementations inline, so that native code gets one function for each operation.
    fn call(&mut self, memory: &mut Memory, operation: u8, arguments: [u64; 4]) -> u64;
}

/// A host and its memory. The layout lets native code find the memory from a pointer to the machine.
#[repr(C)]
pub struct Machine<H> {
    pub memory: Memory,
    pub host: H,
}

/// How a model's code is run. Both give the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// Machine code from Cranelift.
    #[default]
    Native,
    /// A plain interpreter: the oracle that native code is tested against.
    Interpreted,
}

/// A program that is ready to run.
pub struct Executable<H> {
    program: Program,
    /// Empty if the program is interpreted.
    native: native::Native,
    host: PhantomData<fn(&mut H)>,
}

impl<H: Host> Executable<H> {
    pub fn new(program: Program, backend: Backend) -> Result<Self, String> {
        let native =
            if backend == Backend::Native { native::Native::compile::<H>(&program)? } else { Default::default() };
        Ok(Self { program, native, host: PhantomData })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Calls a function of one argument.
    #[inline(always)]
    pub fn call(&self, function: FunctionId, machine: &mut Machine<H>, argument: u64) -> u64 {
        match self.native.entries.get(function as usize) {
            // SAFETY: the code was compiled for `H`, lives as long as `self`, and keeps its addresses inside the
            // memory.
            Some(entry) => unsafe { entry(std::ptr::from_mut(machine).cast(), argument) },
            None => interpreter::run(&self.program, function, machine, argument),
        }
    }
}
