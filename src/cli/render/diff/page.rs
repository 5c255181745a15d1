//! A comparison as text: for a terminal, or as Markdown for a pull request.

use steplake::diff::{Change, Comparison, Coverage, Metric, Verdict};

use super::{Judged, first_names, note, pair_title, unpaired_note};
use crate::cli::render::fit::{Screen, wrap};
use crate::cli::render::table::{self, Column, Omissions, Role};
use crate::display::{escape, grid, units};

/// In Markdown and in a pipe.
const MAX_CELL_WIDTH: usize = 100;

/// A column's title, its role on a terminal, and whether it is aligned to the right.
type Heading = (&'static str, Role, bool);

/// Those of the cells that [`change_cells`] puts after the labels.
const CHANGE_HEADINGS: [Heading; 5] = [
    ("base", Role::Detail(0), true),
    ("candidate", Role::Detail(1), true),
    ("change", Role::Main, true),
    ("noise", Role::Detail(2), true),
    ("verdict", Role::Main, false),
];

/// The order in which the ops of each verdict are counted.
const COUNTED_VERDICTS: [Verdict; 6] = [
    Verdict::Worse,
    Verdict::Better,
    Verdict::WithinNoise,
    Verdict::Inconclusive,
    Verdict::Added,
    Verdict::Removed,
];

/// How to lay a comparison out.
pub(crate) struct DiffLayout {
    pub is_markdown: bool,
    /// The terminal to fit, if any.
    pub screen: Option<Screen>,
    /// Whether even the longest names are left whole.
    pub is_wide: bool,
    /// How many ops each list shows at most.
    pub max_ops: usize,
}

pub(super) fn render(judged: &Judged, layout: DiffLayout) -> String {
    let mut page = DiffPage {
        text: String::new(),
        omissions: Omissions::default(),
        layout,
    };
    match judged {
        Judged::Whole(comparison) => page.add_comparison(&comparison.headline(), comparison),
        Judged::Paired(pairs) => {
            page.add_heading(2, &pairs.headline());
            if let Some(note) = unpaired_note(pairs) {
                page.add_list(&[note]);
            }
            for pair in pairs.pairs() {
                let heading = format!("{}: {}", pair_title(pair), pair.comparison.headline());
                page.add_comparison(&heading, &pair.comparison);
            }
        }
    }
    let footer = page
        .layout
        .screen
        .map(|screen| page.omissions.footer(screen));
    format!("{}\n{}", page.text.trim_end(), footer.unwrap_or_default())
}

/// The text so far. Each part is escaped as it is added, and ends in an empty line.
struct DiffPage {
    text: String,
    omissions: Omissions,
    layout: DiffLayout,
}

impl DiffPage {
    fn add_comparison(&mut self, heading: &str, comparison: &Comparison) {
        self.add_heading(3, heading);
        if !comparison.base().runs.is_empty() {
            self.add_list(&[
                format!("base: {}", describe_side(comparison.base())),
                format!("candidate: {}", describe_side(comparison.candidate())),
            ]);
        }
        self.add_totals(comparison);
        self.add_settings(comparison);
        self.add_op_lists(comparison);

        let mut remarks = Vec::new();
        if !comparison.ops().is_empty() {
            remarks.push(count_ops(comparison.ops()));
        }
        remarks.extend(comparison.notes().iter().map(note));
        remarks.push(format!("Noise: {}.", comparison.noise_method()));
        self.add_list(&remarks);
    }

    fn add_totals(&mut self, comparison: &Comparison) {
        if comparison.totals().is_empty() {
            return;
        }
        let totals = comparison.totals().iter();
        let rows = totals.map(|total| change_cells(vec![total.title()], total));
        self.add_table_of_changes(&[("each step", Role::Main, false)], rows.collect());
    }

    fn add_settings(&mut self, comparison: &Comparison) {
        if comparison.settings().is_empty() {
            return;
        }
        let mut rows = Vec::new();
        for setting in comparison.settings() {
            let cells = [&setting.name, &setting.base, &setting.candidate];
            rows.push(cells.map(String::clone).to_vec());
        }
        self.add_heading(4, "Configuration");
        let headings = ["setting", "base", "candidate"].map(|title| (title, Role::Main, false));
        self.add_table(&headings, rows);
    }

    fn add_op_lists(&mut self, comparison: &Comparison) {
        let mut changed = Vec::new();
        let mut one_sided = Vec::new();
        let mut unsure = Vec::new();
        for op in comparison.ops() {
            match op.verdict() {
                Verdict::Worse | Verdict::Better => changed.push(op),
                Verdict::Added | Verdict::Removed => one_sided.push(op),
                Verdict::Inconclusive if op.difference() != 0.0 => unsure.push(op),
                _ => {}
            }
        }
        let measure = format!("in self time per {}", sample_noun(comparison.base()));
        let largest = |ops: &[&Change]| ops.first().map_or(0.0, |op| op.difference().abs());
        let mut lists = [
            (format!("Ops that changed, {measure}"), changed),
            ("Ops added or removed".to_owned(), one_sided),
        ];
        lists.sort_by(|(_, a), (_, b)| largest(b).total_cmp(&largest(a)));
        for (title, ops) in lists {
            self.add_ops(&title, &ops);
        }
        let unsure_title = format!("Ops with too few steps to judge, {measure}");
        self.add_ops(&unsure_title, &unsure);
    }

    fn add_ops(&mut self, title: &str, ops: &[&Change]) {
        let shown = &ops[..ops.len().min(self.layout.max_ops)];
        if shown.is_empty() {
            return;
        }
        let count = if shown.len() < ops.len() {
            format!("the largest {} of {}", shown.len(), ops.len())
        } else {
            ops.len().to_string()
        };
        let mut rows = Vec::new();
        for op in shown {
            let op_type = op.op_type().unwrap_or_default().to_owned();
            let mut place = op.device_type().unwrap_or_default().to_owned();
            if op.metric() == Metric::LaunchTime {
                place += " launch";
            }
            rows.push(change_cells(vec![op.title(), op_type, place], op));
        }
        self.add_heading(4, &format!("{title} ({count})"));
        let labels = [
            ("op", Role::Main, false),
            ("type", Role::Extra, false),
            ("on", Role::Context, false),
        ];
        self.add_table_of_changes(&labels, rows);
    }

    /// A table whose rows come from [`change_cells`].
    fn add_table_of_changes(&mut self, labels: &[Heading], rows: Vec<Vec<String>>) {
        self.add_table(&[labels, &CHANGE_HEADINGS].concat(), rows);
    }

    fn add_table(&mut self, headings: &[Heading], rows: Vec<Vec<String>>) {
        let table = match self.layout.screen {
            Some(screen) => table::draw(
                &columns_of(headings, &rows),
                screen.width,
                &mut self.omissions,
            ),
            None => self.whole_table(headings, rows),
        };
        self.text += &format!("{table}\n");
    }

    fn whole_table(&self, headings: &[Heading], mut rows: Vec<Vec<String>>) -> String {
        rows.insert(
            0,
            headings
                .iter()
                .map(|(title, ..)| (*title).to_owned())
                .collect(),
        );
        for cell in rows.iter_mut().flatten() {
            if !self.layout.is_wide {
                *cell = grid::shorten(cell, MAX_CELL_WIDTH);
            }
            *cell = self.escape(cell);
        }
        let is_numeric = headings.iter().map(|(.., is_numeric)| *is_numeric);
        grid::lay_out(&rows, is_numeric.collect(), self.layout.is_markdown)
    }

    fn add_heading(&mut self, level: usize, text: &str) {
        let marks = match self.layout.is_markdown {
            true => format!("{} ", "#".repeat(level)),
            false => String::new(),
        };
        self.add_prose(&marks, text);
        self.text += "\n";
    }

    fn add_list(&mut self, items: &[String]) {
        for item in items {
            self.add_prose("- ", item);
        }
        self.text += "\n";
    }

    fn add_prose(&mut self, margin: &str, text: &str) {
        let width = Screen::width_of(self.layout.screen);
        self.text += &wrap::beside(margin, &self.escape(text), width);
    }

    fn escape(&self, text: &str) -> String {
        if self.layout.is_markdown {
            // In a pull request, a name with an @ would notify someone. A zero-width space stops it.
            escape::markdown(text).replace('@', "@\u{200b}")
        } else {
            escape::terminal(text).into_owned()
        }
    }
}

fn columns_of(headings: &[Heading], rows: &[Vec<String>]) -> Vec<Column> {
    let mut columns = Vec::new();
    for (position, (title, role, is_numeric)) in headings.iter().enumerate() {
        let cells = rows.iter().map(|row| row[position].clone());
        let values = cells.map(|cell| (!cell.is_empty()).then_some(cell));
        let mut column = Column::new(title, *role, values.collect());
        column.is_numeric = *is_numeric;
        columns.push(column);
    }
    columns
}

/// `labels`, and then the cells under [`CHANGE_HEADINGS`].
fn change_cells(labels: Vec<String>, change: &Change) -> Vec<String> {
    let in_units = match change.metric().unit() {
        "bytes" => units::bytes,
        _ => units::duration,
    };
    let sign = if change.difference() > 0.0 { "+" } else { "" };
    let mut difference = format!("{sign}{}", in_units(change.difference()));
    if let Some(percent) = signed_percent(change) {
        difference += &format!(" ({percent})");
    }
    let noise = change.noise().map(|noise| format!("±{}", in_units(noise)));
    let verdict = if change.is_regression() {
        "REGRESSION"
    } else {
        change.verdict().name()
    };

    let mut cells = labels;
    cells.extend([
        change.base().map(in_units).unwrap_or_default(),
        change.candidate().map(in_units).unwrap_or_default(),
        difference,
        noise.unwrap_or_default(),
        verdict.to_owned(),
    ]);
    cells
}

fn signed_percent(change: &Change) -> Option<String> {
    let percent = change.difference_percent()?;
    Some(format!("{percent:+.1}%"))
}

fn sample_noun(side: &Coverage) -> &'static str {
    if side.has_steps { "step" } else { "profile" }
}

/// Such as `monday, tuesday (22 steps)`.
fn describe_side(side: &Coverage) -> String {
    let samples = units::count(side.sample_count, sample_noun(side));
    format!("{} ({samples})", first_names(&side.runs))
}

/// Such as `Ops: 2 worse, 40 within noise.`
fn count_ops(ops: &[Change]) -> String {
    let mut counts = Vec::new();
    for verdict in COUNTED_VERDICTS {
        let count = ops.iter().filter(|op| op.verdict() == verdict).count();
        if count > 0 {
            counts.push(format!("{count} {}", verdict.name()));
        }
    }
    let mut text = format!("Ops: {}.", counts.join(", "));
    let renumbered_count = ops.iter().filter_map(Change::renamed_from).count();
    if renumbered_count > 0 {
        text += &format!(" Matched though renumbered: {renumbered_count}.");
    }
    text
}
