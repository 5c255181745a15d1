//! `steplake remove`.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use arrow::compute::kernels::cast_utils::string_to_timestamp_nanos;
use steplake::{RemoveOptions, Result};

use super::args::parse_key_value;
use super::{Exit, interrupt, terminal};
use crate::display::{escape, units};

const EXAMPLES: &str = "\
Examples:
  steplake remove lake --run 'scratch/*' --dry-run
  steplake remove lake --label kind=nightly --before 2026-01-01";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group(clap::ArgGroup::new("what").required(true).multiple(true)))]
pub(super) struct Args {
    /// The dataset
    #[arg(value_name = "DIR")]
    dataset: PathBuf,
    /// Only sources of the runs with this name, or that match this glob; may be repeated
    #[arg(long, value_name = "PATTERN", group = "what")]
    run: Vec<String>,
    /// Only sources with this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_key_value, group = "what")]
    label: Vec<(String, String)>,
    /// Only sources recorded before this date or time. It is in UTC unless it has an offset
    #[arg(long, value_name = "DATE", value_parser = parse_time, group = "what")]
    before: Option<SystemTime>,
    /// List the sources, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

fn parse_time(text: &str) -> Result<SystemTime, &'static str> {
    let time_ns = string_to_timestamp_nanos(text)
        .ok()
        .and_then(|it| u64::try_from(it).ok());
    let time_ns = time_ns.ok_or("expected a date such as 2026-01-31, or 2026-01-31T18:00:00")?;
    Ok(UNIX_EPOCH + Duration::from_nanos(time_ns))
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let mut options = RemoveOptions::default();
    options.runs = args.run.clone();
    options.labels = args.label.clone();
    options.before = args.before;
    options.dry_run = args.dry_run;
    let removed = steplake::remove(&args.dataset, &options, &interrupt::control())?;

    for source in &removed {
        terminal::print(&format!(
            "{}\t{}\n",
            escape::terminal(&source.run),
            escape::terminal(&source.path)
        ))?;
    }
    let sources = units::count(removed.len() as u64, "source");
    let size = units::bytes(
        removed
            .iter()
            .map(|source| source.stored_bytes)
            .sum::<u64>() as f64,
    );
    let verb = if args.dry_run {
        "would remove"
    } else {
        "removed"
    };
    terminal::note(&format!("{verb} {sources} ({size})"));
    Ok(Exit::Done)
}
