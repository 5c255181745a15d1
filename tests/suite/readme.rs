//! The README's commands run, and print what it shows.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use crate::support::{finish, sample};

#[test]
fn the_readmes_commands_give_the_output_that_it_shows() {
    let readme = include_str!("../../README.md");
    let blocks: Vec<_> = readme
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
        .collect();
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(sample(""), folder.path().join("samples")).unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_steplake")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());

    let mut outputs_compared = 0;
    for (index, (_, script)) in blocks
        .iter()
        .enumerate()
        .filter(|(_, (language, _))| *language == "sh")
    {
        // Cargo has already built what `cargo run` would, and is running this test.
        let script = script.replace("cargo run --", "steplake");
        if script.starts_with("cargo ") {
            continue;
        }
        let ran = finish(
            Command::new("sh")
                .args(["-ec", &script])
                .current_dir(&folder)
                .env("PATH", &path),
        )
        .exits(0);
        if let Some(("text", shown)) = blocks.get(index + 1) {
            assert_eq!(ran.stdout, *shown, "for {script}");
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
