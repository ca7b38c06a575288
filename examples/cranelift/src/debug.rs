//! All of the compiler's debug code: it turns what Cranelift reports into an offset map, and delivers that.
use crate::compile::{function_name, ENTRY, GLOBALS, GLOBAL_SIZE, MEMORY};
use cranelift_codegen::ir::{types, InstBuilder, StackSlot, StackSlotData, StackSlotKind};
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::CompiledCode;
use cranelift_frontend::{FunctionBuilder, Variable};
use cranelift_wasm::wasmparser::{FunctionBody, Operator};
use serde_json::{json, Map, Value};
use std::ffi::{c_char, CString};

/// In the order of their encodings.
const REGISTERS: [&str; 16] =
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];
/// `mov rsp, rbp; pop rbp; ret`
const EPILOGUE: [u8; 5] = [0x48, 0x89, 0xec, 0x5d, 0xc3];
/// The return address and the caller's `rbp` lie between.
const RBP_TO_CFA: i64 = 16;

/// The code that is added for debugging. It copies each local to a stack slot whenever that is set: Cranelift's own
/// value labels follow values and not locals, and end at a value's last use.
#[derive(Default)]
pub struct Additions {
    count: u32,
    slots: Vec<StackSlot>,
    scratch: Option<StackSlot>,
}

fn new_slot(builder: &mut FunctionBuilder, size: u32) -> StackSlot {
    builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 0))
}

impl Additions {
    pub fn declare(&mut self, count: usize) {
        self.count = count as u32;
    }

    pub fn enter(&mut self, builder: &mut FunctionBuilder) {
        for local in 0..self.count {
            let value = builder.use_var(Variable::from_u32(local));
            let size = builder.func.dfg.value_type(value).bytes();
            self.slots.push(new_slot(builder, size));
            self.store(local, builder);
        }
    }

    /// Cranelift threads jumps, which would leave a `break` or `continue` no code to stop in.
    pub fn before(&mut self, operator: &Operator, builder: &mut FunctionBuilder) {
        if let Operator::Br { .. } = operator {
            let scratch = *self.scratch.get_or_insert_with(|| new_slot(builder, 4));
            let zero = builder.ins().iconst(types::I32, 0);
            builder.ins().stack_store(zero, scratch, 0);
        }
    }

    pub fn after(&mut self, operator: &Operator, builder: &mut FunctionBuilder) {
        if let Operator::LocalSet { local_index } | Operator::LocalTee { local_index } = *operator {
            self.store(local_index, builder);
        }
    }

    fn store(&self, local: u32, builder: &mut FunctionBuilder) {
        let value = builder.use_var(Variable::from_u32(local));
        builder.ins().stack_store(value, self.slots[local as usize], 0);
    }
}

/// File offsets, as Cranelift's source locations are.
pub struct Positions {
    code_section: u32,
    body: u32,
    first_instruction: u32,
}

impl Positions {
    pub fn of(body: &FunctionBody, code_section: u32) -> anyhow::Result<Self> {
        let first_instruction = body.get_operators_reader()?.original_position() as u32;
        Ok(Self { code_section, body: body.range().start as u32, first_instruction })
    }
}

/// A function's or a stub's entry in the map, without its place.
pub struct Description(Value);

impl Description {
    pub fn new(index: u32, code: &CompiledCode, additions: &Additions, positions: Positions) -> Self {
        // The prologue, and the code that fills the slots, belong to the body's first byte.
        let ranges = code.buffer.get_srclocs_sorted().iter();
        let ranges = ranges.filter(|range| !range.loc.is_default() && range.loc.bits() >= positions.first_instruction);
        let from = ranges.clone().next().map_or(0, |range| range.start);
        let mut offsets = vec![(0, Some(positions.body - positions.code_section))];
        for range in ranges {
            offsets.push((range.start, Some(range.loc.bits() - positions.code_section)));
            offsets.extend((range.end < code.buffer.total_size()).then_some((range.end, None)));
        }
        let values = additions.slots.iter().enumerate().map(|(local, &slot)| {
            let offset = code.sized_stackslot_offsets[slot] as i64 - code.frame_size as i64 - RBP_TO_CFA;
            json!({ "local": local, "from": from, "at": { "load": "cfa", "offset": offset } })
        });
        let mut entry = Self::stub(code);
        entry.0["index"] = json!(index);
        entry.0["offsets"] = json!(offsets);
        entry.0["values"] = values.collect();
        entry
    }

    pub fn stub(code: &CompiledCode) -> Self {
        Self(json!({ "size": code.buffer.total_size(), "frame": frame_rows(code) }))
    }

