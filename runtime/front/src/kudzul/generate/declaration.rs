//! Types from their syntax, and the declaration of variables and functions.

use super::initialiser::InitialValue;
use super::state::*;
use crate::kudzul::dialect::unsupported;
use crate::kudzul::lex::Token;
use crate::kudzul::syntax::*;
use crate::kudzul::types::Qualifiers;
use crate::kudzul::types::{CType, Integer, Shape};
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_ir::*;
use std::rc::Rc;

/// How many pointers and dimensions one type may have.
const TYPE_DEPTH_LIMIT: usize = 32;
/// A listing spells out every byte of them.
const COMMON_LIMIT: usize = 16 << 20;

impl<'a> Generator<'a> {
    pub(super) fn declaration(&mut self, declaration: &Declaration<'a>) -> Result<()> {
        let (base, storage) = (
            self.base_type(&declaration.specifiers)?,
            declaration.specifiers.storage,
        );
        for (declarator, initialiser) in &declaration.items {
            let name = declarator.at;
            self.locate(name);
            if initialiser.is_some()
                && (declarator.parameters.is_some() || storage == Storage::Typedef)
            {
                return Err(self.error(name, "only a variable can have an initialiser"));
            } else if declarator.parameters.is_some() {
                self.declare_function(base.clone(), declarator, storage)?;
                continue;
            }
            let ty = self.derived_type(base.clone(), &declarator.derivations, name)?;
            if storage == Storage::Typedef {
                self.scopes.declare(name.text, Entity::Type(ty));
                continue;
            }
            let (ty, scalars) = match initialiser {
                Some(initialiser) => self
                    .flatten(ty, initialiser, name)
                    .map(|(ty, scalars)| (ty, Some(scalars)))?,
                None => (ty, None),
            };
            if storage == Storage::Default && self.body.result.is_some() {
                let place = self.declare_local(name, ty)?;
                self.open_restrict(&place);
                self.initialise_local(&place, scalars.as_deref())?;
            } else if ty.qualifiers.common {
                self.declare_common(name, ty, storage, &scalars.unwrap_or_default())?;
            } else {
                let id = self.declare_global(name, &ty, storage, scalars.is_some())?;
                if let Some(scalars) = scalars {
                    (self.globals[id].bytes, self.globals[id].relocations) =
                        self.initial_bytes(&ty, &scalars)?;
                }
            }
        }
        Ok(())
    }

    fn declare_common(
        &mut self,
        name: Token<'a>,
        ty: CType,
        storage: Storage,
        scalars: &[(u32, InitialValue<'_, 'a>)],
    ) -> Result<()> {
        // Not at 0, which is the null pointer.
        let start = self.common.len().next_multiple_of(16).max(16);
        let end = start + self.size_of(&ty, name)? as usize;
        let (bytes, relocations) = self.initial_bytes(&ty, scalars)?;
        if storage == Storage::Extern || !relocations.is_empty() {
            return Err(self.error(
                name,
                "a `common` global can neither be `extern` nor hold local addresses",
            ));
        } else if end > COMMON_LIMIT {
            return Err(self.error(
                name,
                format!(
                    "`common` globals may take at most {} MiB",
                    COMMON_LIMIT >> 20
                ),
            ));
        }
        self.common.resize(end, 0);
        self.common[start..][..bytes.len()].copy_from_slice(&bytes);
        self.declare_once(
            name,
            Entity::Place(Place::at(Operand::i32(start as i32), ty)),
        )
    }

    pub(super) fn declare_local(&mut self, name: Token<'a>, ty: CType) -> Result<Place> {
        let size = self.size_of(&ty, name)?;
        if ty.qualifiers.common {
            return Err(self.error(name, "a local variable cannot lie in common memory"));
        }
        let place = if ty.element().is_some()
            || ty.qualifiers.volatile
            || self.body.addressed.contains(name.text)
        {
            let object = self.builder.function.frame.push(FrameObject {
                size: size.next_multiple_of(4).max(4),
                align: 4,
            });
            Place::at(Operand::Address(Symbol::Frame(object), 0), ty)
        } else {
            Place::variable(self.builder.named_variable(name.text, ty.ir_type()), ty)
        };
        self.declare_once(name, Entity::Place(place.clone()))?;
        Ok(place)
    }

    fn declare_once(&mut self, name: Token<'a>, entity: Entity) -> Result<()> {
        if self.scopes.get_in_innermost(name.text).is_some() {
            return Err(self.error(name, format!("`{}` is declared twice", name.text)));
        }
        self.scopes.declare(name.text, entity);
        Ok(())
    }

    fn declare_global(
        &mut self,
        name: Token<'a>,
        ty: &CType,
        storage: Storage,
        has_initialiser: bool,
    ) -> Result<GlobalId> {
        let agrees = |earlier: &CType| {
            earlier == ty
                || earlier.element().is_some()
                    && earlier.element() == ty.element()
                    && earlier.size().and(ty.size()).is_none()
        };
        let id = match self.earlier_declaration(name, storage) {
            Some(Entity::Global(id, earlier)) if agrees(&earlier) => id,
            Some(_) => return Err(self.conflict(name)),
            None => self.globals.push(Global {
                name: name.text.to_owned(),
                align: 4,
                ..Global::default()
            }),
        };
        if storage != Storage::Extern || has_initialiser {
            self.globals[id].size = self.size_of(ty, name)?;
            self.globals[id].constant = ty.qualifiers.constant && !ty.qualifiers.volatile;
            self.defined.insert(Symbol::Global(id));
        }
        if has_initialiser && std::mem::replace(&mut self.initialised[id], true) {
            return Err(self.error(name, format!("`{}` is defined twice", name.text)));
        }
        self.publish(name, storage, Entity::Global(id, ty.clone()));
        Ok(id)
    }

