//! Keeps docs/commands.md equal to the commands' own help.

use clap::CommandFactory;

const INTRODUCTION: &str = "\
<!-- Generated from src/cli by `UPDATE_DOCS=1 cargo test --lib`. -->
# Commands

Every command that reads takes any mix of [sources](inputs.md), so exporting first is never required. It pays off when \
you will ask several questions of a long log, or use [another engine](engines.md).

Only results go to standard output. In CSV, NULL is an empty cell and empty text is `\"\"`. On a terminal, control \
characters are escaped and long names are shortened to fit; a pipe or a file gets whole names. SQL is \
[DataFusion's](https://datafusion.apache.org/user-guide/sql/), and can create views but not write files.
";

#[test]
fn the_reference_page_is_current() {
    let mut root = super::Cli::command().term_width(120);
    root.build();
    let mut page = INTRODUCTION.to_owned();
    let commands = std::iter::once(&root).chain(
        root.get_subcommands()
            .filter(|command| command.get_name() != "help"),
    );
    for command in commands {
        let help = command.clone().term_width(120).render_help().to_string();
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        page += &format!(
            "\n## {}\n\n```text\n{}\n```\n",
            command.get_name(),
            lines.join("\n")
        );
    }
    crate::testing::check_generated_page("docs/commands.md", &page);
}
