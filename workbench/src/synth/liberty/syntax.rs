//! Reads the text of a Liberty file as nested groups, with no knowledge of what they mean.

/// A line's number, and what is wrong there.
pub type Mistake = (usize, String);

/// `kind (arguments) { ... }`, or an attribute: `kind : argument;` or `kind (arguments);`.
#[derive(Default)]
pub struct Group<'a> {
    pub kind: &'a str,
    pub arguments: Vec<&'a str>,
    pub members: Vec<Group<'a>>,
    pub line: usize,
}

impl<'a> Group<'a> {
    pub fn all(&self, kind: &'static str) -> impl Iterator<Item = &Group<'a>> + Clone {
        self.members.iter().filter(move |it| it.kind == kind)
    }

    pub fn get(&self, kind: &'static str) -> Option<&Group<'a>> {
        self.all(kind).next()
    }

    pub fn name(&self) -> &'a str {
        self.arguments.first().copied().unwrap_or_default()
    }

    pub fn text(&self, kind: &'static str) -> Option<&'a str> {
        self.get(kind).map(Group::name)
    }

    pub fn number(&self, kind: &'static str) -> Result<Option<f64>, Mistake> {
        let number = |it: &Group| it.parse(it.name());
        self.get(kind).map(number).transpose()
    }

    /// All that its arguments list.
    pub fn numbers(&self) -> Result<Vec<f64>, Mistake> {
        let is_gap = |it: char| it == ',' || it == '\\' || it.is_whitespace();
        let words = self.arguments.iter().flat_map(|it| it.split(is_gap));
        (words.filter(|it| !it.is_empty()).map(|it| self.parse(it))).collect()
    }

    pub fn parse(&self, word: &str) -> Result<f64, Mistake> {
        let number = word.trim().parse().ok().filter(|it: &f64| it.abs() < 1e30);
        number.ok_or_else(|| self.mistake(format!("has `{word}`, which is not a number")))
    }

    pub fn mistake(&self, what: impl std::fmt::Display) -> Mistake {
        (self.line, format!("`{}` {what}", self.kind))
    }
}

/// Gives a group that holds the whole file.
pub fn parse(text: &str) -> Result<Group<'_>, Mistake> {
    const DEEPEST: usize = 32;
    let mut tokens = Tokens { text, line: 1 };
    let (mut group, mut outer) = (Group::default(), Vec::new());
    while let Some(token) = tokens.next()? {
        match token {
            Token::Mark(';') => {}
            Token::Mark('}') if let Some(parent) = outer.pop() => {
                let done = std::mem::replace(&mut group, parent);
                group.members.push(done);
            }
            Token::Word(kind) => {
                let member = tokens.statement(kind)?;
                if !tokens.eat('{')? {
                    group.members.push(member);
                } else if outer.len() < DEEPEST {
                    outer.push(std::mem::replace(&mut group, member));
                } else {
                    return Err(member.mistake("is nested too deeply"));
                }
            }
            Token::Mark(mark) => return Err((tokens.line, format!("`{mark}` is out of place"))),
        }
    }
    match outer.is_empty() {
        true => Ok(group),
        false => Err(group.mistake("is still open where the file ends")),
    }
}

enum Token<'a> {
    /// Without its quotes, if it has any.
    Word(&'a str),
    Mark(char),
}

struct Tokens<'a> {
    text: &'a str,
    line: usize,
}

const MARKS: [char; 7] = ['(', ')', '{', '}', ':', ';', ','];

impl<'a> Tokens<'a> {
    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.text) = self.text.split_at(bytes);
        self.line += taken.matches('\n').count();
        taken
    }

    /// Takes what lies between an opening that comes next and its closing.
    fn enclosed(&mut self, opening: &str, closing: &str) -> Result<&'a str, Mistake> {
        self.take(opening.len());
        let open = || (self.line, format!("`{opening}` is never closed"));
        let length = self.text.find(closing).ok_or_else(open)?;
        Ok(&self.take(length + closing.len())[..length])
    }

    fn skip_blanks(&mut self) -> Result<(), Mistake> {
        loop {
            let is_blank = |it: char| it.is_whitespace() || it == '\\' || it == '\u{feff}';
            self.take(self.text.len() - self.text.trim_start_matches(is_blank).len());
            if self.text.starts_with("/*") {
                self.enclosed("/*", "*/")?;
            } else if self.text.starts_with("//") {
                self.take(self.text.find('\n').unwrap_or(self.text.len()));
            } else {
                return Ok(());
            }
        }
    }

    fn eat(&mut self, mark: char) -> Result<bool, Mistake> {
        self.skip_blanks()?;
        let is_next = self.text.starts_with(mark);
        self.take(is_next.into());
        Ok(is_next)
    }

    fn next(&mut self) -> Result<Option<Token<'a>>, Mistake> {
        self.skip_blanks()?;
        Ok(Some(match self.text.chars().next() {
            None => return Ok(None),
            Some('"') => Token::Word(self.enclosed("\"", "\"")?),
            Some(mark) if MARKS.contains(&mark) => {
                self.take(1);
                Token::Mark(mark)
            }
            Some(_) => {
                let ends = |it: char| it.is_whitespace() || it == '"' || MARKS.contains(&it);
                Token::Word(self.take(self.text.find(ends).unwrap_or(self.text.len())))
            }
        }))
    }

    /// What follows a statement's first word, up to any body.
    fn statement(&mut self, kind: &'a str) -> Result<Group<'a>, Mistake> {
        let mut group = Group {
            kind,
            line: self.line,
            ..Group::default()
        };
        if self.eat(':')? {
            self.skip_blanks()?;
            // A value without quotes may be an expression, and its semicolon may be missing.
            let value = if self.text.starts_with('"') {
                self.enclosed("\"", "\"")?
            } else {
                let end = self.text.find([';', '\n', '}']).unwrap_or(self.text.len());
                self.take(self.text[..end].find("/*").unwrap_or(end)).trim()
            };
            group.arguments.push(value);
            return Ok(group);
        }
        if !self.eat('(')? {
            let start = String::from_iter(kind.chars().take(30).flat_map(char::escape_debug));
            return Err((group.line, format!("expected `:` or `(` after `{start}`")));
        }
        loop {
            match self.next()? {
                Some(Token::Word(argument)) => group.arguments.push(argument),
                Some(Token::Mark(',' | ':')) => {}
                Some(Token::Mark(')')) => return Ok(group),
                _ => return Err(group.mistake("lacks its `)`")),
            }
        }
    }
}
