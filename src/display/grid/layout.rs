//! Rows of text in aligned columns, for a terminal or for Markdown.

use unicode_width::UnicodeWidthStr;

use super::shorten;

/// The narrowest that a column is drawn, which leaves room for Markdown's `--:`.
const MIN_WIDTH: usize = 3;

/// A narrower column would show too little of a name to be of use.
const MIN_SHORTENED_WIDTH: usize = 24;

/// What stands between two columns on a terminal.
const GAP: &str = "  ";

/// A whole table, whose first row is its header. The other arguments are those of [`Grid::new`].
pub(crate) fn lay_out(
    rows: &[Vec<String>],
    is_numeric: Vec<bool>,
    is_markdown: bool,
    max_width: Option<usize>,
) -> String {
    Grid::new(rows, is_numeric, is_markdown, max_width).start(rows)
}

/// The layout of a table, which is fixed before all of its rows are known. Cells must already be
/// escaped.
pub(crate) struct Grid {
    columns: Vec<GridColumn>,
    is_markdown: bool,
    /// Whether text that is wider than its column is cut. If not, it pushes the line out.
    shortens: bool,
}

struct GridColumn {
    width: usize,
    /// Numbers are aligned to the right, and never shortened.
    is_numeric: bool,
}

impl Grid {
    /// Sizes the columns to `sample`, which includes the header. With `max_width`, long text is
    /// shortened to fit.
    pub(crate) fn new(
        sample: &[Vec<String>],
        is_numeric: Vec<bool>,
        is_markdown: bool,
        max_width: Option<usize>,
    ) -> Grid {
        let mut columns = Vec::with_capacity(is_numeric.len());
        for (position, is_numeric) in is_numeric.into_iter().enumerate() {
            let widest_cell = sample.iter().map(|row| row[position].width()).max();
            let width = widest_cell.unwrap_or(0).max(MIN_WIDTH);
            columns.push(GridColumn { width, is_numeric });
        }
        let mut grid = Grid {
            columns,
            is_markdown,
            shortens: max_width.is_some(),
        };
        if let Some(max_width) = max_width {
            grid.narrow_to(max_width);
        }
        grid
    }

    /// Takes from the widest text column, until the lines fit or no column can give more.
    fn narrow_to(&mut self, max_width: usize) {
        // A column wider than the whole line drops to this at once, rather than cell by cell.
        let max_column_width = max_width.max(MIN_SHORTENED_WIDTH);
        while self.line_width() > max_width {
            let widest = self
                .columns
                .iter_mut()
                .filter(|column| !column.is_numeric && column.width > MIN_SHORTENED_WIDTH)
                .max_by_key(|column| column.width);
            let Some(widest) = widest else { break };
            widest.width = (widest.width - 1).min(max_column_width);
        }
    }

    fn line_width(&self) -> usize {
        let cells: usize = self.columns.iter().map(|column| column.width).sum();
        cells + GAP.len() * self.columns.len().saturating_sub(1)
    }

    /// The header, a rule, and the rows that follow the header in `rows`.
    pub(crate) fn start(&self, rows: &[Vec<String>]) -> String {
        let mut rows = rows.iter();
        let mut text = String::new();
        if let Some(header) = rows.next() {
            text += &self.line(header);
        }
        text += &self.line(&self.rule());
        for row in rows {
            text += &self.line(row);
        }
        text
    }

    fn rule(&self) -> Vec<String> {
        let mut cells = Vec::with_capacity(self.columns.len());
        for column in &self.columns {
            if self.is_markdown && column.is_numeric {
                cells.push("-".repeat(column.width - 1) + ":");
            } else {
                cells.push("-".repeat(column.width));
            }
        }
        cells
    }

    /// One row, with its line ending.
    pub(crate) fn line(&self, cells: &[String]) -> String {
        let cells: Vec<_> = cells
            .iter()
            .zip(&self.columns)
            .map(|(cell, column)| self.fit(cell, column))
            .collect();
        if self.is_markdown {
            format!("| {} |\n", cells.join(" | "))
        } else {
            format!("{}\n", cells.join(GAP).trim_end())
        }
    }

    fn fit(&self, cell: &str, column: &GridColumn) -> String {
        let text = if self.shortens && !column.is_numeric {
            shorten(cell, column.width)
        } else {
            cell.to_owned()
        };
        let padding = " ".repeat(column.width.saturating_sub(text.width()));
        if column.is_numeric {
            padding + &text
        } else {
            text + &padding
        }
    }
}
