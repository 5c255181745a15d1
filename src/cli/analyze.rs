//! `steplake analyze`.

use super::Exit;
use crate::{Error, Result};

#[derive(clap::Args)]
#[command(hide = true)]
pub(super) struct Args {}

pub(super) fn run(_: &Args) -> Result<Exit> {
    Err(Error::Usage("`analyze` is not built yet".into()))
}
