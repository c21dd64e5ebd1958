//! The low-level code, and what each of its operators computes.

pub type FunctionId = u32;
pub type Label = u32;

/// Booleans are the integers 0 and 1, and addresses are integers too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Int,
    Real,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub index: u32,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Register(Register),
    Int(i64),
    Real(f64),
}

impl Operand {
    pub fn constant(class: Class, bits: u64) -> Self {
        match class {
            Class::Int => Operand::Int(bits as i64),
            Class::Real => Operand::Real(f64::from_bits(bits)),
        }
    }

    pub fn class(self) -> Class {
        match self {
            Operand::Register(register) => register.class,
            Operand::Int(_) => Class::Int,
            Operand::Real(_) => Class::Real,
        }
    }

    pub fn bits(self) -> Option<u64> {
        match self {
            Operand::Register(_) => None,
            Operand::Int(value) => Some(value as u64),
            Operand::Real(value) => Some(value.to_bits()),
        }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Operand::Register(register)
    }
}

impl From<i64> for Operand {
    fn from(value: i64) -> Self {
        Operand::Int(value)
    }
}

impl From<usize> for Operand {
    fn from(value: usize) -> Self {
        Operand::Int(value as i64)
    }
}

impl From<f64> for Operand {
    fn from(value: f64) -> Self {
        Operand::Real(value)
    }
}

/// An operation of the host. Operands and results pass as their bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HostOp {
    pub code: u8,
    pub result: Class,
    /// Whether the memory may be somewhere else afterwards.
    pub moves_memory: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    Copy(Register, Operand),
    Unary(Register, Unary, Operand),
    Binary(Register, Binary, Operand, Operand),
    Select(Register, Operand, Operand, Operand),
    Load {
        into: Register,
        base: Operand,
        offset: usize,
    },
    Store {
        value: Operand,
        base: Operand,
        offset: usize,
    },
    Host(Register, HostOp, Vec<Operand>),
    Call(Register, FunctionId, Operand),
    Label {
        label: Label,
        cold: bool,
    },
    Jump(Label),
    /// Goes to the first label if the operand is not zero.
    Branch(Operand, Label, Label),
    /// Goes to the label of the operand's value, or else to the last. The values are in order.
    Switch(Operand, Vec<(i64, Label)>, Label),
    Return(Operand),
}

/// Takes one integer, in register 0, and returns one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub name: String,
    pub registers: Vec<Class>,
    pub code: Vec<Instruction>,
    /// Where in `code` each label stands, if anything jumps to it.
    pub labels: Vec<Option<usize>>,
}

pub type Program = Vec<Function>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    Floor,
    ToReal,
    /// Rounds toward zero and saturates; NaN gives 0.
    ToInt,
    /// The bits of a real as an integer.
    Bits,
    FromBits,
}

/// Arithmetic and comparisons take two operands of either class. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// Integers round toward zero. Dividing one by zero, or the least by -1, is the builder's to rule out.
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
}

impl Unary {
    pub fn result(self) -> Class {
        if matches!(self, Unary::ToInt | Unary::Bits) { Class::Int } else { Class::Real }
    }

    pub fn apply(self, bits: u64) -> u64 {
        let real = f64::from_bits(bits);
        match self {
            Unary::Negate => (-real).to_bits(),
            Unary::Abs => real.abs().to_bits(),
            Unary::Sqrt => real.sqrt().to_bits(),
            Unary::Floor => real.floor().to_bits(),
            Unary::ToReal => (bits as i64 as f64).to_bits(),
            Unary::ToInt => real as i64 as u64,
            Unary::Bits | Unary::FromBits => bits,
        }
    }
}

impl Binary {
    pub fn result(self, operands: Class) -> Class {
        if matches!(self, Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide) {
            operands
        } else {
            Class::Int
        }
    }

    pub fn apply(self, operands: Class, left: u64, right: u64) -> u64 {
        let (a, b) = (left as i64, right as i64);
        let (x, y) = (f64::from_bits(left), f64::from_bits(right));
        match (self, operands) {
            (Binary::Add, Class::Real) => (x + y).to_bits(),
            (Binary::Subtract, Class::Real) => (x - y).to_bits(),
            (Binary::Multiply, Class::Real) => (x * y).to_bits(),
            (Binary::Divide, Class::Real) => (x / y).to_bits(),
            (Binary::Equal, Class::Real) => (x == y).into(),
            (Binary::NotEqual, Class::Real) => (x != y).into(),
            (Binary::Less, Class::Real) => (x < y).into(),
            (Binary::LessEqual, Class::Real) => (x <= y).into(),
            (Binary::Add, _) => left.wrapping_add(right),
            (Binary::Subtract, _) => left.wrapping_sub(right),
            (Binary::Multiply, _) => left.wrapping_mul(right),
            (Binary::Divide, _) => a.checked_div(b).unwrap_or(0) as u64,
            (Binary::Equal, _) => (a == b).into(),
            (Binary::NotEqual, _) => (a != b).into(),
            (Binary::Less, _) => (a < b).into(),
            (Binary::LessEqual, _) => (a <= b).into(),
            (Binary::And, _) => left & right,
            (Binary::Or, _) => left | right,
            (Binary::UnsignedLess, _) => (left < right).into(),
            (Binary::UnsignedMin, _) => left.min(right),
            (Binary::AddOverflows, _) => a.checked_add(b).is_none().into(),
            (Binary::SubtractOverflows, _) => a.checked_sub(b).is_none().into(),
            (Binary::MultiplyOverflows, _) => a.checked_mul(b).is_none().into(),
        }
    }
}
