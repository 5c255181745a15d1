//! Rows of text in aligned columns, for a pipe or for Markdown. Nothing is shortened.

use unicode_width::UnicodeWidthStr;

/// The narrowest that a column is drawn, which leaves room for Markdown's `--:`.
const MIN_WIDTH: usize = 3;

/// What stands between two columns, except in Markdown.
const GAP: &str = "  ";

/// A whole table, whose first row is its header. The other arguments are those of [`Grid::new`].
pub(crate) fn lay_out(rows: &[Vec<String>], is_numeric: Vec<bool>, is_markdown: bool) -> String {
    Grid::new(rows, is_numeric, is_markdown).start(rows)
}

/// The layout of a table, which is fixed before all of its rows are known. Cells must already be
/// escaped.
pub(crate) struct Grid {
    columns: Vec<GridColumn>,
    is_markdown: bool,
}

struct GridColumn {
    width: usize,
    /// Numbers are aligned to the right.
    is_numeric: bool,
}

impl Grid {
    /// Sizes the columns to `sample`, which includes the header. A wider cell that comes later
    /// pushes its line out.
    pub(crate) fn new(sample: &[Vec<String>], is_numeric: Vec<bool>, is_markdown: bool) -> Grid {
        let mut columns = Vec::with_capacity(is_numeric.len());
        for (position, is_numeric) in is_numeric.into_iter().enumerate() {
            let widest_cell = sample.iter().map(|row| row[position].width()).max();
            let width = widest_cell.unwrap_or(0).max(MIN_WIDTH);
            columns.push(GridColumn { width, is_numeric });
        }
        Grid {
            columns,
            is_markdown,
        }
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
            .map(|(cell, column)| column.align(cell))
            .collect();
        if self.is_markdown {
            format!("| {} |\n", cells.join(" | "))
        } else {
            format!("{}\n", cells.join(GAP).trim_end())
        }
    }
}

impl GridColumn {
    fn align(&self, cell: &str) -> String {
        let padding = " ".repeat(self.width.saturating_sub(cell.width()));
        if self.is_numeric {
            padding + cell
        } else {
            format!("{cell}{padding}")
        }
    }
}
