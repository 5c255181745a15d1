//! A comparison as text: for a terminal, or as Markdown for a pull request.

use arrow::array::RecordBatch;
use steplake::diff::{Change, Comparison, Coverage, Metric, Note, Pair, Pairs, Verdict};

use crate::display::{escape, grid, units};

const MAX_NAMED_RUNS: usize = 4;
const MAX_CELL_WIDTH: usize = 100;

/// The headings of a change's figures, which are aligned to the right. Its verdict follows them.
const FIGURE_HEADINGS: [&str; 4] = ["base", "candidate", "change", "noise"];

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
    /// Long names are shortened so that tables fit in this many columns.
    pub max_width: Option<usize>,
    /// How many ops each list shows at most.
    pub max_ops: usize,
}

/// What `diff` found.
pub(crate) enum Judged {
    Whole(Box<Comparison>),
    Paired(Pairs),
}

impl Judged {
    pub(crate) fn is_regression(&self) -> bool {
        match self {
            Judged::Whole(comparison) => comparison.is_regression(),
            Judged::Paired(pairs) => pairs.is_regression(),
        }
    }

    pub(crate) fn is_inconclusive(&self) -> bool {
        match self {
            Judged::Whole(comparison) => comparison.is_inconclusive(),
            Judged::Paired(pairs) => pairs.is_inconclusive(),
        }
    }

    pub(crate) fn to_batch(&self) -> steplake::Result<RecordBatch> {
        match self {
            Judged::Whole(comparison) => comparison.to_batch(),
            Judged::Paired(pairs) => pairs.to_batch(),
        }
    }

    /// The result in one line.
    pub(crate) fn headline(&self) -> String {
        match self {
            Judged::Whole(comparison) => comparison.headline(),
            Judged::Paired(pairs) => pairs.headline(),
        }
    }

    /// All the notes, for formats whose rows have no place for them.
    pub(crate) fn notes(&self) -> Vec<String> {
        match self {
            Judged::Whole(comparison) => comparison.notes().iter().map(note).collect(),
            Judged::Paired(pairs) => {
                let mut notes = Vec::from_iter(unpaired_note(pairs));
                for pair in pairs.pairs() {
                    let own = pair.comparison.notes().iter().map(note);
                    notes.extend(own.map(|text| format!("{}: {text}", pair_title(pair))));
                }
                notes
            }
        }
    }

    pub(crate) fn page(&self, layout: DiffLayout) -> String {
        let mut page = DiffPage {
            text: String::new(),
            layout,
        };
        match self {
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
        page.text.trim_end().to_owned() + "\n"
    }
}

/// Nothing is left of the names of two single runs, so the candidate's stands in.
fn pair_title(pair: &Pair) -> &str {
    match pair.comparison.candidate().runs.first() {
        Some(run) if pair.key.is_empty() => run,
        _ => &pair.key,
    }
}

fn unpaired_note(pairs: &Pairs) -> Option<String> {
    let runs = pairs.unpaired_runs();
    (!runs.is_empty()).then(|| format!("Not judged, for want of a match: {}.", first_names(runs)))
}

/// A note, with the command that helps.
fn note(note: &Note) -> String {
    let mut text = note.message().to_owned();
    if note.analysis() == Some("steps") {
        text += " `steplake analyze steps` says how to mark them.";
    }
    if note.suggests_pairs() {
        text += " `--pair-by name` or `--pair-by LABEL` judges matching runs pair by pair.";
    }
    text
}

/// The text so far. Each part is escaped as it is added, and ends in an empty line.
struct DiffPage {
    text: String,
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
        self.add_table_of_changes(&["each step"], rows.collect());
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
        self.add_table(&["setting", "base", "candidate"], vec![false; 3], rows);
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
        self.add_ops(&format!("Ops that changed, {measure}"), &changed);
        self.add_ops("Ops added or removed", &one_sided);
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
        self.add_table_of_changes(&["op", "type", "on"], rows);
    }

    /// A table whose rows come from [`change_cells`].
    fn add_table_of_changes(&mut self, label_headings: &[&str], rows: Vec<Vec<String>>) {
        let header = [label_headings, &FIGURE_HEADINGS, &["verdict"]].concat();
        let is_numeric = header.iter().map(|name| FIGURE_HEADINGS.contains(name));
        self.add_table(&header, is_numeric.collect(), rows);
    }

    fn add_table(&mut self, header: &[&str], is_numeric: Vec<bool>, mut rows: Vec<Vec<String>>) {
        rows.insert(0, header.iter().map(|name| (*name).to_owned()).collect());
        for cell in rows.iter_mut().flatten() {
            *cell = self.escape(&grid::shorten(cell, MAX_CELL_WIDTH));
        }
        let layout = &self.layout;
        self.text += &grid::lay_out(&rows, is_numeric, layout.is_markdown, layout.max_width);
        self.text += "\n";
    }

    fn add_heading(&mut self, level: usize, text: &str) {
        if self.layout.is_markdown {
            self.text += &format!("{} ", "#".repeat(level));
        }
        self.text += &format!("{}\n\n", self.escape(text));
    }

    fn add_list(&mut self, items: &[String]) {
        for item in items {
            self.text += &format!("- {}\n", self.escape(item));
        }
        self.text += "\n";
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

/// `labels`, then the cells under [`FIGURE_HEADINGS`], and then the verdict.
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

fn first_names(runs: &[String]) -> String {
    let mut names: Vec<_> = runs.iter().take(MAX_NAMED_RUNS).cloned().collect();
    if runs.len() > MAX_NAMED_RUNS {
        names.push(format!("and {} more", runs.len() - MAX_NAMED_RUNS));
    }
    names.join(", ")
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
