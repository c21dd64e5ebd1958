//! Turns code into machine code with Cranelift.

use std::error::Error;
use std::sync::Mutex;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, MemFlagsData, Signature, Type, Value};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch, Variable};
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{FuncId, Module};

use super::code::{Binary, Class, Function, Instruction, Operand, Program, Unary};
use super::{Host, Machine};

/// Every function takes the machine and its argument.
type Entry = unsafe extern "C" fn(*mut (), u64) -> u64;
type Trampoline<H> = extern "C" fn(&mut Machine<H>, u64, u64, u64, u64) -> u64;

#[derive(Default)]
pub struct Native {
    pub entries: Vec<Entry>,
    /// Only owns the code. The lock is never taken; it lets threads share the entries.
    module: Mutex<Option<JITModule>>,
}

extern "C" fn trampoline<H: Host, const OPERATION: u8>(
    machine: &mut Machine<H>,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
) -> u64 {
    machine.host.call(&mut machine.memory, OPERATION, [a, b, c, d])
}

fn trampolines<H: Host>() -> Vec<Trampoline<H>> {
    macro_rules! rows {
        ($($row:literal)*) => { [$(rows!(@ $row: 0 1 2 3 4 5 6 7)),*].concat() };
        (@ $row:literal: $($column:literal)*) => { [$(trampoline::<H, { $row * 8 + $column }> as Trampoline<H>),*] };
    }
    rows!(0 1 2 3 4 5 6 7 8 9 10 11 12)
}

impl Native {
    pub fn compile<H: Host>(program: &Program) -> Result<Self, String> {
        let hosts: Vec<usize> = trampolines::<H>().into_iter().map(|function| function as usize).collect();
        Self::build(program, &hosts).map_err(|error| error.to_string())
    }

    fn build(program: &Program, hosts: &[usize]) -> Result<Self, Box<dyn Error>> {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed")?;
        flags.set("is_pic", "false")?;
        flags.set("unwind_info", "false")?;
        flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" })?;
        let isa = cranelift_native::builder()?.finish(settings::Flags::new(flags))?;
        let mut jit = JITBuilder::with_isa(isa, cranelift_module::default_libcall_names());
        // One arena keeps all functions within reach of a relative call.
        let instructions: usize = program.iter().map(|function| function.code.len() + 4).sum();
        jit.memory_provider(Box::new(ArenaMemoryProvider::new_with_size((1 << 20) + 256 * instructions)?));
        let mut native = Self { entries: Vec::new(), module: Mutex::new(Some(JITModule::new(jit))) };
        let module = native.module.get_mut().ok().and_then(Option::as_mut).expect("the module was just made");

        let entry = signature(module, 2);
        let ids = program
            .iter()
            .map(|_| module.declare_anonymous_function(&entry).map_err(Box::new))
            .collect::<Result<Vec<_>, _>>()?;
        let mut context = module.make_context();
        let mut scratch = FunctionBuilderContext::new();
        for (function, &id) in program.iter().zip(&ids) {
            context.func.signature = entry.clone();
            let builder = FunctionBuilder::new(&mut context.func, &mut scratch);
            Translator::new(builder, module, function, &ids, hosts).translate(function);
            module.define_function(id, &mut context).map_err(|error| format!("{}: {error:?}", function.name))?;
            module.clear_context(&mut context);
        }
        module.finalize_definitions()?;
        // SAFETY: each function was defined with the signature of `Entry`, in the platform's C convention.
        let entry = |&id| unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
        native.entries = ids.iter().map(entry).collect();
        Ok(native)
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().ok().and_then(Option::take) {
            // SAFETY: the entries are only called through `&self`, so none is running or will run.
            unsafe { module.free_memory() };
        }
    }
}

fn signature(module: &JITModule, parameters: usize) -> Signature {
    let mut signature = module.make_signature();
    signature.params = vec![AbiParam::new(I64); parameters];
    signature.returns = vec![AbiParam::new(I64)];
    signature
}

fn machine_type(class: Class) -> Type {
    match class {
        Class::Int => I64,
        Class::Real => F64,
    }
}

/// Where a register's value is found. Most are set once, and need no search for their definition.
#[derive(Clone, Copy)]
enum Home {
    Unset,
    Once(Value),
    Variable(Variable),
}

struct Translator<'a> {
    builder: FunctionBuilder<'a>,
    module: &'a mut JITModule,
    functions: &'a [FuncId],
    hosts: &'a [usize],
    homes: Vec<Home>,
    blocks: Vec<Option<Block>>,
    machine: Value,
    memory: Variable,
}

