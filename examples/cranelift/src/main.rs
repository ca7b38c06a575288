//! A small WebAssembly compiler on Cranelift, for x86-64 Linux. `debug.rs` is what it takes to debug its output.
mod compile;
mod debug;
mod environment;
mod guest;

use anyhow::{bail, Context, Result};
use compile::Compiler;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{default_libcall_names, Linkage};
use cranelift_object::{ObjectBuilder, ObjectModule};
use debug::{Additions, Session};
use std::fs;

fn target(is_pic: bool) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    flags.set("opt_level", "none")?;
    flags.set("enable_verifier", "false")?;
    flags.set("is_pic", &is_pic.to_string())?;
    Ok(cranelift_native::builder().map_err(anyhow::Error::msg)?.finish(settings::Flags::new(flags))?)
}

fn write_object(wasm: &[u8], object_path: &str, map_path: &str) -> Result<()> {
    let (guest, bodies) = guest::read(wasm)?;
    let module = ObjectModule::new(ObjectBuilder::new(target(true)?, "guest", default_libcall_names())?);
    let mut compiler = Compiler::new(module, guest, Linkage::Local)?;
    let mut functions = vec![];
    for body in bodies {
        functions.extend(compiler.compile(body, Some(Additions::default()))?);
    }
    let (_, entry) = compiler.define_entry()?;
    let map = debug::object_map(functions, entry, compiler.guest.parts.globals.len());
    fs::write(object_path, compiler.module.finish().emit()?)?;
    Ok(fs::write(map_path, map.to_string())?)
}

fn run(wasm: &[u8], path: &str) -> Result<()> {
    let (guest, bodies) = guest::read(wasm)?;
    let module = JITModule::new(JITBuilder::with_isa(target(false)?, default_libcall_names()));
    // The JIT may put functions further apart than a direct call reaches.
    let mut compiler = Compiler::new(module, guest, Linkage::Preemptible)?;
    let mut described = vec![];
    for body in bodies {
        let id = compiler.functions[body.0.index as usize];
        described.extend(compiler.compile(body, debug::is_enabled().then(Additions::default))?.map(|code| (code, id)));
    }
    let (entry_id, entry) = compiler.define_entry()?;
    described.push((entry, entry_id));
    let mut module = compiler.module;
    module.finalize_definitions()?;

    let session =
        Session::open(wasm, path, module.get_finalized_data(compiler.globals).0, compiler.guest.parts.globals.len());
    session.add(described.into_iter().map(|(code, id)| (code, module.get_finalized_function(id))).collect());
    let enter: extern "C" fn() = unsafe { std::mem::transmute(module.get_finalized_function(entry_id)) };
    enter();
    Ok(())
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let read = |path: &str| fs::read(path).with_context(|| path.to_owned());
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["object", path, object_path, map_path] => write_object(&read(path)?, object_path, map_path),
        ["run", path] => run(&read(path)?, path),
        _ => bail!("usage: clifwasm object MODULE OBJECT MAP, or clifwasm run MODULE"),
    }
}
