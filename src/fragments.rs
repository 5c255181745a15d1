//! The files of `queries/`, and how `-- @include` puts their fragments together.
//!
//! A fragment is a file whose name starts with `_`. It holds common table expressions, after a
//! header of comments. The analyses and the views are made of the same fragments, so each rule is
//! written once.

/// The stem and the text of each file.
pub(crate) const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/queries.rs"));

pub(crate) fn is_fragment(stem: &str) -> bool {
    stem.starts_with('_')
}

/// The lines of a file's header, and those of its body.
pub(crate) fn split_header(text: &str) -> (Vec<&str>, Vec<&str>) {
    let is_header = |line: &&str| {
        let line = line.trim();
        line.is_empty() || (line.starts_with("--") && included_fragment(line).is_none())
    };
    let mut header: Vec<_> = text.lines().collect();
    let body = header.split_off(header.iter().copied().take_while(is_header).count());
    (header, body)
}

/// The name in a line `-- @include NAME`.
fn included_fragment(line: &str) -> Option<&str> {
    let comment = line.trim().strip_prefix("--")?;
    let name = comment.trim_start().strip_prefix("@include")?;
    Some(name.trim())
}

/// The body of a file, with its fragments in place.
#[derive(Default)]
pub(crate) struct Assembled {
    pub sql: String,
    /// The stem and the text of each fragment, every one before those that it includes.
    pub fragments: Vec<(&'static str, &'static str)>,
}

/// An `@include` of something that is no fragment.
#[derive(Debug)]
#[cfg_attr(
    not(feature = "analysis"),
    expect(dead_code, reason = "only users' files can have one")
)]
pub(crate) struct UnknownFragment {
    pub name: String,
    pub line_number: usize,
}

/// Assembles the body of `text`. A fragment comes only once, however often it is included.
/// `stand_in` can give other SQL for a fragment, which then includes nothing.
pub(crate) fn assemble(
    text: &str,
    stand_in: &dyn Fn(&str) -> Option<String>,
) -> Result<Assembled, UnknownFragment> {
    let mut assembled = Assembled::default();
    assembled.append(text, stand_in)?;
    assembled.sql = assembled.sql.trim_end().trim_end_matches(';').to_owned();
    Ok(assembled)
}

impl Assembled {
    fn append(
        &mut self,
        text: &str,
        stand_in: &dyn Fn(&str) -> Option<String>,
    ) -> Result<(), UnknownFragment> {
        let (header, body) = split_header(text);
        for (index, line) in body.into_iter().enumerate() {
            let Some(name) = included_fragment(line) else {
                self.sql += line;
                self.sql.push('\n');
                continue;
            };
            let mut files = FILES.iter().copied();
            let Some(fragment) = files.find(|(stem, _)| *stem == name && is_fragment(stem)) else {
                return Err(UnknownFragment {
                    name: name.to_owned(),
                    line_number: header.len() + index + 1,
                });
            };
            if self.fragments.iter().any(|(stem, _)| *stem == name) {
                self.remove_last_comma();
                continue;
            }
            self.fragments.push(fragment);
            match stand_in(name) {
                Some(sql) => self.sql += &format!("{sql}\n"),
                None => self.append(fragment.1, stand_in)?,
            }
        }
        Ok(())
    }

    /// The comma that was to go before a fragment which is left out.
    fn remove_last_comma(&mut self) {
        if let Some(before) = self.sql.trim_end().strip_suffix(',') {
            self.sql = format!("{}\n", before.trim_end());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_comes_once_and_leaves_no_comma_behind() {
        let text = "-- Header.\nWITH\n-- @include _cuts\n,\n-- @include _cuts\n,\nown AS (1),\n\
                    -- @include _cuts\nSELECT 1;";
        let assembled = assemble(text, &|name| Some(format!("<{name}>"))).unwrap();
        assert_eq!(assembled.sql, "WITH\n<_cuts>\n,\nown AS (1)\nSELECT 1");
    }
}
