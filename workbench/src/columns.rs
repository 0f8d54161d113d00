//! Rows of text in aligned columns.

/// Gives each row's line, with its newline. A column is set to the left unless `is_right` says so.
pub fn aligned<Row: AsRef<[String]>>(
    rows: &[Row],
    is_right: impl Fn(usize) -> bool,
) -> Vec<String> {
    let width = |column: usize| {
        let lengths = rows.iter().map(|row| row.as_ref()[column].chars().count());
        lengths.max().unwrap_or(0)
    };
    let columns = rows.first().map_or(0, |row| row.as_ref().len());
    let widths: Vec<usize> = (0..columns).map(width).collect();
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| match is_right(column) {
        true => format!("{text:>width$}"),
        false => format!("{text:<width$}"),
    };
    let line = |row: &Row| {
        let cells = row.as_ref().iter().zip(&widths).enumerate().map(cell);
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
