//! The README's commands run, and print what it shows.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::finish;

/// A block of `sh` in a page.
pub struct Example<'a> {
    pub script: &'a str,
    /// The block of `text` that comes next, if one does.
    pub shown: Option<&'a str>,
}

pub fn examples(page: &str) -> Vec<Example<'_>> {
    let blocks: Vec<_> = page
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
        .collect();
    let mut examples = Vec::new();
    for (index, &(language, script)) in blocks.iter().enumerate() {
        if language == "sh" {
            let shown = match blocks.get(index + 1) {
                Some(&("text", shown)) => Some(shown),
                _ => None,
            };
            examples.push(Example { script, shown });
        }
    }
    examples
}

/// Stands in for the root of the repository, so that what a command writes is thrown away.
pub struct Checkout(TempDir);

impl Checkout {
    pub fn create() -> Checkout {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let folder = tempfile::tempdir().unwrap();
        for name in ["samples", "tests"] {
            std::os::unix::fs::symlink(root.join(name), folder.path().join(name)).unwrap();
        }
        Checkout(folder)
    }

    /// Runs in this folder, with `steplake` on its path.
    pub fn command(&self, program: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_steplake")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("PATH", path);
        command
    }
}

#[test]
fn the_readmes_commands_give_the_output_that_it_shows() {
    let checkout = Checkout::create();
    let mut outputs_compared = 0;
    for example in examples(include_str!("../../README.md")) {
        // Cargo has already built what `cargo run` would, and is running this test.
        let script = example.script.replace("cargo run --", "steplake");
        if script.starts_with("cargo ") {
            continue;
        }
        let ran = finish(checkout.command("sh").arg("-ec").arg(&script)).exits(0);
        if let Some(shown) = example.shown {
            match shown.strip_suffix("...\n") {
                Some(start) => assert_eq!(ran.stdout.get(..start.len()), Some(start), "{script}"),
                None => assert_eq!(ran.stdout, shown, "for {script}"),
            }
            outputs_compared += 1;
        }
    }
    assert!(outputs_compared >= 2);
}

#[test]
fn every_link_between_pages_leads_to_a_file() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = glob::glob(&format!("{}/docs/*.md", root.display()))
        .unwrap()
        .map(Result::unwrap);
    for page in pages.chain([root.join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        for target in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
        {
            let is_there = target.starts_with("https:") || page.with_file_name(target).exists();
            assert!(is_there, "{} links to {target}", page.display());
        }
        let name = page.strip_prefix(root).unwrap().to_str().unwrap();
        assert!(
            name == "README.md" || include_str!("../../README.md").contains(name),
            "the README omits {name}"
        );
    }
}
