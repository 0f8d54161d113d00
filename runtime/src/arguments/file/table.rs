//! The structure of a text file of numbers: its comments, heading, separator and rows.

use crate::arguments::number::is_number;
use bowyer_ir::diagnostics::Source;

/// What programs and people write where a number is missing.
const MISSING: [&str; 9] = [
    "na",
    "n/a",
    "n.a.",
    "null",
    "nil",
    "none",
    "missing",
    "error",
    "undefined",
];
const SEPARATORS: [char; 3] = [',', ';', '\t'];

pub struct Table<'s> {
    /// The last of the lines of text above the numbers, which may name the columns.
    pub heading: Option<&'s str>,
    /// A space if there is no other.
    pub separator: char,
    /// The lines of numbers, without their comments.
    lines: Vec<&'s str>,
}

pub struct Row<'r> {
    /// A slice of the source, for messages.
    pub line: &'r str,
    /// Without their quotes and the spaces around them.
    pub cells: Vec<&'r str>,
}

impl<'s> Table<'s> {
    pub fn new(source: &'s Source) -> Self {
        let mut lines: Vec<_> = source.text().lines().map(without_comment).collect();
        lines.retain(|line| !line.trim().is_empty());
        // A spreadsheet writes the empty rows around a table as bare separators.
        let is_bare = |line: &str| line.chars().all(|c| c == ' ' || SEPARATORS.contains(&c));
        while lines.pop_if(|line| is_bare(line)).is_some() {}
        let is_above = |&index: &usize| {
            // `""` is an empty row if more headings follow, and otherwise a missing number.
            let index = index + usize::from(lines[index] == "\"\"" && index + 1 < lines.len());
            is_bare(lines[index]) || is_heading(lines[index], lines.get(index + 1).copied())
        };
        let first = (0..lines.len()).take_while(is_above).count();
        let heading = lines.drain(..first).rfind(|line| !is_bare(line));

        let indent = |line: &&str| line.len() - line.trim_start_matches('\t').len();
        let shared_indent = lines.iter().chain(&heading).map(indent).min().unwrap_or(0);
        for line in &mut lines {
            *line = &line[shared_indent..];
        }
        let has = |text: &str| lines.iter().any(|line| line.trim().contains(text));
        let has_tabs = has("\t") || !has(",") && heading.is_some_and(|it| it.trim().contains('\t'));
        let separator = match () {
            _ if has(";") => ';',
            _ if has_tabs && !has(",\t") => '\t',
            _ if has(",") => ',',
            _ => ' ',
        };
        Table {
            heading: heading.map(|line| &line[shared_indent..]),
            separator,
            lines,
        }
    }

    /// The names in the heading, up to the last that is not empty.
    pub fn column_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        let _: Result<(), ()> = self.split(self.heading.as_slice(), |row| {
            names.extend(row.values().iter().map(|&name| name.to_owned()));
            Ok(())
        });
        names
    }

    /// Visits the rows of numbers until one is refused. They are not kept, as there may be millions.
    pub fn each_row<E>(&self, visit: impl FnMut(Row) -> Result<(), E>) -> Result<(), E> {
        self.split(&self.lines, visit)
    }

    fn split<E>(
        &self,
        lines: &[&str],
        mut visit: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let text = lines.join("\n");
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.separator as u8)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let (mut record, mut next) = (csv::StringRecord::new(), 0);
        while (reader.read_record(&mut record)).expect("the text is UTF-8 and any width will do") {
            let line = lines[next];
            next += 1 + record.as_slice().matches('\n').count();
            let is_cell = |cell: &&str| self.separator != ' ' || !cell.trim().is_empty();
            let mut cells: Vec<_> = record.iter().filter(is_cell).map(unquoted).collect();
            if self.separator == ' ' && line.contains("\"\"") {
                cells.insert(0, "");
            }
            visit(Row { line, cells })?;
        }
        Ok(())
    }
}

impl<'r> Row<'r> {
    /// The cells up to the last that is not empty.
    pub fn values(&self) -> &[&'r str] {
        let last = self.cells.iter().rposition(|cell| !cell.is_empty());
        &self.cells[..last.map_or(0, |last| last + 1)]
    }
}

/// The CSV reader keeps the quotes of a cell that starts with a space.
fn unquoted(cell: &str) -> &str {
    let cell = cell.trim();
    let inside = cell.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    inside.map_or(cell, str::trim)
}

/// `#` starts a comment, unless it starts a spreadsheet's error such as `#N/A` or `#DIV/0!`.
fn without_comment(line: &str) -> &str {
    let Some((before, after)) = line.split_once('#') else {
        return line;
    };
    let end = after.find([',', ';', '\t', ' ', '"']);
    let (word, rest) = after.split_at(end.unwrap_or(after.len()));
    let is_capitals = word.contains(char::is_uppercase) && !word.contains(char::is_lowercase);
    let is_error = is_capitals && (!rest.starts_with(' ') || word.contains(['/', '!', '?']))
        || word.eq_ignore_ascii_case("n/a");
    let is_cell = !word.is_empty()
        && (before.ends_with([',', ';', '"', '.'])
            || word.starts_with('#') && rest.starts_with(SEPARATORS)
            || word.starts_with('#') && rest.is_empty() && !before.trim().is_empty());
    if is_error || is_cell {
        line
    } else if before.trim().is_empty() {
        ""
    } else {
        before.trim_end()
    }
}

/// Whether the line is a title or names columns. To skip a damaged row of numbers would shift every
/// element, so any doubt makes it a row of numbers, which is then refused.
fn is_heading(line: &str, next: Option<&str>) -> bool {
    let cells = |line| {
        let cells = str::split(line, SEPARATORS).map(|it: &str| it.trim().trim_matches('"'));
        Vec::from_iter(cells.filter(|cell| !cell.is_empty()))
    };
    let names = cells(line);
    let is_value = |word: &str| is_number(word) || MISSING.contains(&&*word.to_lowercase());
    let is_name = |name: &&str| {
        let starts_as_word = name
            .trim_start_matches(['(', '[', '_'])
            .starts_with(char::is_alphabetic);
        // `Channel 1` names a column among others, but `about 5` alone may be a value.
        starts_as_word && !is_value(name) && (names.len() > 1 || !name.split(' ').any(is_value))
    };
    // `ff` above `10` is more likely a number in hexadecimal.
    let length = line.split([' ', ',', ';', '\t']).next().map_or(0, str::len);
    let is_hex = |line: &str| {
        let mut words = line
            .split([' ', ',', ';', '\t'])
            .filter(|it| !it.is_empty());
        words.all(|word| word.len() == length && word.bytes().all(|it| it.is_ascii_hexdigit()))
    };
    let may_be_hex = length.is_multiple_of(2) && is_hex(line) && next.is_some_and(is_hex);
    !names.is_empty() && names.iter().all(is_name) && !may_be_hex
}
