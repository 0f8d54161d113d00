//! Arrays as text: CSV and its kin, or numbers with spaces between them, read row by row.
//!
//! A comma or a point means different things in different countries, and a spreadsheet leaves holes.
//! A file that could be read in two ways is refused, with the line that shows why.

use super::table::{Row, Table};
use crate::arguments::array::{Array, Builder};
use crate::arguments::number;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::{Element, Scalar};
use rustc_hash::FxHashMap;

pub fn read(source: &Source, element: &Element) -> Result<Array> {
    let mut builder = Builder::new(element)?;
    let table = Table::new(source);
    let reader = Reader {
        source,
        ty: element.slots().next().map_or(Scalar::INT, |slot| slot.1),
        columns: table.column_names(),
        table,
    };
    reader.check_cells()?;
    reader.check_commas()?;
    reader.check_points()?;
    reader.table.each_row(|row| {
        for cell in row.values() {
            for word in reader.words(&row, cell)? {
                (builder.push(|ty| number::parse(word, ty)))
                    .map_err(|cause| reader.bad_number(&row, word, cause))?;
            }
        }
        Ok(())
    })?;
    builder.finish(&source.path().display().to_string())
}

/// A line for each element.
pub fn write(array: &Array, separator: &str) -> String {
    let (mut text, width) = (String::new(), array.element.width());
    for (count, number) in (1usize..).zip(array.numbers()) {
        text += &number.to_string();
        text += if count.is_multiple_of(width) {
            "\n"
        } else {
            separator
        };
    }
    text
}

struct Reader<'s> {
    source: &'s Source,
    table: Table<'s>,
    columns: Vec<String>,
    /// The type of the first number of an element.
    ty: Scalar,
}

