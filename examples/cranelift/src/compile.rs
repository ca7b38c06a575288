//! Compiles a module into any of Cranelift's back ends. Its state lies in symbols, so there is one instance.
use crate::debug::{Additions, Description, Positions};
use crate::environment::Environment;
use crate::guest::{Body, Guest};
use anyhow::{Context, Result};
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{types, AbiParam, InstBuilder, Signature, Type, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module};
use cranelift_wasm::wasmparser::{types::CoreTypeId, ValType};
use cranelift_wasm::FuncTranslator;

pub const ENTRY: &str = "wasm_enter";
pub const MEMORY: &str = "wasm_memory";
pub const GLOBALS: &str = "wasm_globals";
pub const GLOBAL_SIZE: usize = 8;

pub struct Compiler<'a, M: Module> {
    pub module: M,
    pub guest: Guest<'a>,
    pub functions: Vec<FuncId>,
    pub memory: DataId,
    pub globals: DataId,
    pub table: DataId,
}

pub fn function_name(index: u32) -> String {
    format!("wasm_function_{index}")
}

pub fn value_type(wasm: ValType) -> Type {
    match wasm {
        ValType::I32 => types::I32,
        ValType::I64 | ValType::Ref(_) => types::I64,
        ValType::F32 => types::F32,
        ValType::F64 => types::F64,
        ValType::V128 => types::I8X16,
    }
}

impl<'a, M: Module> Compiler<'a, M> {
    pub fn new(mut module: M, guest: Guest<'a>, linkage: Linkage) -> Result<Self> {
        let memory = module.declare_data(MEMORY, Linkage::Import, true, false)?;
        let globals = module.declare_data(GLOBALS, Linkage::Local, true, false)?;
        let table = module.declare_data("wasm_table", Linkage::Local, true, false)?;
        let mut compiler = Self { module, guest, functions: vec![], memory, globals, table };
        for index in 0..compiler.guest.types.core_function_count() {
            let signature = compiler.signature(compiler.guest.types.core_function_at(index));
            let (name, linkage) = match compiler.guest.parts.imports.get(index as usize) {
                Some(import) => (format!("wasi_{import}"), Linkage::Import),
                None => (function_name(index), linkage),
            };
            compiler.functions.push(compiler.module.declare_function(&name, linkage, &signature)?);
        }
        let values = compiler.guest.parts.globals.iter().flat_map(|value| value.to_le_bytes());
        compiler.module.define_data(globals, &data(values.collect()))?;
        compiler.define_table()?;
        Ok(compiler)
    }

    pub fn signature(&self, id: CoreTypeId) -> Signature {
        let wasm = self.guest.types[id].unwrap_func();
        let convert = |list: &[ValType]| list.iter().map(|&wasm| AbiParam::new(value_type(wasm))).collect();
        Signature { params: convert(wasm.params()), returns: convert(wasm.results()), ..self.module.make_signature() }
    }

    pub fn table_size(&self) -> u64 {
        let types = &self.guest.types;
        if types.table_count() > 0 {
            types.table_at(0).initial
        } else {
            0
        }
    }

    fn define_table(&mut self) -> Result<()> {
        let mut table = data(vec![0; 8 * self.table_size() as usize]);
        for &(slot, index) in &self.guest.parts.elements {
            let function = self.module.declare_func_in_data(self.functions[index as usize], &mut table);
            table.write_function_addr(8 * slot, function);
        }
        Ok(self.module.define_data(self.table, &table)?)
    }

    /// Calls a function of `runtime.c`. Each gives an `i32`, or nothing that is used.
    pub fn call_runtime(&mut self, mut at: FuncCursor, name: &str, args: &[Value]) -> Value {
        let mut signature = self.module.make_signature();
        signature.params.extend(args.iter().map(|&arg| AbiParam::new(at.func.dfg.value_type(arg))));
        signature.returns.push(AbiParam::new(types::I32));
        let id = self.module.declare_function(name, Linkage::Import, &signature).expect("one signature for each name");
        let callee = self.module.declare_func_in_func(id, at.func);
        let call = at.ins().call(callee, args);
        at.func.dfg.first_result(call)
    }

    /// With `additions`, it also describes the code.
    pub fn compile(&mut self, (function, body): Body, additions: Option<Additions>) -> Result<Option<Description>> {
        let index = function.index;
        let mut context = self.module.make_context();
        context.func.signature = self.signature(self.guest.types.core_function_at(index));
        let positions = Positions::of(&body, self.guest.parts.code_start)?;
        let mut environment = Environment::new(self, additions);
        FuncTranslator::new()
            .translate_body(&mut function.into_validator(Default::default()), body, &mut context.func, &mut environment)
            .with_context(|| format!("function {index}"))?;
        let additions = environment.additions;
        self.module.define_function(self.functions[index as usize], &mut context)?;
        let code = context.compiled_code().expect("it has just been compiled");
        Ok(additions.map(|additions| Description::new(index, code, &additions, positions)))
    }

    /// A function that sets the memory up and calls `_start`.
    pub fn define_entry(&mut self) -> Result<(FuncId, Description)> {
        let (mut context, mut scratch) = (self.module.make_context(), FunctionBuilderContext::new());
        let id = self.module.declare_function(ENTRY, Linkage::Export, &context.func.signature)?;
        let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        let block = builder.create_block();
        builder.switch_to_block(block);
        builder.seal_block(block);
        if self.guest.types.memory_count() > 0 {
            let pages = builder.ins().iconst(types::I32, self.guest.types.memory_at(0).initial as i64);
            self.call_runtime(builder.cursor(), "wasm_memory_grow", &[pages]);
        }
        for (offset, bytes) in self.guest.parts.data.clone() {
            let segment = self.module.declare_anonymous_data(false, false)?;
            self.module.define_data(segment, &data(bytes.to_vec()))?;
            let symbol = self.module.declare_data_in_func(segment, builder.func);
            let from = builder.ins().symbol_value(types::I64, symbol);
            let [to, size] = [offset as i64, bytes.len() as i64].map(|number| builder.ins().iconst(types::I32, number));
            self.call_runtime(builder.cursor(), "wasm_memory_load", &[to, from, size]);
        }
        let entry = self.module.declare_func_in_func(self.functions[self.guest.parts.entry as usize], builder.func);
        builder.ins().call(entry, &[]);
        builder.ins().return_(&[]);
        builder.finalize();
        self.module.define_function(id, &mut context)?;
        Ok((id, Description::stub(context.compiled_code().expect("it has just been compiled"))))
    }
}

fn data(mut bytes: Vec<u8>) -> DataDescription {
    // The JIT cannot allocate nothing.
    bytes.resize(bytes.len().max(1), 0);
    let mut description = DataDescription::new();
    description.define(bytes.into());
    description.set_align(8);
    description
}
