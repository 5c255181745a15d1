//! A comparison for people: on a terminal, or as Markdown for a pull request.

use super::change::{Change, Verdict};
use super::noise::{FALSE_ALARM_RATE, SHUFFLES};
use super::{Comparison, SIDES};
use crate::display::escape;
use crate::display::grid::{self, shorten};
use crate::display::units;

const MAX_NAMED_RUNS: usize = 4;
const MAX_CELL_WIDTH: usize = 100;
const FIGURES: [&str; 5] = ["base", "candidate", "change", "noise", "verdict"];

impl Change {
    pub(super) fn in_units(&self, amount: f64) -> String {
        if self.is_time() {
            units::duration(amount)
        } else {
            units::bytes(amount)
        }
    }

    /// The name, with the base's too where it differs.
    fn name(&self) -> String {
        let names = self
            .names
            .iter()
            .flatten()
            .map(String::as_str)
            .skip(usize::from(self.names[0] == self.names[1]));
        names.collect::<Vec<_>>().join(" → ")
    }

    pub(super) fn title(&self) -> String {
        match self.metric {
            "step_time" => "Step time".to_owned(),
            "traced_peak" => format!("Traced peak ({})", self.name()),
            _ => format!("Peak in use ({})", self.name()),
        }
    }

    fn signed_percent(&self) -> Option<String> {
        self.values[1]
            .and(self.percent_of_base(self.amount()))
            .map(|percent| format!("{percent:+.1}%"))
    }

    /// The cells under [`FIGURES`].
    fn figures(&self, is_regression: bool) -> [String; 5] {
        let [base, candidate] = self
            .values
            .map(|value| value.map_or_else(String::new, |it| self.in_units(it)));
        let sign = if self.amount() > 0.0 { "+" } else { "" };
        let percent = self
            .signed_percent()
            .map_or_else(String::new, |percent| format!(" ({percent})"));
        let noise = self
            .noise
            .map_or_else(String::new, |noise| format!("±{}", self.in_units(noise)));
        let verdict = if is_regression {
            "REGRESSION"
        } else {
            self.verdict().name()
        };
        [
            base,
            candidate,
            format!("{sign}{}{percent}", self.in_units(self.amount())),
            noise,
            verdict.to_owned(),
        ]
    }
}

struct Page {
    text: String,
    is_markdown: bool,
    max_width: Option<usize>,
}

impl Page {
    fn escape(&self, text: &str) -> String {
        // In a pull request, a name with an @ would notify someone.
        if self.is_markdown {
            escape::markdown(text).replace('@', "@\u{200b}")
        } else {
            escape::terminal(text).into_owned()
        }
    }

    fn heading(&mut self, level: usize, text: &str) {
        let marks = if self.is_markdown {
            "#".repeat(level) + " "
        } else {
            String::new()
        };
        self.text += &format!("{marks}{}\n\n", self.escape(text));
    }

    fn list(&mut self, items: impl IntoIterator<Item = String>) {
        let lines: String = items
            .into_iter()
            .map(|item| format!("- {}\n", self.escape(&item)))
            .collect();
        self.text += &(lines + "\n");
    }

    fn table(
        &mut self,
        header: &[&str],
        rows: impl Iterator<Item = Vec<String>>,
        has_figures: bool,
    ) {
        let rows = std::iter::once(header.iter().map(|it| it.to_string()).collect()).chain(rows);
        let escape_row = |row: Vec<String>| {
            row.iter()
                .map(|it| self.escape(&shorten(it, MAX_CELL_WIDTH)))
                .collect()
        };
        let rows: Vec<Vec<_>> = rows.map(escape_row).collect();
        let is_numeric = header
            .iter()
            .map(|name| has_figures && FIGURES[..4].contains(name))
            .collect();
        self.text += &(grid::lay_out(&rows, is_numeric, self.is_markdown, self.max_width) + "\n");
    }

    fn ops(&mut self, title: &str, ops: &[&Change], top: usize) {
        if ops.is_empty() || top == 0 {
            return;
        }
        let count = if ops.len() > top {
            format!("the largest {top} of {}", ops.len())
        } else {
            ops.len().to_string()
        };
        self.heading(4, &format!("{title} ({count})"));
        let row = |op: &&Change| {
            let launch = if op.metric == "launch_time" {
                " launch"
            } else {
                ""
            };
            let place = op.device_type.clone().unwrap_or_default() + launch;
            [op.name(), op.op_type.clone().unwrap_or_default(), place]
                .into_iter()
                .chain(op.figures(false))
                .collect()
        };
        self.table(
            &[&["op", "type", "on"][..], &FIGURES].concat(),
            ops.iter().take(top).map(row),
            true,
        );
    }
}