    pub(super) fn declare_function(
        &mut self,
        base: CType,
        declarator: &Declarator<'a>,
        storage: Storage,
    ) -> Result<(FunctionId, Rc<Signature>)> {
        let name = declarator.at;
        let result = self.derived_type(base, &declarator.derivations, name)?;
        if result.element().is_some() {
            return Err(self.error(name, "a function cannot return an array"));
        } else if storage == Storage::Typedef {
            return Err(unsupported(self.source, name.site, "pointers to functions"));
        }
        let parameters = declarator
            .parameters
            .iter()
            .flatten()
            .map(|parameter| self.parameter_type(parameter));
        let signature = Rc::new(Signature {
            parameters: parameters.collect::<Result<_>>()?,
            result,
        });
        let id = match self.earlier_declaration(name, storage) {
            Some(Entity::Function(id, earlier)) if earlier == signature => id,
            Some(_) => return Err(self.conflict(name)),
            None => self.functions.push(Function {
                name: name.text.to_owned(),
                ..Function::default()
            }),
        };
        self.publish(name, storage, Entity::Function(id, signature.clone()));
        Ok((id, signature))
    }

    fn earlier_declaration(&self, name: Token, storage: Storage) -> Option<Entity> {
        let visible = self
            .scopes
            .get(name.text)
            .filter(|entity| entity.symbol().is_some());
        let linked = visible
            .or(self.externals.get(name.text))
            .filter(|_| storage != Storage::Static);
        self.scopes.get_in_innermost(name.text).or(linked).cloned()
    }

    fn publish(&mut self, name: Token<'a>, storage: Storage, entity: Entity) {
        let is_new = self.scopes.get(name.text).and_then(Entity::symbol) != entity.symbol();
        if is_new && storage != Storage::Static {
            self.externals.insert(name.text, entity.clone());
        }
        self.scopes.declare(name.text, entity);
    }

    fn conflict(&self, name: Token) -> Error {
        self.error(
            name,
            format!("`{}` was declared differently before", name.text),
        )
    }

    fn parameter_type(&mut self, parameter: &TypeName<'a>) -> Result<CType> {
        let (base, at) = (
            self.base_type(&parameter.specifiers)?,
            parameter.declarator.at,
        );
        if let [inner @ .., Derivation::Array(qualifiers, _)] =
            &parameter.declarator.derivations[..]
        {
            return Ok(pointer_to(self.derived_type(base, inner, at)?, *qualifiers));
        }
        let ty = self.derived_type(base, &parameter.declarator.derivations, at)?;
        if ty.is_void() {
            return Err(self.error(at, "a parameter cannot be `void`"));
        }
        Ok(ty
            .element()
            .map_or(ty.clone(), |element| element.clone().pointer()))
    }

    pub(super) fn named_type(&mut self, name: &TypeName<'a>) -> Result<CType> {
        let base = self.base_type(&name.specifiers)?;
        self.derived_type(base, &name.declarator.derivations, name.declarator.at)
    }

    pub(super) fn base_type(&mut self, specifiers: &Specifiers<'a>) -> Result<CType> {
        let ty: CType = match &specifiers.base {
            Base::Void => Shape::Void.into(),
            Base::Integer(integer) => (*integer).into(),
            Base::Typedef(name) => match self.lookup(*name)? {
                Entity::Type(ty) => ty,
                _ => return Err(self.error(*name, format!("`{}` is not a type here", name.text))),
            },
            Base::Enum(constants) => {
                let mut next = 0;
                for (name, value) in constants {
                    let value = value.as_ref().map_or(Ok(next), |value| {
                        self.integer_constant(value).map(|value| value as i32)
                    })?;
                    self.declare_once(*name, Entity::Constant(value))?;
                    next = value.wrapping_add(1);
                }
                Integer::INT.into()
            }
        };
        Ok(ty.qualified(specifiers.qualifiers))
    }

    fn derived_type(
        &mut self,
        mut ty: CType,
        derivations: &[Derivation<'a>],
        at: Token,
    ) -> Result<CType> {
        if ty.depth() + derivations.len() > TYPE_DEPTH_LIMIT + 1 {
            return Err(self.error(
                at,
                format!("a type may have at most {TYPE_DEPTH_LIMIT} pointers and dimensions"),
            ));
        }
        for derivation in derivations {
            ty = match derivation {
                Derivation::Pointer(qualifiers) => pointer_to(ty, *qualifiers),
                Derivation::Array(_, length) => {
                    self.size_of(&ty, at)?;
                    ty.array(
                        length
                            .as_ref()
                            .map(|length| self.array_length(length))
                            .transpose()?,
                    )
                }
            };
        }
        Ok(ty)
    }

    fn array_length(&mut self, length: &Expr<'a>) -> Result<u32> {
        let number = u32::try_from(self.integer_constant(length)?)
            .ok()
            .filter(|&number| number > 0);
        number.ok_or_else(|| {
            self.error(
                length.at,
                "an array's length must be positive, and fit 32 bits",
            )
        })
    }

    pub(super) fn size_of(&self, ty: &CType, at: Token) -> Result<u32> {
        ty.size().ok_or_else(|| match ty.shape {
            Shape::Array(_, Some(_)) => self.error(at, "this array takes 2 GiB or more"),
            _ => self.error(at, format!("the size of `{ty}` is unknown")),
        })
    }
}

/// `common` describes what is pointed to, on whichever side of the `*` it stands.
fn pointer_to(ty: CType, qualifiers: Qualifiers) -> CType {
    let pointee = ty.qualified(Qualifiers {
        common: qualifiers.common,
        ..Qualifiers::default()
    });
    pointee.pointer().qualified(Qualifiers {
        common: false,
        ..qualifiers
    })
}
