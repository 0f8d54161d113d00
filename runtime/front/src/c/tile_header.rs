//! `<tile.h>`: a function for each operation of the tile's instruction set, at each of its types.

use crate::intrinsic::{Intrinsic, Member};
use bowyer_model::{
    ASK_TILE_COUNT, ASK_TILE_NUMBER, Behaviour, DataType, Effect, Expr, GridAction, Isa, Operation,
    Target,
};
use std::collections::BTreeSet;

const PREAMBLE: &str = "#ifndef _TILE_H
#define _TILE_H

/* Marks a parameter of the entry point whose array lies in common memory. In C++, clang would drop the mark. */
#ifdef __cplusplus
#define common common_is_only_for_C
#else
#define common __attribute__((btf_decl_tag(\"common\")))
#endif

#ifdef __cplusplus
extern \"C\" {
#endif

/* Waits for fetches from common memory. No access or print moves across it. */
void sync(void);

";

pub fn tile_header(target: &Target) -> String {
    let (mut vectors, mut functions) = (BTreeSet::new(), String::new());
    for operation in target.isa.operations.iter() {
        for &data_type in operation.types.iter() {
            if let Some(intrinsic) = Intrinsic::new(operation, data_type, &target.isa) {
                functions += &declaration(operation, data_type, &intrinsic);
                let results = intrinsic.results.iter().map(|it| it.data_type);
                let types = intrinsic.parameters.iter().map(|it| it.0).chain(results);
                vectors.extend(types.filter(|&it| it.lanes() > 1 || it == DataType::Word));
            }
        }
    }
    let typedef = |vector: DataType| {
        let element = c_type(if vector == DataType::Word {
            DataType::U32
        } else {
            vector.element()
        });
        format!(
            "typedef {element} {} __attribute__((__vector_size__({})));\n",
            c_type(vector),
            vector.bytes()
        )
    };
    let typedefs: String = vectors.into_iter().map(typedef).collect();
    let grid = grid_macros(&target.isa);
    format!("{PREAMBLE}{typedefs}\n{functions}{grid}\n#ifdef __cplusplus\n}}\n#endif\n\n#endif\n")
}

/// Names for what a grid offers, whatever its operations are called. As macros they take pointers,
/// and messages cite the line that uses them.
fn grid_macros(isa: &Isa) -> String {
    let mut text = String::new();
    for (wanted, definition, operands) in [
        (
            GridAction::CopyIn,
            "tile_get(to, from, bytes)",
            "(unsigned)(to), (unsigned)(from), (bytes)",
        ),
        (
            GridAction::CopyOut,
            "tile_put(to, from, bytes)",
            "(unsigned)(from), (unsigned)(to), (bytes)",
        ),
        (GridAction::AwaitCopies, "tile_wait(left)", "left"),
        (GridAction::Barrier, "tile_barrier()", ""),
    ] {
        let is_plain = |it: &&Operation| {
            let Behaviour::Grid { action, operands } = &it.meaning.action else {
                return false;
            };
            let given = (0..it.operands.len() as u8).map(Expr::Operand);
            *action == wanted
                && it.meaning.results.is_empty()
                && operands
                    .iter()
                    .map(|&id| it.meaning.node(id).expr)
                    .eq(given)
        };
        if let Some(operation) = isa.operations.iter().find(is_plain) {
            let name = function_name(operation, operation.types[0]);
            text += &format!("#define {definition} {name}({operands})\n");
        }
    }
    let host = isa.operations.iter().find(|it| it.is_host_call());
    if let Some(operation) = host.filter(|_| !text.is_empty()) {
        let name = function_name(operation, operation.types[0]);
        for (what, request) in [("number", ASK_TILE_NUMBER), ("count", ASK_TILE_COUNT)] {
            text += &format!("#define tile_{what}() ((int){name}({request}, 0))\n");
        }
    }
    text
}

fn function_name(operation: &Operation, data_type: DataType) -> String {
    match data_type {
        DataType::None => format!("tile_{}", operation.name),
        _ => format!("tile_{}_{data_type:#}", operation.name),
    }
}

fn declaration(operation: &Operation, data_type: DataType, intrinsic: &Intrinsic) -> String {
    let name = function_name(operation, data_type);
    let member = |Member {
                      name, data_type, ..
                  }: &Member| {
        let (ty, size) = (c_type(*data_type), data_type.bytes());
        format!(" {ty} {name} __attribute__((__aligned__({size})));")
    };
    let (definition, result) = match &intrinsic.results[..] {
        [] => (String::new(), "void".into()),
        [only] => (String::new(), c_type(only.data_type)),
        several => {
            let members: String = several.iter().map(member).collect();
            (
                format!("typedef struct {{{members} }} {name}_t;\n"),
                format!("{name}_t"),
            )
        }
    };
    let parameters: Vec<_> = intrinsic.parameters.iter().map(|it| c_type(it.0)).collect();
    let parameters = if parameters.is_empty() {
        "void".into()
    } else {
        parameters.join(", ")
    };
    let is_constant = operation.effect() == Effect::Pure && !operation.can_fault();
    let attribute = if is_constant {
        " __attribute__((__const__))"
    } else {
        ""
    };
    format!("{definition}{result} {name}({parameters}){attribute};\n")
}

fn c_type(data_type: DataType) -> String {
    match data_type {
        DataType::None => "void".into(),
        DataType::Float { lanes: 1, .. } => "float".into(),
        DataType::Int {
            lanes: 1,
            signed,
            bits,
        } => {
            let size = match bits {
                8 => "char",
                16 => "short",
                32 => "int",
                _ => "long long",
            };
            format!("{} {size}", if signed { "signed" } else { "unsigned" })
        }
        _ => format!("tile_{data_type:#}"),
    }
}
