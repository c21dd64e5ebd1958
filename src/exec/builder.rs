//! Writes one function, folding constants and dropping code that nothing reaches.

use super::code::{Binary, Class, Function, FunctionId, HostOp, Instruction, Label, Operand, Register, Unary};

/// Up to this many cases are tested one after another.
const LONGEST_CASCADE: usize = 3;

pub struct Builder {
    function: Function,
    wanted: Vec<bool>,
    cold: Vec<bool>,
    reachable: bool,
    in_cold_code: bool,
}

macro_rules! binary_methods {
    ($($name:ident => $operator:ident),*) => {
        $(pub fn $name(&mut self, left: impl Into<Operand>, right: impl Into<Operand>) -> Operand {
            self.binary(Binary::$operator, left.into(), right.into())
        })*
    };
}

impl Builder {
    pub const ARGUMENT: Operand = Operand::Register(Register { index: 0, class: Class::Int });

    pub fn new(name: String) -> Self {
        let function = Function { name, registers: vec![Class::Int], ..Function::default() };
        Self { function, wanted: Vec::new(), cold: Vec::new(), reachable: true, in_cold_code: false }
    }

    /// Ends the function, which returns 0 where it runs off its end.
    pub fn finish(mut self) -> Function {
        self.ret(Operand::Int(0));
        self.function
    }

    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    fn emit(&mut self, instruction: Instruction) {
        if self.reachable {
            self.reachable = !matches!(
                instruction,
                Instruction::Jump(_) | Instruction::Branch(..) | Instruction::Switch(..) | Instruction::Return(_)
            );
            self.function.code.push(instruction);
        }
    }

    fn compute(&mut self, class: Class, instruction: impl FnOnce(Register) -> Instruction) -> Operand {
        let register = self.register(class);
        self.emit(instruction(register));
        register.into()
    }

    pub fn register(&mut self, class: Class) -> Register {
        self.function.registers.push(class);
        Register { index: self.function.registers.len() as u32 - 1, class }
    }

    /// A new register that holds `value` until it is set again.
    pub fn variable(&mut self, value: impl Into<Operand>) -> Register {
        let value = value.into();
        let register = self.register(value.class());
        self.set(register, value);
        register
    }

    pub fn set(&mut self, register: Register, value: impl Into<Operand>) {
        let value = value.into();
        debug_assert_eq!(register.class, value.class());
        self.emit(Instruction::Copy(register, value));
    }

    pub fn unary(&mut self, operator: Unary, operand: Operand) -> Operand {
        match operand.bits() {
            Some(bits) => Operand::constant(operator.result(), operator.apply(bits)),
            None => self.compute(operator.result(), |into| Instruction::Unary(into, operator, operand)),
        }
    }

    pub fn abs(&mut self, operand: Operand) -> Operand {
        self.unary(Unary::Abs, operand)
    }

    pub fn binary(&mut self, operator: Binary, left: Operand, right: Operand) -> Operand {
        debug_assert_eq!(left.class(), right.class(), "{operator:?} in {}", self.function.name);
        let class = operator.result(left.class());
        match (left.bits(), right.bits()) {
            (Some(a), Some(b)) => Operand::constant(class, operator.apply(left.class(), a, b)),
            _ => self.compute(class, |into| Instruction::Binary(into, operator, left, right)),
        }
    }

    binary_methods!(add => Add, sub => Subtract, mul => Multiply, div => Divide, and => And, or => Or);
    binary_methods!(eq => Equal, ne => NotEqual, lt => Less, le => LessEqual, below => UnsignedLess);

    pub fn not(&mut self, truth: Operand) -> Operand {
        self.eq(truth, Operand::Int(0))
    }

    pub fn select(&mut self, condition: Operand, then: impl Into<Operand>, otherwise: impl Into<Operand>) -> Operand {
        let (then, otherwise) = (then.into(), otherwise.into());
        match condition.bits() {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.compute(then.class(), |into| Instruction::Select(into, condition, then, otherwise)),
        }
    }