impl Reader<'_> {
    /// The number of columns, if a heading gives it. One name may be only a title.
    fn named_width(&self) -> Option<usize> {
        (self.table.separator != ' ' && self.columns.len() > 1).then_some(self.columns.len())
    }

    /// Refuses empty cells, and rows that do not match the heading.
    fn check_cells(&self) -> Result<()> {
        if let Some(heading) = self.table.heading
            && self.columns.first().is_some_and(String::is_empty)
        {
            let cause = "the first column has no name, so it may only number the rows";
            return Err((self.source.error_in(heading, cause))
                .help("name the column to read it, or remove it; in pandas, use `index=False`"));
        }
        // A separator may end a row. It marks a hole only if a row of as many cells has more values.
        let mut most_values = FxHashMap::default();
        self.table.each_row(|row| {
            let most = most_values.entry(row.cells.len()).or_insert(0);
            *most = row.values().len().max(*most);
            Ok::<_, Error>(())
        })?;
        self.table.each_row(|row| {
            let (values, cells) = (row.values(), row.cells.len());
            let expected =
                (self.named_width()).unwrap_or(most_values[&cells].max(cells.max(2) - 1));
            let hole = values.iter().position(|cell| cell.is_empty());
            let short = (values.len() < expected.min(cells)).then_some(values.len());
            match hole.or(short) {
                Some(index) => Err(self
                    .error(&row, "", format!("cell {} of this row is empty", index + 1))
                    .help("write 0 if that is what it means")),
                None if self.named_width().is_some_and(|it| it != values.len()) => {
                    let cause = format!(
                        "the header names {expected} columns, but this row has {}",
                        values.len()
                    );
                    Err(self.error(&row, "", cause))
                }
                None => Ok(()),
            }
        })
    }

    /// Refuses a comma-separated file that also reads as one column, with its commas inside the
    /// numbers: as decimal commas, or between thousands.
    fn check_commas(&self) -> Result<()> {
        if self.table.separator != ',' || self.named_width().is_some() {
            return Ok(());
        }
        let (mut all_decimal, mut all_grouped, mut has_negative_zero) = (true, true, false);
        let (mut all_whole, mut all_below_one) = (true, true);
        let (mut first, mut narrowest, mut widest) = (None, usize::MAX, 0);
        self.table.each_row(|row| {
            let (line, width) = (row.line.trim(), row.values().len());
            let is_grouped = self.is_grouped(line, ',');
            if is_grouped && !line.starts_with('0') && line.contains(",0") {
                return Err(self.ambiguous_comma(&row, line));
            }
            all_decimal &= match line.split_once(',') {
                Some((integer, fraction)) => is_decimal_comma(integer, fraction),
                None => !line.contains('.'),
            };
            all_grouped &= width == 1 || is_grouped;
            has_negative_zero |= line.starts_with("-0,");
            all_whole &= line
                .split_once(',')
                .is_none_or(|(_, it)| it.bytes().all(|digit| digit == b'0'));
            all_below_one &= line.starts_with("0,");
            (narrowest, widest) = (narrowest.min(width), widest.max(width));
            if width > 1 && first.is_none() {
                first = Some(self.ambiguous_comma(&row, line));
            }
            Ok(())
        })?;
        let is_ragged = narrowest < widest;
        // Two columns of integers are common, so for an array of integers there must be some sign.
        let suggests_decimals = self.ty.is_float()
            || self.columns.len() == 1
            || has_negative_zero
            || all_whole
            || all_below_one
            || is_ragged;
        let is_ambiguous =
            all_decimal && suggests_decimals || all_grouped && (is_ragged || widest == 2);
        first.filter(|_| is_ambiguous).map_or(Ok(()), Err)
    }

    /// Refuses `1.000` where the rest of the file suggests that the point stands between thousands.
    fn check_points(&self) -> Result<()> {
        let separator = self.table.separator;
        if separator == ',' || separator != ';' && self.ty.is_float() {
            return Ok(());
        }
        let (mut first, mut all_grouped, mut has_plain) = (None, true, false);
        self.table.each_row(|row| {
            for cell in row.values() {
                has_plain |= !cell.contains('.');
                all_grouped &= !cell.contains('.') || self.is_grouped(cell, '.');
                if cell.contains('.') && first.is_none() {
                    let cause = "this point may be a decimal point, or stand between thousands";
                    first = Some(self.error(&row, cell, cause));
                }
            }
            Ok::<_, Error>(())
        })?;
        match first.filter(|_| all_grouped && has_plain) {
            Some(error) => Err(error.help(
                "write numbers without marks between thousands, or give every number a point",
            )),
            None => Ok(()),
        }
    }

    /// Whether the text reads as one number of the array's type, with `mark` between thousands.
    fn is_grouped(&self, text: &str, mark: char) -> bool {
        let unsigned = text.trim_start_matches(['-', '+']);
        let integer = unsigned.split(|c| c == '.' && mark != '.').next();
        let mut groups = integer.unwrap_or_default().split(mark);
        let leads = |group: &str| is_digits(group) && group.len() <= 3 && !group.starts_with('0');
        let fits = |number| number::encode(number, self.ty);
        integer.is_some_and(|it| it.contains(mark))
            && groups.next().is_some_and(leads)
            && groups.all(|group| is_digits(group) && group.len() == 3)
            && (number::parse(&text.replace(mark, ""), self.ty).and_then(fits)).is_ok()
    }

    /// The numbers in a cell. There are several in a file that mixes separators, as `1 2; 3 4` does.
    fn words<'c>(&self, row: &Row, cell: &'c str) -> Result<impl Iterator<Item = &'c str>> {
        let has_bare_comma = |text: &str| {
            let mut after = text.trim_end().split(',').skip(1);
            after.any(|rest| rest.starts_with(|c: char| !c.is_whitespace()))
        };
        let has_space = cell.contains([' ', '\t']);
        let mixes = has_space && self.table.separator == ',' && has_bare_comma(row.line);
        if cell.contains('\n') {
            Err(self.error(row, "\"", "this quote is not closed on its line"))
        } else if cell.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
            let cause = "this no-break space may separate numbers, or stand between thousands";
            Err((self.error(row, cell, cause)).help("remove it, or use an ordinary space"))
        } else if has_space && self.is_grouped(cell, ' ') {
            let cause = "this space may separate numbers, or stand between thousands";
            Err((self.error(row, cell, cause)).help("remove it, or use one kind of separator"))
        } else if has_bare_comma(cell) || mixes && cell.split(' ').all(number::is_number) {
            Err(self.ambiguous_comma(row, cell))
        } else if cell.split(',').rev().skip(1).any(|it| it.trim().is_empty()) {
            Err(self.error(row, cell, "there is an empty cell between these commas"))
        } else {
            Ok(cell.split([' ', '\t', ',']).filter(|word| !word.is_empty()))
        }
    }

    fn ambiguous_comma(&self, row: &Row, part: &str) -> Error {
        let cause = "this comma may separate numbers, or be part of one";
        self.error(row, part, cause).help(
            "write a decimal comma as a point, and nothing between thousands; \
             if it does separate numbers, put a space after it or add a header row",
        )
    }

    fn bad_number(&self, row: &Row, word: &str, cause: String) -> Error {
        let error = self.error(row, word, cause);
        if word.starts_with('#') {
            error.help("mend the spreadsheet's error; to start a comment, put a space after `#`")
        } else if number::is_number(word) {
            error
        } else {
            error.help("a line that is not numbers or a header must start with `# `")
        }
    }

    /// An error that underlines `part` where it stands alone in the row, or else the whole row.
    fn error(&self, row: &Row, part: &str, cause: impl Into<String>) -> Error {
        let line = row.line;
        let is_inner = |c: char| c.is_alphanumeric() || ".-".contains(c);
        let alone = line.match_indices(part).find(|&(at, _)| {
            !line[..at].ends_with(is_inner) && !line[at + part.len()..].starts_with(is_inner)
        });
        let found = alone.filter(|_| !part.is_empty()).map(|(_, found)| found);
        self.source.error_in(found.unwrap_or(line), cause)
    }
}

/// Whether these are the two sides of a number such as `-0,25`, `1.234,5` or `1,5E-03`.
fn is_decimal_comma(integer: &str, fraction: &str) -> bool {
    let mut groups = integer
        .trim_start_matches(['-', '+', '\u{2212}'])
        .split('.');
    groups.next().is_some_and(is_digits)
        && groups.all(|group| is_digits(group) && group.len() == 3)
        && fraction.starts_with(|c: char| c.is_ascii_digit())
        && format!("0.{fraction}").parse::<f64>().is_ok()
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
