//! Answers what `cranelift-wasm` leaves to its embedder: where globals, the memory and functions are.
use crate::compile::{value_type, Compiler, GLOBAL_SIZE};
use crate::debug::Additions;
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::entity::PrimaryMap;
use cranelift_codegen::ir::{self, condcodes::IntCC, types, Inst, InstBuilder, MemFlags, SigRef, Value};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_module::Module;
use cranelift_wasm::wasmparser::{Operator, UnpackedIndex};
use cranelift_wasm::*;

pub struct Environment<'c, 'a, M: Module> {
    compiler: &'c mut Compiler<'a, M>,
    heaps: PrimaryMap<Heap, HeapData>,
    pub additions: Option<Additions>,
}

impl<'c, 'a, M: Module> Environment<'c, 'a, M> {
    pub fn new(compiler: &'c mut Compiler<'a, M>, additions: Option<Additions>) -> Self {
        Self { compiler, heaps: PrimaryMap::new(), additions }
    }
}

impl<M: Module> TypeConvert for Environment<'_, '_, M> {
    fn lookup_heap_type(&self, _: UnpackedIndex) -> WasmHeapType {
        unimplemented!("typed references")
    }

    fn lookup_type_index(&self, _: UnpackedIndex) -> EngineOrModuleTypeIndex {
        unimplemented!("typed references")
    }
}

impl<M: Module> TargetEnvironment for Environment<'_, '_, M> {
    fn target_config(&self) -> TargetFrontendConfig {
        self.compiler.module.target_config()
    }

    fn heap_access_spectre_mitigation(&self) -> bool {
        false
    }

    fn proof_carrying_code(&self) -> bool {
        false
    }

    fn reference_type(&self, _: WasmHeapType) -> (ir::Type, bool) {
        (types::I64, false)
    }
}

macro_rules! unsupported {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $(_: $parameter),*) -> WasmResult<$result> {
            Err(WasmError::Unsupported(stringify!($name).replace("translate_", "")))
        }
    )*};
}

impl<M: Module> FuncEnvironment for Environment<'_, '_, M> {
    fn after_locals(&mut self, count: usize) {
        if let Some(additions) = &mut self.additions {
            additions.declare(count);
        }
    }

    fn before_translate_function(&mut self, builder: &mut FunctionBuilder, _: &FuncTranslationState) -> WasmResult<()> {
        if let Some(additions) = &mut self.additions {
            additions.enter(builder);
        }
        Ok(())
    }

    fn before_translate_operator(
        &mut self,
        operator: &Operator,
        builder: &mut FunctionBuilder,
        state: &FuncTranslationState,
    ) -> WasmResult<()> {
        if let (Some(additions), true) = (&mut self.additions, state.reachable()) {
            additions.before(operator, builder);
        }
        Ok(())
    }

    fn after_translate_operator(
        &mut self,
        operator: &Operator,
        builder: &mut FunctionBuilder,
        state: &FuncTranslationState,
    ) -> WasmResult<()> {
        if let (Some(additions), true) = (&mut self.additions, state.reachable()) {
            additions.after(operator, builder);
        }
        Ok(())
    }

    fn make_global(&mut self, function: &mut ir::Function, index: GlobalIndex) -> WasmResult<GlobalVariable> {
        Ok(GlobalVariable::Memory {
            gv: self.compiler.module.declare_data_in_func(self.compiler.globals, function),
            offset: (GLOBAL_SIZE as i32 * index.as_u32() as i32).into(),
            ty: value_type(self.compiler.guest.types.global_at(index.as_u32()).content_type),
        })
    }

    fn heaps(&self) -> &PrimaryMap<Heap, HeapData> {
        &self.heaps
    }

    fn make_heap(&mut self, function: &mut ir::Function, index: MemoryIndex) -> WasmResult<Heap> {
        if index.as_u32() > 0 || self.compiler.guest.types.memory_at(0).memory64 {
            return Err(WasmError::Unsupported("several memories, or a 64-bit one".into()));
        }
        let pointer = self.compiler.module.declare_data_in_func(self.compiler.memory, function);
        let flags = MemFlags::trusted().with_readonly();
        let base = ir::GlobalValueData::Load { base: pointer, offset: 0.into(), global_type: types::I64, flags };
        Ok(self.heaps.push(HeapData {
            base: function.create_global_value(base),
            min_size: 0,
            max_size: None,
            offset_guard_size: 1 << 32,
            style: HeapStyle::Static { bound: 1 << 32 },
            index_type: types::I32,
            memory_type: None,
            page_size_log2: 16,
        }))
    }

    fn make_indirect_sig(&mut self, function: &mut ir::Function, index: TypeIndex) -> WasmResult<SigRef> {
        let id = self.compiler.guest.types.core_type_at(index.as_u32()).unwrap_sub();
        Ok(function.import_signature(self.compiler.signature(id)))
    }

