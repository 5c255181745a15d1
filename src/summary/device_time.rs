//! Where a device's time goes: the parts of the `step_breakdown` analysis, summed over steps.

use std::iter::Sum;

use crate::tables::device::is_cpu;

/// What a device is doing at an instant.
///
/// An instant with several kinds of work counts as the first of them here. So the time of
/// collectives, transfers and input is the time that no compute hides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// It runs an op that computes.
    Compute,
    /// It takes part in a collective, such as an all-reduce.
    Collective,
    /// It copies data.
    Transfer,
    /// It fetches or prepares input.
    Input,
    /// It runs no op.
    Idle,
}

/// Every activity, in the order of the enum.
pub(crate) const ACTIVITIES: [Activity; 5] = [
    Activity::Compute,
    Activity::Collective,
    Activity::Transfer,
    Activity::Input,
    Activity::Idle,
];

impl Activity {
    /// Every activity, in order of precedence.
    pub fn all() -> &'static [Activity] {
        &ACTIVITIES
    }

    /// The name in lower case. With `_ns` after it, it is a column of `step_breakdown`.
    pub fn name(self) -> &'static str {
        match self {
            Activity::Compute => "compute",
            Activity::Collective => "collective",
            Activity::Transfer => "transfer",
            Activity::Input => "input",
            Activity::Idle => "idle",
        }
    }
}

/// A length of time, split by [`Activity`]. Those of several devices add up with [`Iterator::sum`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TimeBreakdown {
    by_activity_ns: [i64; ACTIVITIES.len()],
}

impl TimeBreakdown {
    /// The time that went to `activity`.
    pub fn time_ns(&self, activity: Activity) -> i64 {
        self.by_activity_ns[activity as usize]
    }

    /// That time as a percentage of the whole. It is 0 if the whole is.
    pub fn percent(&self, activity: Activity) -> f64 {
        let parts_ns = self.by_activity_ns.iter();
        let whole_ns: f64 = parts_ns.map(|part_ns| *part_ns as f64).sum();
        100.0 * self.time_ns(activity) as f64 / whole_ns.max(1.0)
    }

    pub(super) fn whole_ns(&self) -> i64 {
        self.by_activity_ns.into_iter().fold(0, i64::saturating_add)
    }

    pub(super) fn add(&mut self, activity: Activity, time_ns: i64) {
        let part_ns = &mut self.by_activity_ns[activity as usize];
        *part_ns = part_ns.saturating_add(time_ns);
    }

    pub(super) fn has_work(&self) -> bool {
        ACTIVITIES
            .into_iter()
            .any(|activity| activity != Activity::Idle && self.time_ns(activity) > 0)
    }
}

impl<'a> Sum<&'a TimeBreakdown> for TimeBreakdown {
    fn sum<I: Iterator<Item = &'a TimeBreakdown>>(breakdowns: I) -> TimeBreakdown {
        let mut total = TimeBreakdown::default();
        for breakdown in breakdowns {
            for activity in ACTIVITIES {
                total.add(activity, breakdown.time_ns(activity));
            }
        }
        total
    }
}

/// What one device did in the counted steps.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct DeviceTime {
    /// The host that it belongs to.
    pub host: String,
    /// Its name on that host, such as `GPU:1`.
    pub device: String,
    /// The time of the counted steps, split by what the device was doing.
    pub breakdown: TimeBreakdown,
}

impl DeviceTime {
    /// The name without its number, such as `GPU`.
    pub fn device_type(&self) -> &str {
        self.device.split(':').next().unwrap_or_default()
    }

    pub(super) fn is_accelerator(&self) -> bool {
        !is_cpu(&self.device)
    }
}
