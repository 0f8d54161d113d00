//! The programs of a space: their entries in the file, and then their code.

use super::digest::digest;
use super::error::Error;
use super::format::{self, MAX_PROGRAMS, WEIGHT};
use super::workload::{Text, Workload};
use bowyer_model::Target;
use bowyer_runtime::{Argument, Source, inspect};
use bowyer_specgen::yaml::{Fields, Node, Reader, Value, keys};
use std::path::Path;

#[derive(Default)]
pub struct Entry {
    name: String,
    text: Text,
    /// Each with a text that changes when its value does.
    arguments: Vec<(Argument, String)>,
    /// It is 0 for a program that is only checked.
    weight: f64,
}

/// Those that are searched on come first, and then those that are only checked.
pub fn read<'a>(reader: &mut Reader<'a>, top: &Fields<'a>, folder: &Path) -> Vec<Entry> {
    let searched = reader.required(top, "programs", "[{file: sieve.c, arguments: [100]}]");
    let checked = top
        .get("check")
        .filter(|it| !matches!(it.value, Value::Null));
    let mut entries: Vec<Entry> = Vec::new();
    for (list, least) in [(searched, 1), (checked, 0)] {
        let Some((list, nodes)) = list.and_then(|it| Some((it, reader.list(it, "programs")?)))
        else {
            continue;
        };
        if !(least..=MAX_PROGRAMS - entries.len()).contains(&nodes.len()) {
            let cause = format!("a space has from 1 to {MAX_PROGRAMS} programs");
            reader.error(list, cause);
            continue;
        }
        for node in nodes {
            let mut entry = entry(reader, node, folder).unwrap_or_default();
            if entries.iter().any(|other| other.name == entry.name) {
                entry.name = format!("{} {}", entry.name, entries.len() + 1);
            }
            entry.weight *= least as f64;
            entries.push(entry);
        }
    }
    entries
}

/// Reads each program once, for all the tiles.
pub fn prepare(entries: Vec<Entry>, base: &Target) -> Result<Vec<Workload>, Error> {
    let total: f64 = entries.iter().map(|entry| entry.weight).sum();
    let prepare = |entry: Entry| {
        let (program, sources) = (entry.text.prepare(base)?, &entry.text.sources);
        let (arguments, values): (Vec<_>, Vec<_>) = entry.arguments.into_iter().unzip();
        let mut files = inspect::headers(sources, base, &entry.text.options())?;
        files.extend(sources.iter().map(|it| it.path().into()));
        files.extend(arguments.iter().filter_map(|argument| match argument {
            Argument::File(path) => Some(path.clone()),
            _ => None,
        }));
        Ok(Workload {
            files,
            clang: inspect::clang_version(sources, base),
            name: entry.name,
            share: entry.weight / total,
            digest: digest(&format!("{}{values:?}", program.content())),
            text: entry.text,
            program,
            arguments,
        })
    };
    entries.into_iter().map(prepare).collect()
}

fn entry<'a>(reader: &mut Reader<'a>, node: &'a Node, folder: &Path) -> Option<Entry> {
    let fields = match node.value {
        Value::Text(_) => None,
        _ => Some(reader.fields(node, "a program", &keys::<format::Program>())?),
    };
    let files = (fields.as_ref()).map_or(Some(node), |it| reader.required(it, "file", "sieve.c"));
    let sources = files.map_or(Vec::new(), |files| sources(reader, files, folder));
    let get = |key| fields.as_ref()?.get(key);
    let name = get("name").and_then(|it| reader.name(it));
    let stem = sources.first().and_then(|it| it.path().file_stem());
    let weight = get("weight").and_then(|it| reader.real(it, "a weight", WEIGHT));
    let function = get("entry").and_then(|it| reader.text(it, "a function's name"));
    let mut texts = |key, what| -> Vec<&str> {
        let nodes = get(key).map_or(&[][..], one_or_more).iter();
        nodes.filter_map(|it| reader.text(it, what)).collect()
    };
    let (includes, definitions) = (texts("include", "a folder"), texts("define", "a macro"));
    Some(Entry {
        name: name.map_or_else(
            || stem.unwrap_or_default().to_string_lossy().into(),
            Into::into,
        ),
        arguments: get("arguments").map_or(Vec::new(), |it| arguments(reader, it, folder)),
        weight: weight.unwrap_or(1.0),
        text: Text {
            entry: function.map(Into::into),
            include_folders: includes.iter().map(|it| folder.join(it)).collect(),
            definitions: definitions.into_iter().map(Into::into).collect(),
            sources,
        },
    })
}

fn one_or_more(node: &Node) -> &[Node] {
    match &node.value {
        Value::List(nodes) => nodes,
        Value::Null => &[],
        _ => std::slice::from_ref(node),
    }
}

fn sources<'a>(reader: &mut Reader<'a>, files: &'a Node, folder: &Path) -> Vec<Source> {
    if one_or_more(files).is_empty() {
        reader.error(files, "a program needs a file");
    }
    let source = |node: &'a Node| {
        let path = folder.join(reader.text(node, "a file's path")?);
        if (path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("s")) {
            (reader.error(node, "a listing is written for one tile"))
                .help("give the source that it was compiled from");
            return None;
        }
        read_file(reader, node, Source::read(&path))
    };
    one_or_more(files).iter().filter_map(source).collect()
}

/// Reports a file that could not be read, at the place that names it.
fn read_file<T>(
    reader: &mut Reader,
    node: &Node,
    read: Result<T, bowyer_runtime::Error>,
) -> Option<T> {
    let note = |error: bowyer_runtime::Error| {
        (reader.error(node, error.message())).help("a path is relative to this file");
    };
    read.map_err(note).ok()
}

fn arguments(reader: &mut Reader, node: &Node, folder: &Path) -> Vec<(Argument, String)> {
    let mut arguments = Vec::new();
    let mut add = |reader: &mut Reader, node, argument| match argument {
        Ok(Argument::File(path)) => {
            let path = folder.join(path);
            let file = read_file(reader, node, Source::read_bytes(&path));
            let text = |bytes: Vec<u8>| match Source::decode(&path, &bytes) {
                Ok(source) if str::from_utf8(&bytes).is_ok() => source.text().to_owned(),
                _ => bytes.escape_ascii().to_string(),
            };
            arguments.extend(file.map(|it| (Argument::File(path.clone()), text(it))));
        }
        Ok(argument) => arguments.push((argument.clone(), format!("{argument:?}"))),
        Err(cause) => _ = reader.error(node, cause),
    };
    match &node.value {
        Value::Text(words) => (words.split_whitespace()).for_each(|it| add(reader, node, word(it))),
        _ => (one_or_more(node).iter()).for_each(|it| add(reader, it, argument(it))),
    }
    arguments
}

fn word(text: &str) -> Result<Argument, String> {
    (text.parse()).map_err(|error: bowyer_runtime::Error| error.message().into())
}

fn argument(node: &Node) -> Result<Argument, String> {
    let integer = |node: &Node| match node.value {
        Value::Integer(it) if i64::try_from(it).is_ok() => Ok(it as i64),
        _ => Err("an argument is a number, `@FILE`, or a list of integers".to_owned()),
    };
    match &node.value {
        Value::Text(text) => word(text),
        Value::Real(real) => word(&format!("{real:?}")),
        Value::Integer(integer) => word(&integer.to_string()),
        Value::List(items) => (items.iter().map(integer))
            .collect::<Result<_, _>>()
            .map(Argument::Array),
        _ => integer(node).map(Argument::Integer),
    }
}
