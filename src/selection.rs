//! Which runs and rows a call is about.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::error::{Error, Result};

/// What to keep of the inputs. Start from `Selection::default()`, which keeps everything.
///
/// A pattern is a name, or a glob with `*`, `?` and `[…]`. A name that is exactly the text always
/// matches. The entries of one list are alternatives, and a pattern that matches nothing is an error.
///
/// The runs and the labels choose sources, for any use of the inputs. The rest narrow the tables of
/// a session.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Patterns for the names of runs.
    pub runs: Vec<String>,
    /// Keys and values. A source must have one of the values for each key.
    pub labels: Vec<(String, String)>,
    /// Patterns for captures. A profile that is in none stays.
    pub captures: Vec<String>,
    /// Patterns for hosts.
    pub hosts: Vec<String>,
    /// Patterns for devices, such as `GPU:1`. A row that has none stays.
    pub devices: Vec<String>,
    /// Step numbers. The chosen steps all count, so none is left out as warm-up.
    pub steps: Vec<RangeInclusive<i64>>,
}

impl Selection {
    /// The command's flags that choose the same, each as a name without dashes and a value.
    pub fn to_flags(&self) -> Vec<(&'static str, String)> {
        let labels = self.labels.iter();
        let labels = labels.map(|(key, value)| format!("{key}={value}"));
        let steps = self.steps.iter().map(|it| match (it.start(), it.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        });
        let lists = [
            ("run", self.runs.clone()),
            ("label", labels.collect()),
            ("capture", self.captures.clone()),
            ("host", self.hosts.clone()),
            ("device", self.devices.clone()),
            ("step", steps.collect()),
        ];
        let mut flags = Vec::new();
        for (name, values) in lists {
            flags.extend(values.into_iter().map(|value| (name, value)));
        }
        flags
    }

    pub(crate) fn narrows_rows(&self) -> bool {
        let lists = [&self.captures, &self.hosts, &self.devices];
        lists.iter().any(|list| !list.is_empty()) || !self.steps.is_empty()
    }

    pub(crate) fn is_only_of_runs(&self) -> bool {
        self.labels.is_empty() && !self.narrows_rows()
    }

    pub(crate) fn has_labels_of(&self, labels: &BTreeMap<String, String>) -> bool {
        let has = |(key, value): &(String, String)| labels.get(key) == Some(value);
        let mut keys = self.labels.iter().map(|(key, _)| key);
        keys.all(|key| {
            self.labels
                .iter()
                .any(|label| label.0 == *key && has(label))
        })
    }

    /// Fails unless each label is on one of the sources, and one source has them together.
    pub(crate) fn check_labels<'a>(
        &self,
        of_sources: impl Iterator<Item = &'a BTreeMap<String, String>> + Clone,
    ) -> Result<()> {
        if self.labels.is_empty() {
            return Ok(());
        }
        let spell = |key: &str, value: &str| format!("{key}={value}");
        let known: Vec<_> = of_sources
            .clone()
            .flatten()
            .map(|(key, value)| spell(key, value))
            .collect();
        let wanted: Vec<_> = self
            .labels
            .iter()
            .map(|(key, value)| spell(key, value))
            .collect();
        let missing = wanted.iter().find(|label| !known.contains(label)).cloned();
        let is_any_chosen = of_sources
            .into_iter()
            .any(|labels| self.has_labels_of(labels));
        match missing.or_else(|| (!is_any_chosen).then(|| wanted.join(" with "))) {
            Some(label) => Err(Error::nothing_chosen("label", &label, known)),
            None => Ok(()),
        }
    }
}

/// The patterns of one list.
#[derive(Debug, Clone)]
pub(crate) struct Patterns(Vec<(String, Option<glob::Pattern>)>);

impl Patterns {
    pub(crate) fn new(texts: &[impl AsRef<str>]) -> Patterns {
        // A name such as `lr[0` is no glob, and so only matches itself.
        let parse = |text: &str| (text.to_owned(), glob::Pattern::new(text).ok());
        Patterns(texts.iter().map(|text| parse(text.as_ref())).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// With no patterns, everything is chosen.
    pub(crate) fn choose(&self, name: &str) -> bool {
        self.is_empty() || self.0.iter().any(|pattern| matches(pattern, name))
    }

    /// The first pattern that matches none of `names`.
    pub(crate) fn first_unmatched(&self, names: &[impl AsRef<str>]) -> Option<&str> {
        let is_unmatched = |pattern: &&_| !names.iter().any(|name| matches(pattern, name.as_ref()));
        self.0
            .iter()
            .find(is_unmatched)
            .map(|(text, _)| text.as_str())
    }

    /// Fails if a pattern matches no run. With no source at all, reading says why.
    pub(crate) fn check_runs(&self, runs: &[impl AsRef<str>]) -> Result<()> {
        match self.first_unmatched(runs) {
            Some(pattern) if !runs.is_empty() => Err(Error::unknown_run(pattern, runs)),
            _ => Ok(()),
        }
    }
}

fn matches((text, glob): &(String, Option<glob::Pattern>), name: &str) -> bool {
    text == name || glob.as_ref().is_some_and(|glob| glob.matches(name))
}
