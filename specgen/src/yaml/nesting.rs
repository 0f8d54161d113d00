//! Finds brackets that nest too deeply, before the YAML reader spends quadratic time on them.
//!
//! Only YAML's own scanner can tell a bracket from the same character in a comment or a string.
//! This drives the one inside serde_yaml, which cannot itself be stopped part of the way.

use std::mem::MaybeUninit;

/// The offset of the first bracket that lies more than `limit` deep. Faults are left to the reader.
pub fn too_deep(text: &str, limit: usize) -> Option<usize> {
    let (mut depth, mut found) = (0, None);
    scan(text, |token, offset| {
        match token {
            unsafe_libyaml::YAML_FLOW_SEQUENCE_START_TOKEN
            | unsafe_libyaml::YAML_FLOW_MAPPING_START_TOKEN => {
                depth += 1;
            }
            unsafe_libyaml::YAML_FLOW_SEQUENCE_END_TOKEN
            | unsafe_libyaml::YAML_FLOW_MAPPING_END_TOKEN => {
                depth = usize::saturating_sub(depth, 1);
            }
            _ => {}
        }
        found = (depth > limit).then_some(offset);
        found.is_none()
    });
    found
}

/// Shows `visit` each token and its offset, until it returns false or the text ends or has an error.
fn scan(text: &str, mut visit: impl FnMut(unsafe_libyaml::yaml_token_type_t, usize) -> bool) {
    let (mut parser, mut token) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (parser, token) = (parser.as_mut_ptr(), token.as_mut_ptr());
    // SAFETY: the parser is initialised first, does not move, and is deleted while `text` is still
    // borrowed. A token is read only after a scan has filled it in, and is deleted once.
    unsafe {
        if unsafe_libyaml::yaml_parser_initialize(parser).fail {
            return;
        }
        unsafe_libyaml::yaml_parser_set_encoding(parser, unsafe_libyaml::YAML_UTF8_ENCODING);
        unsafe_libyaml::yaml_parser_set_input_string(parser, text.as_ptr(), text.len() as u64);
        while unsafe_libyaml::yaml_parser_scan(parser, token).ok {
            let (kind, offset) = ((*token).type_, (*token).start_mark.index as usize);
            unsafe_libyaml::yaml_token_delete(token);
            if kind == unsafe_libyaml::YAML_STREAM_END_TOKEN || !visit(kind, offset) {
                break;
            }
        }
        unsafe_libyaml::yaml_parser_delete(parser);
    }
}
