//! Keeps docs/commands.md equal to the commands' own help.

use clap::{Command, CommandFactory};

/// Fixed, so that the page does not depend on the terminal in which the tests run.
const PAGE_WIDTH: usize = 120;

const INTRODUCTION: &str = "\
<!-- Generated from src/cli by `UPDATE_DOCS=1 cargo test --lib`. -->
# Commands

Every command that reads takes any mix of [sources](inputs.md), so exporting first is never \
required. It pays off when you will ask several questions of a long log, or use \
[another engine](engines.md).

Only results go to standard output. On a terminal they are fitted to its width, while a pipe or a \
file gets every column and exact values: see [Output](output.md). SQL is [DataFusion's](https://datafusion.apache.org/user-guide/sql/), and can \
create views but not write files.
";

fn section(command: &Command) -> String {
    let help = command
        .clone()
        .term_width(PAGE_WIDTH)
        .render_help()
        .to_string();
    let lines: Vec<_> = help.lines().map(str::trim_end).collect();
    format!(
        "\n## {}\n\n```text\n{}\n```\n",
        command.get_name(),
        lines.join("\n")
    )
}

#[test]
fn the_reference_page_is_current() {
    let mut root = super::Cli::command().term_width(PAGE_WIDTH);
    root.build();
    let mut page = INTRODUCTION.to_owned();
    page += &section(&root);
    for command in root.get_subcommands() {
        if command.get_name() != "help" {
            page += &section(command);
        }
    }
    crate::testing::check_generated_page("docs/commands.md", &page);
}
