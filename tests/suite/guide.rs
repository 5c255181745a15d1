//! The guide's commands print what it shows, and the manual's links lead to headings.
//!
//! The guide shows what a reader sees on a terminal. util-linux's `script` provides one.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;

use crate::readme::{Checkout, Example, examples};
use crate::support::finish;

/// The standard output of `script` on a terminal of 100 columns. Its commands must all succeed.
fn on_terminal(checkout: &Checkout, script: &str) -> String {
    // `-onlcr` keeps the terminal from adding carriage returns. Notes and progress bars are held
    // back, and shown only after a failure.
    let script = format!(
        "set -e; stty cols 100 rows 50 -onlcr; exec 2>stderr.txt; \
         trap '[ $? = 0 ] || cat stderr.txt' EXIT\n{script}"
    );
    let mut command = checkout.command("script");
    command.arg("-qec").arg(script).arg("/dev/null");
    command.env("SHELL", "/bin/sh").stdin(Stdio::null());
    finish(&mut command).exits(0).stdout
}

/// Whether the lines are the same, where a line of `...` in `shown` stands for one line or more.
fn is_excerpt(shown: &str, printed: &str) -> bool {
    fn fits(shown: &[&str], printed: &[&str]) -> bool {
        match shown {
            [] => printed.is_empty(),
            ["...", rest @ ..] => (1..=printed.len()).any(|count| fits(rest, &printed[count..])),
            [line, rest @ ..] => printed.first() == Some(line) && fits(rest, &printed[1..]),
        }
    }
    let shown: Vec<&str> = shown.lines().collect();
    let printed: Vec<&str> = printed.lines().collect();
    fits(&shown, &printed)
}

#[track_caller]
fn assert_prints_what_is_shown(checkout: &Checkout, example: &Example<'_>) {
    let script = example.script;
    let Some(shown) = example.shown else {
        panic!("no output is shown for {script}");
    };
    let printed = on_terminal(checkout, script);
    assert!(
        is_excerpt(shown, &printed),
        "{script}\nThe page shows:\n{shown}\nBut it prints:\n{printed}"
    );
}

#[test]
fn the_guides_commands_give_the_output_that_it_shows() {
    let checkout = Checkout::create();
    let all = examples(include_str!("../../docs/guide.md"));
    assert!(all.len() >= 15, "only {} commands were found", all.len());
    for example in &all {
        assert_prints_what_is_shown(&checkout, example);
    }
}

#[test]
fn the_page_on_diff_opens_with_real_output() {
    let all = examples(include_str!("../../docs/diff.md"));
    assert_prints_what_is_shown(&Checkout::create(), &all[0]);
}

#[test]
fn an_excerpt_leaves_out_only_what_it_marks() {
    let printed = "a\nb\nc\nd\n";
    for shown in ["a\nb\nc\nd\n", "a\n...\nd\n", "...\nb\nc\n...\n"] {
        assert!(is_excerpt(shown, printed), "{shown}");
    }
    for shown in [
        "a\nb\nc\n",
        "b\n...\n",
        "...\nb\nd\n",
        "...\nc\n...\nb\n...\n",
        "a\n...\nb\nc\nd\n",
        "a\n...\nx\n",
    ] {
        assert!(!is_excerpt(shown, printed), "{shown}");
    }
}

/// The anchors that GitHub gives to the headings of a page.
fn anchors(page: &str) -> BTreeSet<String> {
    let prose = page.split("```").step_by(2);
    let headings = prose
        .flat_map(str::lines)
        .filter(|line| line.starts_with('#'));
    let mut anchors = BTreeSet::new();
    for heading in headings {
        let mut anchor = heading.trim_start_matches('#').trim().to_lowercase();
        anchor.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
        anchors.insert(anchor.replace(' ', "-"));
    }
    anchors
}

#[test]
fn every_link_to_a_section_leads_to_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = glob::glob(&format!("{}/docs/*.md", root.display()))
        .unwrap()
        .map(Result::unwrap);
    let mut links_checked = 0;
    for page in pages.chain([root.join("README.md"), root.join("CONTRIBUTING.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        for rest in text.split("](").skip(1) {
            let link = rest.split(')').next().unwrap();
            let Some((file, anchor)) = link.split_once('#') else {
                continue;
            };
            if file.starts_with("https:") {
                continue;
            }
            let target = match file {
                "" => text.clone(),
                _ => std::fs::read_to_string(page.with_file_name(file)).unwrap(),
            };
            let is_there = anchors(&target).contains(anchor);
            assert!(is_there, "{} links to {link}", page.display());
            links_checked += 1;
        }
    }
    assert!(links_checked > 0);
}