impl<'a> Translator<'a> {
    fn new(
        mut builder: FunctionBuilder<'a>,
        module: &'a mut JITModule,
        function: &Function,
        functions: &'a [FuncId],
        hosts: &'a [usize],
    ) -> Self {
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let (machine, argument) = (builder.block_params(entry)[0], builder.block_params(entry)[1]);
        let blocks = function.labels.iter().map(|place| place.map(|_| builder.create_block())).collect();
        let mut homes = vec![Home::Unset; function.registers.len()];
        homes[0] = Home::Once(argument);
        for instruction in &function.code {
            if let Instruction::Copy(register, _) = instruction
                && let home @ Home::Unset = &mut homes[register.index as usize]
            {
                *home = Home::Variable(builder.declare_var(machine_type(register.class)));
            }
        }
        let memory = builder.declare_var(I64);
        Self { builder, module, functions, hosts, homes, blocks, machine, memory }
    }

    fn translate(mut self, function: &Function) {
        self.find_memory();
        for instruction in &function.code {
            self.instruction(instruction);
        }
        self.builder.seal_all_blocks();
        self.builder.finalize(self.module.target_config());
    }

    fn find_memory(&mut self) {
        let base = self.builder.ins().load(I64, MemFlagsData::trusted(), self.machine, 0);
        self.builder.def_var(self.memory, base);
    }

    fn block(&self, label: u32) -> Block {
        self.blocks[label as usize].expect("a label that is jumped to is placed")
    }

