//! One compared quantity, and what is said of it.

use super::noise::Estimate;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Worse,
    Better,
    WithinNoise,
    Inconclusive,
    Added,
    Removed,
}

impl Verdict {
    pub(super) fn name(self) -> &'static str {
        match self {
            Verdict::Worse => "worse",
            Verdict::Better => "better",
            Verdict::WithinNoise => "within noise",
            Verdict::Inconclusive => "inconclusive",
            Verdict::Added => "added",
            Verdict::Removed => "removed",
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Change {
    /// `step_time`, `traced_peak`, `peak_in_use`, `op_time` or `launch_time`.
    pub metric: &'static str,
    /// The allocator or the op, on each side that has it.
    pub names: [Option<String>; 2],
    pub op_type: Option<String>,
    pub device_type: Option<String>,
    /// The typical value of each side that has one.
    pub values: [Option<f64>; 2],
    pub noise: Option<f64>,
    /// Whether `--check` looks at it.
    pub is_checked: bool,
}

impl Change {
    pub(super) fn of(metric: &'static str, estimate: Estimate) -> Change {
        Change {
            metric,
            values: estimate.typical.map(Some),
            noise: estimate.noise,
            ..Change::default()
        }
    }

    pub(super) fn is_time(&self) -> bool {
        self.metric.ends_with("_time")
    }

    pub(super) fn amount(&self) -> f64 {
        self.values[1].unwrap_or(0.0) - self.values[0].unwrap_or(0.0)
    }

    /// `amount` as a percentage of the base.
    pub(super) fn percent_of_base(&self, amount: f64) -> Option<f64> {
        self.values[0]
            .filter(|base| *base > 0.0)
            .map(|base| 100.0 * amount / base)
    }

    pub(crate) fn verdict(&self) -> Verdict {
        match (self.values, self.noise) {
            ([None, _], _) => Verdict::Added,
            ([_, None], _) => Verdict::Removed,
            (_, None) => Verdict::Inconclusive,
            (_, Some(noise)) if self.amount().abs() <= noise => Verdict::WithinNoise,
            _ if self.amount() > 0.0 => Verdict::Worse,
            _ => Verdict::Better,
        }
    }

    pub(super) fn is_regression(&self, threshold_percent: f64) -> bool {
        let is_large = self
            .percent_of_base(self.amount())
            .is_none_or(|percent| percent > threshold_percent);
        self.is_checked && is_large && self.verdict() == Verdict::Worse
    }

    pub(super) fn is_renumbered(&self) -> bool {
        matches!(&self.names, [Some(base), Some(candidate)] if base != candidate)
    }
}
