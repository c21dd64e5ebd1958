//! Native code against the interpreter, on random low-level programs.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{
    Backend, Binary, Builder, Class, Executable, Function, Host, HostOp, Machine, Memory, Operand, Register, Unary,
};

const WORDS: usize = 16;
const INTS: [i64; 9] = [0, 1, -1, 2, 7, -13, 1 << 40, i64::MAX, i64::MIN];
const REALS: [f64; 10] = [0.0, -0.0, 1.0, -2.5, 0.1, 1e300, -1e19, 5e-324, f64::INFINITY, f64::NAN];

/// Mixes its arguments, and moves the memory as a growing model does.
#[derive(Default, PartialEq, Debug)]
struct Mixer(u64);

impl Host for Mixer {
    fn call(&mut self, memory: &mut Memory, operation: u8, [a, b, ..]: [u64; 4]) -> u64 {
        memory.resize(memory.len() + 100);
        self.0 = (self.0 ^ a).rotate_left(operation.into()).wrapping_add(b);
        self.0
    }
}

struct Writer {
    random: Xoshiro256PlusPlus,
    code: Builder,
    variables: Vec<Register>,
    callees: u32,
}

impl Writer {
    fn class(&mut self) -> Class {
        if self.random.random() { Class::Int } else { Class::Real }
    }

    fn variable(&mut self, class: Class) -> Register {
        let fitting: Vec<Register> =
            self.variables.iter().copied().filter(|variable| variable.class == class).collect();
        *fitting.choose(&mut self.random).unwrap()
    }

    /// The sign and payload of a NaN are not specified, so none may reach an integer or the memory.
    fn plain(&mut self, value: Operand) -> Operand {
        let same = self.code.eq(value, value);
        self.code.select(same, value, Operand::constant(value.class(), 0))
    }

    fn value(&mut self, class: Class, depth: u32) -> Operand {
        let kind = self.random.random_range(0..if depth == 0 { 2 } else { 9 });
        let mut operand = |class| self.value(class, depth - 1);
        match (kind, class) {
            (0, Class::Int) => (*INTS.choose(&mut self.random).unwrap()).into(),
            (0, Class::Real) => (*REALS.choose(&mut self.random).unwrap()).into(),
            (1, _) => self.variable(class).into(),
            (2, _) => {
                let (condition, then, otherwise) = (operand(Class::Int), operand(class), operand(class));
                self.code.select(condition, then, otherwise)
            }
            (3, _) => {
                let index = operand(Class::Int);
                let index = self.code.and(index, 7i64);
                self.code.load(class, index, self.random.random_range(0..WORDS - 7))
            }
            (4, Class::Int) => {
                let real = operand(Class::Real);
                let (operator, real) =
                    if self.random.random() { (Unary::ToInt, real) } else { (Unary::Bits, self.plain(real)) };
                self.code.unary(operator, real)
            }
            (4, Class::Real) => {
                let int = operand(Class::Int);
                self.code.unary(if self.random.random() { Unary::ToReal } else { Unary::FromBits }, int)
            }
            (5, Class::Int) => {
                let (a, b) = (operand(Class::Real), operand(Class::Real));
                self.code.binary(
                    *[Binary::Equal, Binary::NotEqual, Binary::Less, Binary::LessEqual]
                        .choose(&mut self.random)
                        .unwrap(),
                    a,
                    b,
                )
            }
            (5, Class::Real) => {
                let real = operand(class);
                self.code.unary(
                    *[Unary::Negate, Unary::Abs, Unary::Sqrt, Unary::Floor].choose(&mut self.random).unwrap(),
                    real,
                )
            }
            _ => {
                use Binary::*;
                let (a, mut b) = (operand(class), operand(class));
                let all = [
                    Add,
                    Subtract,
                    Multiply,
                    Divide,
                    Equal,
                    NotEqual,
                    Less,
                    LessEqual,
                    And,
                    Or,
                    UnsignedLess,
                    UnsignedMin,
                    AddOverflows,
                    SubtractOverflows,
                    MultiplyOverflows,
                ];
                let operator =
                    *all[..if class == Class::Real { 4 } else { all.len() }].choose(&mut self.random).unwrap();
                if (operator, class) == (Divide, Class::Int) {
                    let even = self.code.and(b, !3i64);
                    b = self.code.or(even, 2i64);
                }
                self.code.binary(operator, a, b)
            }
        }
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.random_range(1..6) {
            let class = self.class();
            let (value, variable) = (self.value(class, 3), self.variable(class));
            let value = self.plain(value);
            match self.random.random_range(0..if depth == 0 { 4 } else { 6 }) {
                0 => self.code.store(self.random.random_range(0..WORDS), 0, value),
                1 => {
                    let operation = HostOp { code: self.random.random_range(0..64), result: class, moves_memory: true };
                    let other = self.value(Class::Int, 1);
                    let result = self.code.host(operation, &[value, other]);
                    self.code.set(variable, result);
                }
                2 if self.callees > 0 && class == Class::Int => {
                    let result = self.code.call(self.random.random_range(0..self.callees), value);
                    self.code.set(variable, result);
                }
                4 => {
                    let (condition, skip) = (self.value(Class::Int, 2), self.code.label());
                    self.code.jump_unless(condition, skip);
                    self.statements(depth - 1);
                    self.code.place(skip);
                }
                5 => {
                    let (left, top) = (self.code.variable(3i64), self.code.label());
                    self.code.place(top);
                    self.statements(depth - 1);
                    let fewer = self.code.sub(left, 1i64);
                    self.code.set(left, fewer);
                    self.code.jump_if(fewer, top);
                }
                _ => self.code.set(variable, value),
            }
        }
    }
}

fn function(seed: u64, callees: u32) -> Function {
    let mut code = Builder::new(format!("random {seed}"));
    let variables =
        [Builder::ARGUMENT, 5i64.into(), 0.5.into(), (-3.0).into()].map(|start| code.variable(start)).to_vec();
    let mut writer = Writer { random: Xoshiro256PlusPlus::seed_from_u64(seed), code, variables, callees };
    writer.statements(2);
    let result = writer.value(Class::Int, 2);
    writer.code.ret(result);
    writer.code.finish()
}

#[test]
fn native_code_agrees_with_the_interpreter() {
    for seed in 0..150 {
        let program: Vec<Function> = (0..3).map(|index| function(3 * seed + u64::from(index), index)).collect();
        let [native, interpreted] = [Backend::Native, Backend::Interpreted].map(|backend| {
            let mut machine = Machine { memory: Memory::default(), host: Mixer::default() };
            machine.memory.resize(WORDS);
            let code = Executable::new(program.clone(), backend).unwrap();
            (INTS.map(|argument| code.call(2, &mut machine, argument as u64)), machine.memory.to_vec(), machine.host)
        });
        assert_eq!(native, interpreted, "seed {seed}");
    }
}
