//! `steplake verify`.

use std::path::PathBuf;

use steplake::Result;

use super::progress::ProgressBar;
use super::{Exit, interrupt, terminal};
use crate::display::units;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  steplake verify lake")]
pub(super) struct Args {
    /// The dataset
    #[arg(value_name = "DIR")]
    dataset: PathBuf,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let control = interrupt::control();
    let bar = ProgressBar::watch(&control);
    let found = steplake::verify(&args.dataset, &control)?;
    drop(bar);

    for damage in &found.damage {
        terminal::print_diagnostics(std::slice::from_ref(damage));
    }
    if found.unhashed_count > 0 {
        terminal::note(&format!(
            "note: an older version wrote {} with no hash. Such a file is only decoded, which misses some damage. `export --replace` adds the hashes",
            units::count(found.unhashed_count, "file")
        ));
    }
    let files = units::count(found.file_count, "file");
    if found.damage.is_empty() {
        terminal::print(&format!("checked {files}, and found no damage\n"))?;
        return Ok(Exit::Done);
    }
    terminal::note(&format!(
        "checked {files}, and found {}",
        units::count(found.damage.len() as u64, "problem")
    ));
    Ok(Exit::Damaged)
}
