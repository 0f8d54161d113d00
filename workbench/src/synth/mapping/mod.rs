//! Maps each distinct module of a design to gates: once, on every core, and through a cache.

mod cache;
mod module;
mod source;
mod yosys;

pub use module::{FALSE, Instance, Module, Net, Ports, TRUE};
pub use source::{SRAM, Source, Variant};

use super::liberty::Library;
use bowyer_runtime::Error;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, Once};
use yosys::Yosys;

/// What a synthesis has to tell while it runs.
pub enum Event<'a> {
    /// Yosys starts on a module. More are found as it goes.
    Module {
        name: &'a str,
        done: usize,
        found: usize,
    },
    /// The fit goes on to another of its samples.
    Sample {
        done: usize,
        all: usize,
    },
    Warning(&'a str),
}

/// The tools of a synthesis.
pub struct Flow<'a> {
    pub(super) library: &'a Library,
    pub(super) on_event: &'a (dyn Fn(Event) + Sync),
    interrupt: &'a AtomicBool,
    yosys: Yosys,
    cache_warning: Once,
}

pub type Modules = BTreeMap<Variant, Module>;

#[derive(Default)]
struct Work {
    found: BTreeSet<Variant>,
    done: Modules,
    failure: Option<Error>,
}

fn lock(work: &Mutex<Work>) -> MutexGuard<'_, Work> {
    work.lock().unwrap_or_else(|it| it.into_inner())
}

impl<'a> Flow<'a> {
    /// Fails if Yosys is missing. Setting `interrupt` ends a synthesis with an error.
    pub fn new(
        library: &'a Library,
        interrupt: &'a AtomicBool,
        on_event: &'a (dyn Fn(Event) + Sync),
    ) -> Result<Self, Error> {
        Ok(Flow {
            library,
            on_event,
            interrupt,
            yosys: Yosys::find(library)?,
            cache_warning: Once::new(),
        })
    }

    /// Gives these modules and all below them.
    pub(super) fn map(&self, source: &Source, tops: &[Variant]) -> Result<Modules, Error> {
        let work = Mutex::default();
        rayon::scope(|scope| (tops.iter()).for_each(|it| self.spawn(scope, source, &work, it)));
        self.check_interrupt()?;
        let work = std::mem::take(&mut *lock(&work));
        work.failure.map_or(Ok(work.done), Err)
    }

    pub(super) fn check_interrupt(&self) -> Result<(), Error> {
        match self.interrupt.load(Ordering::Relaxed) {
            true => Err(Error::new(
                "the synthesis was interrupted, and keeps its finished modules",
            )),
            false => Ok(()),
        }
    }

    fn spawn<'s>(
        &'s self,
        scope: &rayon::Scope<'s>,
        source: &'s Source,
        work: &'s Mutex<Work>,
        variant: &Variant,
    ) {
        if variant.module == SRAM || !lock(work).found.insert(variant.clone()) {
            return;
        }
        let variant = variant.clone();
        scope.spawn(move |scope| match self.module(source, work, &variant) {
            Ok(Some(module)) => {
                for instance in &module.instances {
                    self.spawn(scope, source, work, &instance.variant);
                }
                lock(work).done.insert(variant, module);
            }
            Ok(None) => {}
            Err(failure) => _ = lock(work).failure.get_or_insert(failure),
        });
    }

    /// `None` if the work has been stopped.
    fn module(
        &self,
        source: &Source,
        work: &Mutex<Work>,
        variant: &Variant,
    ) -> Result<Option<Module>, Error> {
        if self.check_interrupt().is_err() || lock(work).failure.is_some() {
            return Ok(None);
        }
        let (name, files) = (&variant.module, source.of(variant));
        let entry = cache::Entry::of(&self.yosys.inputs(&files));
        if let Some(module) = entry.read() {
            return Ok(Some(module));
        }
        let counts = |work: &Work| (work.done.len(), work.found.len());
        let (done, found) = counts(&lock(work));
        (self.on_event)(Event::Module { name, done, found });
        let module = self.yosys.run(name, &files, self.interrupt)?;
        if let Err(cause) = entry.write(&module) {
            let warning = format!("the modules are not cached: {cause}");
            (self.cache_warning).call_once(|| (self.on_event)(Event::Warning(&warning)));
        }
        Ok(Some(module))
    }
}
