//! The options that choose runs and rows.

use std::ops::RangeInclusive;

use steplake::Selection;

use super::args::parse_key_value;

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing (each may be repeated)")]
pub(super) struct ChoiceArgs {
    /// Keep the runs with this name, or that match this glob
    #[arg(long, value_name = "PATTERN")]
    run: Vec<String>,
    /// Keep the sources that were exported with this label
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_key_value)]
    label: Vec<(String, String)>,
    /// Keep these captures. Profiles that belong to no capture are kept too
    #[arg(long, value_name = "PATTERN")]
    capture: Vec<String>,
    /// Keep these hosts, such as 'rank 3'
    #[arg(long, value_name = "PATTERN")]
    host: Vec<String>,
    /// Keep these devices, such as GPU:1. Rows that name no device are kept too
    #[arg(long, value_name = "PATTERN")]
    device: Vec<String>,
    /// Keep these steps, such as 7 or 3,10-12. None of them is left out as warm-up
    #[arg(long, value_name = "STEPS", value_delimiter = ',', value_parser = parse_steps)]
    step: Vec<RangeInclusive<i64>>,
}

impl ChoiceArgs {
    pub(super) fn selection(&self) -> Selection {
        let mut selection = Selection::default();
        selection.runs = self.run.clone();
        selection.labels = self.label.clone();
        selection.captures = self.capture.clone();
        selection.hosts = self.host.clone();
        selection.devices = self.device.clone();
        selection.steps = self.step.clone();
        selection
    }
}

pub(super) fn parse_steps(text: &str) -> Result<RangeInclusive<i64>, String> {
    let (first, last) = match text.split_once('-') {
        // A leading dash is the sign of a negative step.
        Some((first, last)) if !first.is_empty() => (first, last),
        _ => (text, text),
    };
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a step such as 7, or a range such as 10-12".to_owned()),
    }
}
