//! `<tile.h>`: a function for each operation of the tile's instruction set, at each of its types.

use crate::llvm::{parameters_of, result_of};
use bowyer_model::{DataType, Effect, Target};
use std::collections::BTreeSet;

const PREAMBLE: &str = "#ifndef _TILE_H
#define _TILE_H

/* Marks a parameter of the entry point whose array lies in common memory. */
#define common __attribute__((btf_decl_tag(\"common\")))

#ifdef __cplusplus
extern \"C\" {
#endif

/* Waits for fetches from common memory. No access or print moves across it. */
void sync(void);

";

pub fn tile_header(target: &Target) -> String {
    let (mut vectors, mut functions) = (BTreeSet::new(), String::new());
    for operation in target
        .isa
        .operations
        .iter()
        .filter(|operation| !operation.listings_only)
    {
        let is_constant = operation.effect() == Effect::Pure && !operation.can_fault();
        let attribute = if is_constant {
            " __attribute__((__const__))"
        } else {
            ""
        };
        for &data_type in operation.types.iter() {
            let mut spell = |data_type: DataType| {
                vectors.extend(
                    (data_type.lanes() > 1 || data_type == DataType::Word).then_some(data_type),
                );
                c_type(data_type)
            };
            let result = spell(result_of(operation, data_type));
            let parameters: Vec<_> = parameters_of(operation, data_type)
                .map(|(ty, _)| spell(ty))
                .collect();
            let parameters = if parameters.is_empty() {
                "void".into()
            } else {
                parameters.join(", ")
            };
            let suffix = if data_type == DataType::None {
                String::new()
            } else {
                format!("_{data_type:#}")
            };
            functions += &format!(
                "{result} tile_{}{suffix}({parameters}){attribute};\n",
                operation.name
            );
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
    format!("{PREAMBLE}{typedefs}\n{functions}\n#ifdef __cplusplus\n}}\n#endif\n\n#endif\n")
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
                _ => "int",
            };
            format!("{} {size}", if signed { "signed" } else { "unsigned" })
        }
        _ => format!("tile_{data_type:#}"),
    }
}
