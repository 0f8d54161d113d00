//! Chooses the function that a program starts in.

use super::text::declared::Declared;
use super::text::lexer::unescape_name;
use super::text::module::{Item, Linkage, Module};
use super::text::names::{full_name, short_name};
use bowyer_ir::diagnostics::{Error, Result};
use std::collections::BTreeSet;
use std::rc::Rc;

pub struct Entry {
    /// An index into the modules.
    pub module: usize,
    /// As the source spells it.
    pub name: String,
    pub(super) symbol: Rc<str>,
    /// Whether clang may leave it out if nothing calls it.
    pub may_be_dropped: bool,
    /// From debug information, if there is any.
    pub(super) declared: Option<Declared>,
}

impl Entry {
    /// The function asked for, else `main`, else the last in the last module's source text.
    pub fn find(modules: &[Rc<Module>], wanted: Option<&str>) -> Result<Self> {
        let (module, item) = match (named(modules, wanted.unwrap_or("main"))?, wanted) {
            (Some(found), _) => found,
            (None, Some(wanted)) => {
                let error = Error::new(format!("there is no function `{wanted}` to start in"));
                let all = modules.iter().flat_map(|module| module.defined_functions());
                let names: Vec<_> = all.map(|item| short_name(&item.name)).collect();
                return Err(error.suggest(wanted, names.iter().map(|name| &**name)));
            }
            (None, None) => {
                let last = &modules[modules.len() - 1];
                // Without debug information: clang puts static functions after their first user.
                let position =
                    |item: &&Item| (last.source_position(item), item.linkage > Linkage::Internal);
                let item = last.defined_functions().max_by_key(position);
                let path = last.source.path().display();
                (
                    modules.len() - 1,
                    item.ok_or_else(|| Error::new(format!("{path} defines no function")))?,
                )
            }
        };
        let name = unescape_name(&modules[module].readable(&item.name));
        let declared = modules[module].declared(item);
        Ok(Entry {
            module,
            name,
            symbol: item.name.clone(),
            may_be_dropped: item.linkage < Linkage::Strong,
            declared,
        })
    }
}

/// The function with this symbol or name, and the index of its module.
fn named<'m>(modules: &'m [Rc<Module>], wanted: &str) -> Result<Option<(usize, &'m Item)>> {
    let all = modules.iter().enumerate();
    let all = all.flat_map(|(index, it)| it.defined_functions().map(move |item| (index, item)));
    let spellings: [fn(&str) -> String; 3] = [unescape_name, full_name, short_name];
    for spelling in spellings {
        let found: Vec<_> = all
            .clone()
            .filter(|it| spelling(&it.1.name) == wanted)
            .collect();
        let overloads: BTreeSet<_> = found.iter().map(|it| full_name(&it.1.name)).collect();
        if overloads.len() > 1 {
            let choices = Vec::from_iter(overloads).join("` or `");
            return Err(
                Error::new(format!("several functions are called `{wanted}`"))
                    .help(format!("start in `{choices}`")),
            );
        }
        if let Some(best) = found.into_iter().max_by_key(|(_, item)| item.linkage) {
            return Ok(Some(best));
        }
    }
    Ok(None)
}
