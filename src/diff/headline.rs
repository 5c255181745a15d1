//! The result of a diff in one line.

use super::{Comparison, Metric, Note, Pairs};
use crate::display::units;

impl Comparison {
    /// The result in one line, such as `Regression: step time +12.0%`.
    pub fn headline(&self) -> String {
        if self.is_inconclusive() {
            let cause = if self.notes().iter().any(Note::suggests_pairs) {
                "the runs of a side are different jobs"
            } else {
                "too few steps to tell change from noise"
            };
            return format!("Result inconclusive: {cause}");
        }
        if !self.is_regression() {
            let threshold = self.options().threshold_percent;
            return format!("No regression beyond {threshold}% and the noise");
        }
        let mut regressions: Vec<_> = self.totals().iter().collect();
        regressions.retain(|total| total.is_regression());
        // The total of a loop whose steps are all slower is no news.
        regressions.dedup_by(|next, kept| {
            let metrics = (kept.metric(), next.metric());
            metrics == (Metric::StepTime, Metric::TotalTime) && kept.name() == next.name()
        });
        let texts = regressions.into_iter().map(|total| {
            let rise = match total.difference_percent() {
                Some(percent) => format!("{percent:+.1}%"),
                None => "rose".to_owned(),
            };
            format!("{} {rise}", total.title())
        });
        format!("Regression: {}", texts.collect::<Vec<_>>().join(", "))
    }
}

impl Pairs {
    /// The result in one line, such as `Regression in 1 of 3 pairs`.
    pub fn headline(&self) -> String {
        let count = |test: fn(&Comparison) -> bool| {
            self.pairs()
                .iter()
                .filter(|pair| test(&pair.comparison))
                .count()
        };
        let all = units::count(self.pairs().len() as u64, "pair");
        if self.is_regression() {
            format!(
                "Regression in {} of {all}",
                count(Comparison::is_regression)
            )
        } else if self.is_inconclusive() {
            format!(
                "Result inconclusive in {} of {all}",
                count(Comparison::is_inconclusive)
            )
        } else {
            format!("No regression in {all}")
        }
    }
}