    fn make_direct_func(&mut self, function: &mut ir::Function, index: FuncIndex) -> WasmResult<ir::FuncRef> {
        Ok(self.compiler.module.declare_func_in_func(self.compiler.functions[index.as_u32() as usize], function))
    }

    /// It does not check the callee's type.
    fn translate_call_indirect(
        &mut self,
        builder: &mut FunctionBuilder,
        _: TableIndex,
        _: TypeIndex,
        signature: SigRef,
        slot: Value,
        args: &[Value],
    ) -> WasmResult<Option<Inst>> {
        let is_inside = builder.ins().icmp_imm(IntCC::UnsignedLessThan, slot, self.compiler.table_size() as i64);
        builder.ins().trapz(is_inside, ir::TrapCode::TableOutOfBounds);
        let symbol = self.compiler.module.declare_data_in_func(self.compiler.table, builder.func);
        let table = builder.ins().symbol_value(types::I64, symbol);
        let slot = builder.ins().uextend(types::I64, slot);
        let offset = builder.ins().ishl_imm(slot, 3);
        let address = builder.ins().iadd(table, offset);
        let callee = builder.ins().load(types::I64, MemFlags::trusted(), address, 0);
        Ok(Some(builder.ins().call_indirect(signature, callee, args)))
    }

    fn translate_memory_grow(&mut self, at: FuncCursor, _: MemoryIndex, _: Heap, pages: Value) -> WasmResult<Value> {
        Ok(self.compiler.call_runtime(at, "wasm_memory_grow", &[pages]))
    }

    fn translate_memory_size(&mut self, at: FuncCursor, _: MemoryIndex, _: Heap) -> WasmResult<Value> {
        Ok(self.compiler.call_runtime(at, "wasm_memory_size", &[]))
    }

    fn translate_memory_copy(
        &mut self,
        at: FuncCursor,
        _: MemoryIndex,
        _: Heap,
        _: MemoryIndex,
        _: Heap,
        to: Value,
        from: Value,
        size: Value,
    ) -> WasmResult<()> {
        self.compiler.call_runtime(at, "wasm_memory_copy", &[to, from, size]);
        Ok(())
    }

    fn translate_memory_fill(
        &mut self,
        at: FuncCursor,
        _: MemoryIndex,
        _: Heap,
        to: Value,
        byte: Value,
        size: Value,
    ) -> WasmResult<()> {
        self.compiler.call_runtime(at, "wasm_memory_fill", &[to, byte, size]);
        Ok(())
    }

    fn param_needs_stack_map(&self, _: &ir::Signature, _: usize) -> bool {
        false
    }

    fn sig_ref_result_needs_stack_map(&self, _: SigRef, _: usize) -> bool {
        false
    }

    fn func_ref_result_needs_stack_map(&self, _: &ir::Function, _: ir::FuncRef, _: usize) -> bool {
        false
    }

    unsupported! {
        translate_return_call(&mut FunctionBuilder, FuncIndex, ir::FuncRef, &[Value]) -> ();
        translate_return_call_indirect(&mut FunctionBuilder, TableIndex, TypeIndex, SigRef, Value, &[Value]) -> ();
        translate_return_call_ref(&mut FunctionBuilder, SigRef, Value, &[Value]) -> ();
        translate_call_ref(&mut FunctionBuilder, SigRef, Value, &[Value]) -> Inst;
        translate_memory_init(FuncCursor, MemoryIndex, Heap, u32, Value, Value, Value) -> ();
        translate_data_drop(FuncCursor, u32) -> ();
        translate_table_size(FuncCursor, TableIndex) -> Value;
        translate_table_grow(FuncCursor, TableIndex, Value, Value) -> Value;
        translate_table_get(&mut FunctionBuilder, TableIndex, Value) -> Value;
        translate_table_set(&mut FunctionBuilder, TableIndex, Value, Value) -> ();
        translate_table_copy(FuncCursor, TableIndex, TableIndex, Value, Value, Value) -> ();
        translate_table_fill(FuncCursor, TableIndex, Value, Value, Value) -> ();
        translate_table_init(FuncCursor, u32, TableIndex, Value, Value, Value) -> ();
        translate_elem_drop(FuncCursor, u32) -> ();
        translate_ref_null(FuncCursor, WasmHeapType) -> Value;
        translate_ref_is_null(FuncCursor, Value) -> Value;
        translate_ref_func(FuncCursor, FuncIndex) -> Value;
        translate_custom_global_get(&mut FunctionBuilder, GlobalIndex) -> Value;
        translate_custom_global_set(&mut FunctionBuilder, GlobalIndex, Value) -> ();
        translate_atomic_wait(FuncCursor, MemoryIndex, Heap, Value, Value, Value) -> Value;
        translate_atomic_notify(FuncCursor, MemoryIndex, Heap, Value, Value) -> Value;
        translate_ref_i31(FuncCursor, Value) -> Value;
        translate_i31_get_s(FuncCursor, Value) -> Value;
        translate_i31_get_u(FuncCursor, Value) -> Value;
    }
}
