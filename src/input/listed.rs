//! Inputs from lines of `steplake list`, so that several processes can share one export and name its runs alike.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use serde::Deserialize;

use super::discover::Discovery;
use super::{Inputs, ReadOptions};
use crate::{Error, Result};

#[derive(Deserialize)]
struct Line {
    run: String,
    path: String,
    /// A file met in a folder is judged less strictly, and must be again.
    is_named: Option<bool>,
}

impl Inputs {
    /// Opens the files that `list` names, each under the run given there. `-` is standard input.
    pub(crate) fn open_listed(list: &Path, options: &ReadOptions) -> Result<Inputs> {
        let text = if list == "-" {
            io::read_to_string(io::stdin())
        } else {
            std::fs::read_to_string(list)
        };
        let text = text.map_err(Error::io("read", list.display()))?;
        let refuse = |problem: &dyn std::fmt::Display| {
            Error::Usage(format!(
                "{}: {problem}. Give lines of `steplake list --format ndjson`",
                list.display()
            ))
        };
        let (mut discovery, mut runs) = (Discovery::default(), HashMap::new());
        for line in serde_json::Deserializer::from_str(&text).into_iter::<Line>() {
            let (line, count_before) =
                (line.map_err(|error| refuse(&error))?, discovery.files.len());
            discovery.add(Path::new(&line.path));
            for file in &mut discovery.files[count_before..] {
                file.is_named &= line.is_named.unwrap_or(true);
                runs.insert(file.location.to_string(), line.run.clone());
            }
            if line.run.is_empty() || !discovery.datasets.is_empty() {
                return Err(refuse(&"a line has an empty run, or names a dataset"));
            }
        }
        let mut inputs = Inputs::inspect(discovery, options);
        inputs
            .sources
            .iter_mut()
            .for_each(|source| source.set_run(runs[&source.file.location.to_string()].clone()));
        inputs.keep_one_copy_of_each();
        Ok(inputs)
    }
}