    pub fn load(&mut self, class: Class, base: impl Into<Operand>, offset: usize) -> Operand {
        self.compute(class, |into| Instruction::Load { into, base: base.into(), offset })
    }

    pub fn int_at(&mut self, base: impl Into<Operand>, offset: usize) -> Operand {
        self.load(Class::Int, base, offset)
    }

    pub fn real_at(&mut self, base: impl Into<Operand>, offset: usize) -> Operand {
        self.load(Class::Real, base, offset)
    }

    pub fn store(&mut self, base: impl Into<Operand>, offset: usize, value: impl Into<Operand>) {
        self.emit(Instruction::Store { value: value.into(), base: base.into(), offset });
    }

    /// Replaces a word with the operator's result on it and `operand`, and gives that result.
    pub fn update(
        &mut self,
        base: impl Into<Operand>,
        offset: usize,
        operator: Binary,
        operand: impl Into<Operand>,
    ) -> Operand {
        let (base, operand) = (base.into(), operand.into());
        let old = self.load(operand.class(), base, offset);
        let new = self.binary(operator, old, operand);
        self.store(base, offset, new);
        new
    }

    pub fn host(&mut self, operation: impl Into<HostOp>, arguments: &[Operand]) -> Operand {
        let operation = operation.into();
        self.compute(operation.result, |into| Instruction::Host(into, operation, arguments.to_vec()))
    }

    pub fn call(&mut self, function: FunctionId, argument: impl Into<Operand>) -> Operand {
        self.compute(Class::Int, |into| Instruction::Call(into, function, argument.into()))
    }

    pub fn label(&mut self) -> Label {
        self.function.labels.push(None);
        self.wanted.push(false);
        self.cold.push(self.in_cold_code);
        self.wanted.len() as Label - 1
    }

    /// A label for code that seldom runs.
    pub fn cold_label(&mut self) -> Label {
        let label = self.label();
        self.cold[label as usize] = true;
        label
    }

    /// Continues at `label`, into which the code so far falls.
    pub fn place(&mut self, label: Label) {
        self.jump(label);
        if self.wanted[label as usize] {
            self.reachable = true;
            self.in_cold_code = self.cold[label as usize];
            self.function.labels[label as usize] = Some(self.function.code.len());
            self.emit(Instruction::Label { label, cold: self.in_cold_code });
        }
    }

    pub fn jump(&mut self, label: Label) {
        self.wanted[label as usize] |= self.reachable;
        self.emit(Instruction::Jump(label));
    }

    pub fn branch(&mut self, condition: Operand, then: Label, otherwise: Label) {
        match condition.bits() {
            Some(0) => self.jump(otherwise),
            Some(_) => self.jump(then),
            None => {
                self.wanted[then as usize] |= self.reachable;
                self.wanted[otherwise as usize] |= self.reachable;
                self.emit(Instruction::Branch(condition, then, otherwise));
            }
        }
    }

    pub fn jump_if(&mut self, condition: Operand, label: Label) {
        if condition != Operand::Int(0) {
            let next = self.label();
            self.branch(condition, label, next);
            self.place(next);
        }
    }

    pub fn jump_unless(&mut self, condition: Operand, label: Label) {
        if condition.bits().is_none_or(|bits| bits == 0) {
            let next = self.label();
            self.branch(condition, next, label);
            self.place(next);
        }
    }

    /// Goes to the label of `value`, or else to `otherwise`. The values must differ.
    pub fn switch(&mut self, value: Operand, mut cases: Vec<(i64, Label)>, otherwise: Label) {
        if cases.len() <= LONGEST_CASCADE {
            for (case, label) in cases {
                let matches = self.eq(value, case);
                self.jump_if(matches, label);
            }
            return self.jump(otherwise);
        }
        cases.sort_unstable();
        for label in cases.iter().map(|(_, label)| *label).chain([otherwise]) {
            self.wanted[label as usize] |= self.reachable;
        }
        self.emit(Instruction::Switch(value, cases, otherwise));
    }

    pub fn ret(&mut self, value: Operand) {
        self.emit(Instruction::Return(value));
    }
}
