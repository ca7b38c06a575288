//! Reads and validates a module: a WASI command with at most one memory and one table.
use anyhow::{bail, Context, Result};
use cranelift_wasm::wasmparser::{
    types::Types, ConstExpr, DataKind, ElementItems, ElementKind, FuncToValidate, FunctionBody, Operator, Parser,
    Payload, TypeRef, ValidPayload, Validator, ValidatorResources,
};

pub type Body<'a> = (FuncToValidate<ValidatorResources>, FunctionBody<'a>);

pub struct Guest<'a> {
    pub types: Types,
    pub parts: Parts<'a>,
}

#[derive(Default)]
pub struct Parts<'a> {
    pub imports: Vec<&'a str>,
    /// The file offset of the code section's payload.
    pub code_start: u32,
    pub globals: Vec<u64>,
    /// Pairs of a table slot and a function.
    pub elements: Vec<(u32, u32)>,
    pub data: Vec<(u32, &'a [u8])>,
    pub entry: u32,
}

fn constant(expression: &ConstExpr) -> Result<u64> {
    Ok(match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => value as u32 as u64,
        Operator::I64Const { value } => value as u64,
        other => bail!("{other:?} is not supported as an initial value"),
    })
}

pub fn read(wasm: &[u8]) -> Result<(Guest<'_>, Vec<Body<'_>>)> {
    let (mut validator, mut parts, mut bodies, mut entry) = (Validator::new(), Parts::default(), vec![], None);
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        match validator.payload(&payload)? {
            ValidPayload::Func(function, body) => bodies.push((function, body)),
            ValidPayload::End(types) => {
                parts.entry = entry.context("the module exports no _start")?;
                return Ok((Guest { types, parts }, bodies));
            }
            _ => {}
        }
        match payload {
            Payload::ImportSection(imports) => {
                for import in imports {
                    let import = import?;
                    if import.module != "wasi_snapshot_preview1" || !matches!(import.ty, TypeRef::Func(_)) {
                        bail!("the import {}.{} is not supported", import.module, import.name);
                    }
                    parts.imports.push(import.name);
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    parts.globals.push(constant(&global?.init_expr)?);
                }
            }
            Payload::ExportSection(exports) => {
                entry = exports.into_iter().flatten().find(|export| export.name == "_start").map(|export| export.index);
            }
            Payload::ElementSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let (ElementKind::Active { offset_expr, .. }, ElementItems::Functions(functions)) =
                        (segment.kind, segment.items)
                    else {
                        bail!("only active segments of functions are supported");
                    };
                    parts.elements.extend((constant(&offset_expr)? as u32..).zip(functions.into_iter().flatten()));
                }
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let DataKind::Active { offset_expr, .. } = segment.kind else {
                        bail!("passive data is not supported");
                    };
                    parts.data.push((constant(&offset_expr)? as u32, segment.data));
                }
            }
            Payload::CodeSectionStart { range, .. } => parts.code_start = range.start as u32,
            Payload::StartSection { .. } => bail!("a start function is not supported"),
            _ => {}
        }
    }
    bail!("the module has no end")
}