impl Comparison {
    pub(crate) fn headline(&self) -> String {
        let describe = |it: &Change| {
            format!(
                "{} {}",
                it.title(),
                it.signed_percent().unwrap_or_else(|| "rose".into())
            )
        };
        if self.has_regression() {
            format!(
                "Regression: {}",
                self.regressions()
                    .map(describe)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        } else if self.is_inconclusive() {
            "Result inconclusive: too few steps to tell change from noise".to_owned()
        } else {
            format!(
                "No regression beyond {}% and the noise",
                self.options.threshold_percent
            )
        }
    }

    /// `top` limits each list of ops.
    pub(crate) fn to_text(
        &self,
        is_markdown: bool,
        max_width: Option<usize>,
        top: usize,
    ) -> String {
        let mut page = Page {
            text: String::new(),
            is_markdown,
            max_width,
        };
        page.heading(3, &self.headline());
        if !self.runs[0].is_empty() {
            page.list([0, 1].map(|side| self.describe_side(side)));
        }
        if !self.totals.is_empty() {
            let figures =
                |it: &Change| it.figures(it.is_regression(self.options.threshold_percent));
            let rows = self
                .totals
                .iter()
                .map(|it| std::iter::once(it.title()).chain(figures(it)).collect());
            page.table(&[&["median"][..], &FIGURES].concat(), rows, true);
        }
        if !self.settings.is_empty() {
            page.heading(4, "Configuration");
            let rows = self
                .settings
                .iter()
                .map(|(name, values)| [std::slice::from_ref(name), values].concat());
            page.table(&["setting", "base", "candidate"], rows, false);
        }

        let with = |verdicts: &[Verdict]| {
            self.ops
                .iter()
                .filter(|op| verdicts.contains(&op.verdict()))
                .collect::<Vec<_>>()
        };
        let changed = with(&[Verdict::Worse, Verdict::Better]);
        let per = if self.has_steps[0] {
            "per step"
        } else {
            "per profile"
        };
        page.ops(
            &format!("Ops that changed, in self time {per}"),
            &changed,
            top,
        );
        page.ops(
            "Ops added or removed",
            &with(&[Verdict::Added, Verdict::Removed]),
            top,
        );
        let unsure: Vec<_> = with(&[Verdict::Inconclusive])
            .into_iter()
            .filter(|op| op.amount() != 0.0)
            .collect();
        page.ops(
            &format!("Ops with too few steps to judge, in self time {per}"),
            &unsure,
            top,
        );
        page.list(self.count_ops().into_iter().chain(self.notes.iter().cloned()).chain([format!(
            "Noise: rank-sum test on steps ({SHUFFLES} shuffles, seed {}) and the spread of runs, at {}% for all ops together.",
            self.options.seed,
            100.0 * (1.0 - FALSE_ALARM_RATE)
        )]));
        page.text.trim_end().to_owned() + "\n"
    }

    fn describe_side(&self, side: usize) -> String {
        let runs = &self.runs[side];
        let mut names: Vec<_> = runs
            .iter()
            .take(MAX_NAMED_RUNS)
            .map(|(name, _)| name.clone())
            .collect();
        names.extend(
            (runs.len() > MAX_NAMED_RUNS)
                .then(|| format!("and {} more", runs.len() - MAX_NAMED_RUNS)),
        );
        let noun = if self.has_steps[side] {
            "step"
        } else {
            "profile"
        };
        let count = units::count(runs.iter().map(|(_, count)| *count as u64).sum(), noun);
        format!("{}: {} ({count})", SIDES[side], names.join(", "))
    }

    fn count_ops(&self) -> Option<String> {
        use Verdict::{Added, Better, Inconclusive, Removed, WithinNoise, Worse};
        let with = |verdict: Verdict| {
            (
                self.ops.iter().filter(|op| op.verdict() == verdict).count(),
                verdict.name(),
            )
        };
        let counts = [Worse, Better, WithinNoise, Inconclusive, Added, Removed].map(with);
        let parts: Vec<_> = counts
            .iter()
            .filter(|it| it.0 > 0)
            .map(|(count, name)| format!("{count} {name}"))
            .collect();
        let renumbered = match self.ops.iter().filter(|op| op.is_renumbered()).count() {
            0 => String::new(),
            count => format!(" Matched though renumbered: {count}."),
        };
        (!parts.is_empty()).then(|| format!("Ops: {}.{renumbered}", parts.join(", ")))
    }
}
