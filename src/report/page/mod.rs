//! Fills in the templates in this folder.

use minijinja::{Environment, UndefinedBehavior, context};

use super::colours;
use super::data::PageData;
use super::model::{self, Contents};
use crate::error::{Error, Result};

/// Each template's name and text. MiniJinja chooses how to escape values by the extension of the
/// name (`default_auto_escape_callback` in its src/defaults.rs), and `.html` escapes them as HTML.
const TEMPLATES: [(&str, &str); 9] = [
    ("page.html", include_str!("page.html")),
    ("parts.html", include_str!("parts.html")),
    ("style.css", include_str!("style.css")),
    ("charts.css", include_str!("charts.css")),
    ("tables", include_str!("tables.js")),
    ("marks", include_str!("marks.js")),
    ("axes", include_str!("axes.js")),
    ("timeline", include_str!("timeline.js")),
    ("start", include_str!("start.js")),
];

pub(super) fn render(data: &PageData, notes: &[String], contents: &Contents) -> Result<String> {
    let runs: Vec<String> = data.runs.iter().map(|run| model::name(run)).collect();
    let letters: Vec<String> = (0..runs.len()).map(colours::letter_of_run).collect();
    let values = context! {
        runs => context! { names => runs, letters },
        flags => model::sentence(&data.reading.flags.join(" ")),
        notes,
        sections => &contents.sections,
        absent => &contents.absent,
        version => env!("CARGO_PKG_VERSION"),
    };
    fill_templates(values).map_err(|error| Error::Encoding(format!("{error:#}")))
}

fn fill_templates(values: minijinja::Value) -> Result<String, minijinja::Error> {
    let mut templates = Environment::new();
    // A misspelt field must fail, rather than leave a figure out of the page.
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    for (name, text) in TEMPLATES {
        templates.add_template(name, text)?;
    }
    templates.get_template("page.html")?.render(values)
}
