//! A symbol table with nested scopes.

use rustc_hash::FxHashMap;

/// The meanings of names in nested scopes.
pub struct Scopes<'a, T> {
    /// Each name's meanings, with the depth of the scope that gave each.
    meanings: FxHashMap<&'a str, Vec<(usize, T)>>,
    declared: Vec<Vec<&'a str>>,
}

impl<'a, T> Scopes<'a, T> {
    pub fn new() -> Self {
        Self {
            meanings: Default::default(),
            declared: Vec::new(),
        }
    }

    pub fn open(&mut self) {
        self.declared.push(Vec::new());
    }

    pub fn close(&mut self) {
        for name in self.declared.pop().unwrap_or_default() {
            self.meanings.get_mut(name).and_then(Vec::pop);
        }
    }

    pub fn declare(&mut self, name: &'a str, meaning: T) {
        self.meanings
            .entry(name)
            .or_default()
            .push((self.declared.len(), meaning));
        if let Some(names) = self.declared.last_mut() {
            names.push(name);
        }
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.meanings.get(name)?.last().map(|(_, meaning)| meaning)
    }

    pub fn get_in_innermost(&self, name: &str) -> Option<&T> {
        let (depth, meaning) = self.meanings.get(name)?.last()?;
        (*depth == self.declared.len()).then_some(meaning)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.meanings
            .iter()
            .filter(|(_, meanings)| !meanings.is_empty())
            .map(|(name, _)| *name)
    }
}