    fn value(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Int(value) => self.builder.ins().iconst(I64, value),
            Operand::Real(value) => self.builder.ins().f64const(value),
            Operand::Register(register) => match self.homes[register.index as usize] {
                Home::Once(value) => value,
                Home::Variable(variable) => self.builder.use_var(variable),
                Home::Unset => self.value(Operand::constant(register.class, 0)),
            },
        }
    }

    fn cast(&mut self, value: Value, to: Type) -> Value {
        if self.builder.func.dfg.value_type(value) == to {
            value
        } else {
            self.builder.ins().bitcast(to, MemFlagsData::new(), value)
        }
    }

    /// A pointer and a displacement in bytes.
    fn address(&mut self, base: Operand, offset: usize) -> (Value, i32) {
        let memory = self.builder.use_var(self.memory);
        let fixed =
            base.bits().and_then(|base| i32::try_from((base as usize).wrapping_add(offset).wrapping_mul(8)).ok());
        if let Some(bytes) = fixed {
            return (memory, bytes);
        }
        let base = self.value(base);
        let bytes = self.builder.ins().ishl_imm_u(base, 3);
        let pointer = self.builder.ins().iadd(memory, bytes);
        match i32::try_from(8 * offset) {
            Ok(bytes) => (pointer, bytes),
            Err(_) => (self.builder.ins().iadd_imm_u(pointer, 8 * offset as i64), 0),
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let (into, value) = match *instruction {
            Instruction::Copy(into, value) => (into, self.value(value)),
            Instruction::Unary(into, operator, operand) => (into, self.unary(operator, operand)),
            Instruction::Binary(into, operator, left, right) => (into, self.binary(operator, left, right)),
            Instruction::Select(into, condition, then, otherwise) => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(|operand| self.value(operand));
                (into, self.builder.ins().select(condition, then, otherwise))
            }
            Instruction::Load { into, base, offset } => {
                let (pointer, bytes) = self.address(base, offset);
                (into, self.builder.ins().load(machine_type(into.class), MemFlagsData::trusted(), pointer, bytes))
            }
            Instruction::Host(into, operation, ref operands) => {
                // The C convention lets a caller leave out trailing register arguments that the callee ignores.
                let mut arguments = vec![self.machine];
                for &operand in operands {
                    let value = self.value(operand.bits().map_or(operand, |bits| Operand::Int(bits as i64)));
                    arguments.push(self.cast(value, I64));
                }
                let signature = self.builder.import_signature(signature(self.module, arguments.len()));
                let callee = self.builder.ins().iconst(I64, self.hosts[operation.code as usize] as i64);
                let call = self.builder.ins().call_indirect(signature, callee, &arguments);
                if operation.moves_memory {
                    self.find_memory();
                }
                (into, self.cast(self.builder.inst_results(call)[0], machine_type(into.class)))
            }
            Instruction::Call(into, callee, argument) => {
                let callee = self.module.declare_func_in_func(self.functions[callee as usize], self.builder.func);
                let arguments = [self.machine, self.value(argument)];
                let call = self.builder.ins().call(callee, &arguments);
                self.find_memory();
                (into, self.builder.inst_results(call)[0])
            }
            _ => return self.effect(instruction),
        };
        match &mut self.homes[into.index as usize] {
            Home::Variable(variable) => self.builder.def_var(*variable, value),
            home => *home = Home::Once(value),
        }
    }

    fn effect(&mut self, instruction: &Instruction) {
        match *instruction {
            Instruction::Store { value, base, offset } => {
                let value = self.value(value);
                let (pointer, bytes) = self.address(base, offset);
                self.builder.ins().store(MemFlagsData::trusted(), value, pointer, bytes);
            }
            Instruction::Label { label, cold } => {
                let block = self.block(label);
                self.builder.switch_to_block(block);
                if cold {
                    self.builder.set_cold_block(block);
                }
            }
            Instruction::Jump(label) => {
                let block = self.block(label);
                self.builder.ins().jump(block, &[]);
            }
            Instruction::Branch(condition, then, otherwise) => {
                let (condition, then, otherwise) = (self.value(condition), self.block(then), self.block(otherwise));
                self.builder.ins().brif(condition, then, &[], otherwise, &[]);
            }
            Instruction::Switch(value, ref cases, otherwise) => {
                let (value, otherwise, mut switch) = (self.value(value), self.block(otherwise), Switch::new());
                cases.iter().for_each(|&(case, label)| switch.set_entry((case as u64).into(), self.block(label)));
                switch.emit(&mut self.builder, value, otherwise);
            }
            Instruction::Return(value) => {
                let value = self.value(value);
                self.builder.ins().return_(&[value]);
            }
            _ => unreachable!("{instruction:?} has a result"),
        }
    }

    fn unary(&mut self, operator: Unary, operand: Operand) -> Value {
        let value = self.value(operand);
        let ins = self.builder.ins();
        match operator {
            Unary::Negate => ins.fneg(value),
            Unary::Abs => ins.fabs(value),
            Unary::Sqrt => ins.sqrt(value),
            Unary::Floor => ins.floor(value),
            Unary::ToReal => ins.fcvt_from_sint(F64, value),
            Unary::ToInt => ins.fcvt_to_sint_sat(I64, value),
            Unary::Bits | Unary::FromBits => self.cast(value, machine_type(operator.result())),
        }
    }

    fn binary(&mut self, operator: Binary, left: Operand, right: Operand) -> Value {
        let (a, b) = (self.value(left), self.value(right));
        let ins = self.builder.ins();
        let truth = match (operator, left.class()) {
            (Binary::Add, Class::Real) => return ins.fadd(a, b),
            (Binary::Subtract, Class::Real) => return ins.fsub(a, b),
            (Binary::Multiply, Class::Real) => return ins.fmul(a, b),
            (Binary::Divide, Class::Real) => return ins.fdiv(a, b),
            (Binary::Equal, Class::Real) => ins.fcmp(FloatCC::Equal, a, b),
            (Binary::NotEqual, Class::Real) => ins.fcmp(FloatCC::NotEqual, a, b),
            (Binary::Less, Class::Real) => ins.fcmp(FloatCC::LessThan, a, b),
            (Binary::LessEqual, Class::Real) => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            (Binary::Add, _) => return ins.iadd(a, b),
            (Binary::Subtract, _) => return ins.isub(a, b),
            (Binary::Multiply, _) => return ins.imul(a, b),
            (Binary::Divide, _) => return ins.sdiv(a, b),
            (Binary::And, _) => return ins.band(a, b),
            (Binary::Or, _) => return ins.bor(a, b),
            (Binary::UnsignedMin, _) => return ins.umin(a, b),
            (Binary::Equal, _) => ins.icmp(IntCC::Equal, a, b),
            (Binary::NotEqual, _) => ins.icmp(IntCC::NotEqual, a, b),
            (Binary::Less, _) => ins.icmp(IntCC::SignedLessThan, a, b),
            (Binary::LessEqual, _) => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            (Binary::UnsignedLess, _) => ins.icmp(IntCC::UnsignedLessThan, a, b),
            (Binary::AddOverflows, _) => ins.sadd_overflow(a, b).1,
            (Binary::SubtractOverflows, _) => ins.ssub_overflow(a, b).1,
            (Binary::MultiplyOverflows, _) => ins.smul_overflow(a, b).1,
        };
        self.builder.ins().uextend(I64, truth)
    }
}