    pub fn index(&self) -> Option<u32> {
        self.0["index"].as_u64().map(|index| index as u32)
    }

    fn with(mut self, key: &str, value: Value) -> Value {
        self.0[key] = value;
        self.0
    }
}

fn frame_rows(code: &CompiledCode) -> Vec<Value> {
    let row = |from: u32, register: &str, offset: i64, saved: &Map<String, Value>| json!({ "from": from, "cfa": { "register": register, "offset": offset }, "saved": saved });
    let (mut saved, mut clobber_area) = (Map::new(), 0);
    let mut rows = vec![row(0, "rsp", 8, &saved)];
    for (from, step) in &code.buffer.unwind_info {
        let mut base = "rbp";
        match *step {
            UnwindInst::PushFrameRegs { .. } => {
                saved.insert("rbp".into(), json!(-RBP_TO_CFA));
                base = "rsp";
            }
            UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => {
                clobber_area = -RBP_TO_CFA - offset_downward_to_clobbers as i64;
            }
            UnwindInst::SaveReg { clobber_offset, reg } => {
                saved.insert(REGISTERS[reg.hw_enc() as usize].into(), json!(clobber_area + clobber_offset as i64));
            }
            _ => continue,
        }
        rows.push(row(*from, base, RBP_TO_CFA, &saved));
    }
    // Cranelift describes no epilogue. Exceptions never unwind from one, but a debugger steps through it.
    for range in code.buffer.get_srclocs_sorted() {
        if code.code_buffer()[..range.end as usize].ends_with(&EPILOGUE) {
            rows.push(row(range.end - 1, "rsp", 8, &Map::new()));
            rows.extend((range.end < code.buffer.total_size()).then(|| row(range.end, "rbp", RBP_TO_CFA, &saved)));
        }
    }
    rows
}

/// What holds for every function. `memory` and `globals` are the addresses of those symbols, as a map gives values.
fn instance_map(memory: Value, globals: Value, global_count: usize) -> Value {
    let global = |index| json!({ "index": index, "at": { "load": globals, "offset": index * GLOBAL_SIZE } });
    json!({
        "version": 1,
        "arch": "x86_64",
        "memories": [{ "base": { "load": memory } }],
        "globals": (0..global_count).map(global).collect::<Value>(),
        "abiResults": ["i32", "i64", "f32", "f64", "v128"],
    })
}

/// The map for `redwarf attach`. It names symbols, since an object has no addresses.
pub fn object_map(functions: Vec<Description>, entry: Description, global_count: usize) -> Value {
    let mut map = instance_map(json!({ "symbol": MEMORY }), json!({ "symbol": GLOBALS }), global_count);
    let named = |function: Description| {
        let name = function.index().map(function_name);
        function.with("symbol", json!(name))
    };
    map["functions"] = functions.into_iter().map(named).collect();
    map["stubs"] = json!([entry.with("symbol", json!(ENTRY))]);
    map
}

extern "C" {
    static wasm_memory: *const u8;
    fn redwarf_enabled() -> bool;
    fn redwarf_open(wasm: *const u8, size: usize, path: *const c_char, map: *const c_char) -> u32;
    fn redwarf_add(module: u32, code: *const c_char) -> bool;
}

fn c_text(text: impl ToString) -> CString {
    CString::new(text.to_string()).expect("neither JSON nor a path holds a zero")
}

pub fn is_enabled() -> bool {
    unsafe { redwarf_enabled() }
}

/// A module that `redwarf.h` shows to debuggers. The header reports its own failures.
pub struct Session(u32);

impl Session {
    pub fn open(wasm: &[u8], path: &str, globals: *const u8, global_count: usize) -> Self {
        let [memory, globals] = [&raw const wasm_memory as usize, globals as usize].map(|at| json!({ "constant": at }));
        let map = c_text(instance_map(memory, globals, global_count));
        Self(unsafe { redwarf_open(wasm.as_ptr(), wasm.len(), c_text(path).as_ptr(), map.as_ptr()) })
    }

    /// A debugger pauses for each image, so code that is ready together should come together.
    pub fn add(&self, code: Vec<(Description, *const u8)>) {
        let placed = code.into_iter().map(|(code, address)| code.with("address", json!(address as usize)));
        let (functions, mut stubs): (Vec<_>, Vec<_>) = placed.partition(|entry| entry.get("index").is_some());
        stubs.iter_mut().for_each(|stub| stub["name"] = json!(ENTRY));
        unsafe { redwarf_add(self.0, c_text(json!({ "functions": functions, "stubs": stubs })).as_ptr()) };
    }
}
