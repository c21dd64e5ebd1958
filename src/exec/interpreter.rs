//! Runs code one instruction at a time: for constants, and as the oracle for native code.

use super::code::{FunctionId, Instruction, Label, Operand, Program};
use super::{Host, Machine};

#[cold]
pub fn run<H: Host>(program: &Program, id: FunctionId, machine: &mut Machine<H>, argument: u64) -> u64 {
    let function = &program[id as usize];
    let mut registers = vec![0; function.registers.len()];
    registers[0] = argument;
    let target = |label: Label| function.labels[label as usize].expect("a label that is jumped to is placed");
    let mut next = 0;
    loop {
        let read = |operand: &Operand| match *operand {
            Operand::Register(register) => registers[register.index as usize],
            Operand::Int(value) => value as u64,
            Operand::Real(value) => value.to_bits(),
        };
        next += 1;
        let (into, value) = match &function.code[next - 1] {
            Instruction::Copy(into, value) => (into, read(value)),
            Instruction::Unary(into, operator, operand) => (into, operator.apply(read(operand))),
            Instruction::Binary(into, operator, left, right) => {
                (into, operator.apply(left.class(), read(left), read(right)))
            }
            Instruction::Select(into, condition, then, otherwise) => {
                (into, read(if read(condition) != 0 { then } else { otherwise }))
            }
            Instruction::Load { into, base, offset } => (into, machine.memory[read(base) as usize + offset]),
            Instruction::Host(into, operation, operands) => {
                let arguments = std::array::from_fn(|index| operands.get(index).map_or(0, read));
                (into, machine.host.call(&mut machine.memory, operation.code, arguments))
            }
            Instruction::Call(into, callee, argument) => (into, run(program, *callee, machine, read(argument))),
            Instruction::Store { value, base, offset } => {
                machine.memory[read(base) as usize + offset] = read(value);
                continue;
            }
            Instruction::Label { .. } => continue,
            Instruction::Jump(label) => {
                next = target(*label);
                continue;
            }
            Instruction::Branch(condition, then, otherwise) => {
                next = target(if read(condition) != 0 { *then } else { *otherwise });
                continue;
            }
            Instruction::Switch(value, cases, otherwise) => {
                let case = cases.binary_search_by_key(&(read(value) as i64), |(case, _)| *case);
                next = target(case.map_or(*otherwise, |case| cases[case].1));
                continue;
            }
            Instruction::Return(value) => return read(value),
        };
        registers[into.index as usize] = value;
    }
}
