//! One compared quantity, and the verdict on it.

use super::both::Both;
use super::noise::Estimate;

/// What is measured in each step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// The step's `wall_ns` in the table `steps`, on the slowest host.
    StepTime,
    /// The highest running sum of an allocator's traced allocations, on the fullest host.
    TracedPeak,
    /// The highest level that an allocator itself reported, on the fullest host.
    PeakInUse,
    /// An op's self time, averaged over the devices of one type that ran it.
    OpTime,
    /// The host's time in launching an op. It is never part of [`Metric::OpTime`].
    LaunchTime,
    /// The wall time of all the steps, over their number. It sees a cost that only a few steps pay.
    TotalTime,
}

impl Metric {
    /// Its name in a table, such as `step_time`.
    pub fn name(self) -> &'static str {
        match self {
            Metric::StepTime => "step_time",
            Metric::TracedPeak => "traced_peak",
            Metric::PeakInUse => "peak_in_use",
            Metric::OpTime => "op_time",
            Metric::LaunchTime => "launch_time",
            Metric::TotalTime => "total_time",
        }
    }

    /// The unit of its figures: `ns` or `bytes`.
    pub fn unit(self) -> &'static str {
        match self {
            Metric::StepTime | Metric::TotalTime | Metric::OpTime | Metric::LaunchTime => "ns",
            Metric::TracedPeak | Metric::PeakInUse => "bytes",
        }
    }
}

/// What can be said of a difference, given the noise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// The candidate takes more, by more than the noise.
    Worse,
    /// The candidate takes less, by more than the noise.
    Better,
    /// Chance can explain the difference. This does not prove that nothing changed.
    WithinNoise,
    /// There are too few steps to measure the noise, or the op is idle in most of them.
    Inconclusive,
    /// Only the candidate has it.
    Added,
    /// Only the base has it.
    Removed,
}

impl Verdict {
    /// Its name in a table, such as `within noise`.
    pub fn name(self) -> &'static str {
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

/// One quantity on both sides, such as step time or the time of one op.
///
/// Its figures are in the [unit](Metric::unit) of its metric. A side's figure is its median step,
/// averaged over its runs. An op that is added, removed or idle in most steps has its mean instead,
/// as has [`Metric::TotalTime`].
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    metric: Metric,
    /// The allocator or the op, on each side that has it.
    pub(super) names: Both<Option<String>>,
    pub(super) op_type: Option<String>,
    pub(super) device_type: Option<String>,
    pub(super) origin: Option<String>,
    pub(super) values: Both<Option<f64>>,
    noise: Option<f64>,
    /// How much worse is a regression. `None` for a change that can never be one.
    pub(super) threshold_percent: Option<f64>,
}

impl Change {
    /// A change whose noise cannot be measured.
    pub(super) fn untested(metric: Metric, values: Both<Option<f64>>) -> Change {
        Change {
            metric,
            names: Both::default(),
            op_type: None,
            device_type: None,
            origin: None,
            values,
            noise: None,
            threshold_percent: None,
        }
    }

    pub(super) fn tested(metric: Metric, estimate: Estimate) -> Change {
        Change {
            noise: estimate.noise,
            ..Change::untested(metric, estimate.typical.map(Some))
        }
    }

    /// What is measured.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The allocator, the op, or a loop other than the main one. If the sides name it differently, this is the candidate's name.
    ///
    /// Ops that can only be compared as one sum have a name such as `fusion* (3 ops)`.
    pub fn name(&self) -> Option<&str> {
        let names = self.names.as_ref().map(Option::as_deref);
        names.candidate.or(names.base)
    }

    /// The op's name in the base, if it was matched with an op of another name.
    pub fn renamed_from(&self) -> Option<&str> {
        let base_name = self.names.base.as_deref();
        base_name.filter(|base_name| Some(*base_name) != self.name())
    }

    /// What it is, for people: `Step time`, `Traced peak (cpu)`, `fusion.12 → fusion.15` or
    /// `aten::mm (model.py:12)`. An op has its source line, if that is known.
    pub fn title(&self) -> String {
        let name = self.name().unwrap_or_default();
        match self.metric {
            Metric::StepTime if name.is_empty() => "Step time".to_owned(),
            Metric::StepTime => format!("Step time ({name})"),
            Metric::TotalTime if name.is_empty() => "Total time per step".to_owned(),
            Metric::TotalTime => format!("Total time per step ({name})"),
            Metric::TracedPeak => format!("Traced peak ({name})"),
            Metric::PeakInUse => format!("Peak in use ({name})"),
            Metric::OpTime | Metric::LaunchTime => {
                let names = match self.renamed_from() {
                    Some(base_name) => format!("{base_name} → {name}"),
                    None => name.to_owned(),
                };
                match &self.origin {
                    Some(origin) => format!("{names} ({origin})"),
                    None => names,
                }
            }
        }
    }

    /// An op's type, such as `MatMul`, if the profile records it.
    pub fn op_type(&self) -> Option<&str> {
        self.op_type.as_deref()
    }

    /// The type of an op's devices, such as `GPU`.
    pub fn device_type(&self) -> Option<&str> {
        self.device_type.as_deref()
    }

    /// The base's figure. `None` if only the candidate has it.
    pub fn base(&self) -> Option<f64> {
        self.values.base
    }

    /// The candidate's figure. `None` if only the base has it.
    pub fn candidate(&self) -> Option<f64> {
        self.values.candidate
    }

    /// The candidate's figure less the base's. A missing figure counts as 0.
    pub fn difference(&self) -> f64 {
        self.candidate().unwrap_or(0.0) - self.base().unwrap_or(0.0)
    }

    /// The difference as a percentage of the base. `None` if a figure is missing or the base is 0.
    pub fn difference_percent(&self) -> Option<f64> {
        match (self.base(), self.candidate()) {
            (Some(base), Some(_)) if base > 0.0 => Some(100.0 * self.difference() / base),
            _ => None,
        }
    }

    /// The largest difference in this direction that chance explains. `None` if no test was made.
    pub fn noise(&self) -> Option<f64> {
        self.noise
    }

    /// What can be said of the difference.
    pub fn verdict(&self) -> Verdict {
        if self.base().is_none() {
            return Verdict::Added;
        }
        if self.candidate().is_none() {
            return Verdict::Removed;
        }
        match self.noise {
            None => Verdict::Inconclusive,
            Some(noise) if self.difference().abs() <= noise => Verdict::WithinNoise,
            Some(_) if self.difference() > 0.0 => Verdict::Worse,
            Some(_) => Verdict::Better,
        }
    }

    /// Whether it is worse by more than both the noise and the threshold.
    ///
    /// An op is never a regression. Nor is an allocator that holds very little beside the largest.
    pub fn is_regression(&self) -> bool {
        let Some(threshold_percent) = self.threshold_percent else {
            return false;
        };
        // Any rise from 0 is beyond every threshold.
        let percent = self.difference_percent().unwrap_or(f64::INFINITY);
        percent > threshold_percent && self.verdict() == Verdict::Worse
    }

    /// Whether it would be a regression if it were bad enough.
    pub(super) fn is_checked(&self) -> bool {
        self.threshold_percent.is_some()
    }
}
