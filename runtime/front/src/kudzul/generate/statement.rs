//! Statements. Blocks are laid out in source order, with a loop's test at its top.

use super::state::*;
use crate::kudzul::lex::Token;
use crate::kudzul::syntax::Loop;
use crate::kudzul::syntax::*;
use crate::pragma::unpack;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::*;
use std::collections::BTreeMap;

impl<'a> Generator<'a> {
    pub(super) fn statement(&mut self, statement: &Statement<'a>) -> Result<()> {
        match statement {
            Statement::Declaration(declaration) => self.declaration(declaration),
            Statement::Expr(expr) => self.value(expr).map(drop),
            Statement::Block(statements) => {
                self.scopes.open();
                let outer = self.body.open_restrict;
                statements
                    .iter()
                    .try_for_each(|statement| self.statement(statement))?;
                self.body.open_restrict = outer;
                self.scopes.close();
                Ok(())
            }
            Statement::If(arms, otherwise) => self.if_statement(arms, otherwise.as_deref()),
            Statement::Loop(parts) => self.loop_statement(parts),
            Statement::Switch(value, body) => self.switch(value, body),
            Statement::Case(keyword, value) => self.case(*keyword, value.as_ref()),
            Statement::Leave(keyword) => self.leave(*keyword),
            Statement::Return(keyword, value) => self.return_statement(*keyword, value.as_ref()),
        }
    }

    fn if_statement(
        &mut self,
        arms: &[(Expr<'a>, Statement<'a>)],
        otherwise: Option<&Statement<'a>>,
    ) -> Result<()> {
        let after = self.builder.function.add_block();
        for (index, (condition, body)) in arms.iter().enumerate() {
            let is_last = index + 1 == arms.len() && otherwise.is_none();
            let then = self.builder.function.add_block();
            let next = if is_last {
                after
            } else {
                self.builder.function.add_block()
            };
            self.condition(condition, then, next)?;
            self.builder.start(then);
            self.statement(body)?;
            self.builder.jump(after);
            self.builder.start(next);
        }
        if let Some(otherwise) = otherwise {
            self.statement(otherwise)?;
            self.builder.start(after);
        }
        Ok(())
    }

    fn loop_statement(&mut self, parts: &Loop<'a>) -> Result<()> {
        let [top, after] = [(); 2].map(|()| self.builder.function.add_block());
        let tests_last = parts.keyword.text == "do";
        self.builder.start(top);
        let first = self.builder.function.layout.len() - 1;
        if let Some(condition) = parts.condition.as_ref().filter(|_| !tests_last) {
            let body = self.builder.function.add_block();
            self.condition(condition, body, after)?;
            self.builder.start(body);
        }
        let next = (!tests_last && parts.step.is_none()).then_some(top);
        if let Kind::Loop(Some(next)) = self.enclosed(
            Enclosing {
                after,
                kind: Kind::Loop(next),
            },
            &parts.body,
        )? && next != top
        {
            self.builder.start(next);
        }
        parts
            .step
            .as_ref()
            .map(|step| self.value(step))
            .transpose()?;
        self.locate(parts.keyword);
        match parts.condition.as_ref().filter(|_| tests_last) {
            Some(condition) => self.condition(condition, top, after)?,
            None => self.builder.jump(top),
        }
        self.hint_loop(first, parts.keyword);
        self.builder.start(after);
        Ok(())
    }

    /// Gives the hints to the back edges of the loop that is laid out from `first` on.
    fn hint_loop(&mut self, first: usize, keyword: Token) {
        let Function { layout, blocks, .. } = &mut self.builder.function;
        for &block in &layout[first..] {
            let edges = blocks[block].terminator.edges_mut();
            for edge in edges.filter(|edge| edge.to == layout[first]) {
                edge.hints = unpack(keyword.pragmas);
            }
        }
    }

    fn enclosed(&mut self, enclosing: Enclosing, body: &Statement<'a>) -> Result<Kind> {
        self.body.enclosing.push(enclosing);
        self.statement(body)?;
        Ok(self.body.enclosing.pop().expect("it was pushed above").kind)
    }

    fn switch(&mut self, selector: &Expr<'a>, body: &Statement<'a>) -> Result<()> {
        let value = self.value(selector)?;
        self.scalar_type(&value, selector.at)?;
        let (head, after) = (
            self.builder.switch_to(None),
            self.builder.function.add_block(),
        );
        let kind = Kind::Switch {
            ty: value.ty.ir_type(),
            cases: BTreeMap::new(),
        };
        if let Kind::Switch { cases, .. } = self.enclosed(Enclosing { after, kind }, body)? {
            self.builder.jump(after);
            self.builder.switch_to(head);
            self.locate(selector.at);
            let default = Edge::to(cases.get(&None).copied().unwrap_or(after));
            let cases = cases
                .into_iter()
                .filter_map(|(bits, block)| Some((bits?, Edge::to(block))))
                .collect();
            self.builder.terminate(Terminator::Switch {
                value: value.operand,
                cases,
                default,
            });
        }
        self.builder.start(after);
        Ok(())
    }

    fn case(&mut self, keyword: Token, value: Option<&Expr<'a>>) -> Result<()> {
        let number = value
            .map(|value| self.integer_constant(value))
            .transpose()?;
        let block = self.builder.function.add_block();
        self.builder.start(block);
        for enclosing in self.body.enclosing.iter_mut().rev() {
            if let Kind::Switch { ty, cases } = &mut enclosing.kind {
                let bits =
                    number.and_then(|number| Operand::constant(*ty, number as u64).as_const());
                return match cases.insert(bits, block) {
                    Some(_) => Err(self.error(keyword, "the `switch` already has this case")),
                    None => Ok(()),
                };
            }
        }
        Err(self.error(
            keyword,
            format!("`{}` is outside any `switch`", keyword.text),
        ))
    }

    fn leave(&mut self, keyword: Token) -> Result<()> {
        let to =
            self.body
                .enclosing
                .iter_mut()
                .rev()
                .find_map(|enclosing| match &mut enclosing.kind {
                    _ if keyword.text == "break" => Some(enclosing.after),
                    Kind::Loop(next) => {
                        Some(*next.get_or_insert_with(|| self.builder.function.add_block()))
                    }
                    Kind::Switch { .. } => None,
                });
        let to = to.ok_or_else(|| {
            self.error(keyword, format!("`{}` is outside any loop", keyword.text))
        })?;
        self.locate(keyword);
        self.builder.jump(to);
        Ok(())
    }

    fn return_statement(&mut self, keyword: Token, value: Option<&Expr<'a>>) -> Result<()> {
        let ty = self
            .body
            .result
            .clone()
            .expect("statements lie in functions");
        let value = match value {
            Some(value) if !ty.is_void() => self.value_as(value, &ty)?,
            Some(value) => self.value(value)?,
            None => Typed::void(),
        };
        if value.ty.is_void() != ty.is_void() {
            return Err(self.error(
                keyword,
                format!("the function returns `{ty}`, not `{}`", value.ty),
            ));
        }
        self.locate(keyword);
        self.builder.terminate(Terminator::Return(Vec::from_iter(
            (!ty.is_void()).then_some(value.operand),
        )));
        Ok(())
    }
}
