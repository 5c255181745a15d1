//! The names of runs. As in TensorBoard, a run is a folder, named by its path under the folder
//! that was given.

use std::collections::{BTreeMap, BTreeSet};

use crate::control::Control;
use crate::formats::{self, InputType};
use crate::import::Source;

/// A path as its components, from the root or from the bucket.
pub(super) type Folder = Vec<String>;

/// The folder that gives a file its run.
pub(super) struct RunFolder {
    pub path: Folder,
    /// How many of its last components lie under the folder that was given.
    pub name_length: usize,
}

/// Splits `RUN/plugins/profile/CAPTURE`, where TensorFlow's and JAX's profilers write, into the
/// run's folder and the capture's name. Any other folder is that of a run, with no capture.
pub(super) fn split_capture(folder: Folder) -> (Folder, Option<String>) {
    match &folder[..] {
        [run @ .., plugins, profile, capture] if plugins == "plugins" && profile == "profile" => {
            (run.to_vec(), Some(capture.clone()))
        }
        _ => (folder, None),
    }
}

/// The log folders that hold a capture of the profiler.
///
/// TensorFlow 2 writes event files beside it, or Keras in `train` and `validation` beside it. Those
/// hold no steps, and are not meant to.
pub(super) struct CapturedFolders(BTreeSet<Folder>);

impl CapturedFolders {
    pub(super) fn among(profiles: &[(Source, RunFolder)]) -> CapturedFolders {
        let mut folders = BTreeSet::new();
        for (_, folder) in profiles
            .iter()
            .filter(|(source, _)| source.file.capture.is_some())
        {
            // Older versions of Keras put the capture inside `train`.
            folders.insert(without_keras_part(&folder.path).to_vec());
        }
        CapturedFolders(folders)
    }

    pub(super) fn explains(&self, source: &Source, folder: &RunFolder) -> bool {
        source.file.capture.is_none() && self.0.contains(without_keras_part(&folder.path))
    }
}

/// Drops the modules that XProf has copied out of an XSpace that lies beside them, unless the user
/// named them. Returns how many there were.
pub(super) fn drop_copies_of_modules(profiles: &mut Vec<(Source, RunFolder)>) -> u64 {
    let place =
        |(source, folder): &(Source, RunFolder)| (folder.path.clone(), source.file.capture.clone());
    let is_xspace = |source: &Source| {
        let recognised = source.recognised.as_ref();
        recognised.is_ok_and(|found| found.input_type == InputType::XSpace)
    };
    let with_xspace: BTreeSet<_> = profiles
        .iter()
        .filter(|it| is_xspace(&it.0))
        .map(place)
        .collect();
    let count_before = profiles.len();
    profiles.retain(|found| {
        let is_copy = formats::is_copy_by_xprof(&found.0.file_name());
        !is_copy || found.0.file.is_named || !with_xspace.contains(&place(found))
    });
    (count_before - profiles.len()) as u64
}

/// Drops the traces that were drawn from a richer file in their folder. Returns how many there were.
pub(super) fn drop_poorer_copies(
    profiles: &mut Vec<(Source, RunFolder)>,
    control: &Control,
) -> u64 {
    let mut by_place: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (position, (source, folder)) in profiles.iter().enumerate() {
        if let Ok(recognised) = &source.recognised {
            let file = (recognised.input_type, source.content());
            by_place
                .entry((&folder.path, &source.file.capture))
                .or_default()
                .push((position, file));
        }
    }
    let mut copies = BTreeSet::new();
    for neighbours in by_place.into_values() {
        let (positions, files): (Vec<usize>, Vec<_>) = neighbours.into_iter().unzip();
        copies.extend(
            formats::poorer_copies(&files, control)
                .into_iter()
                .map(|at| positions[at]),
        );
    }
    let mut positions = 0..;
    profiles.retain(|_| {
        positions
            .next()
            .is_some_and(|position| !copies.contains(&position))
    });
    copies.len() as u64
}

fn without_keras_part(folder: &[String]) -> &[String] {
    match folder {
        [parent @ .., last] if last == "train" || last == "validation" => parent,
        _ => folder,
    }
}

/// Names each folder by its last components, with more of them where two would get one name.
/// `given_name` replaces the name of a single run, and prefixes those of several.
pub(super) fn name_all<'a>(
    folders: impl Iterator<Item = &'a RunFolder>,
    given_name: Option<&str>,
) -> BTreeMap<Folder, String> {
    let mut name_lengths = BTreeMap::new();
    for folder in folders {
        // The first argument to reach a folder names it.
        let length = folder.name_length.max(1);
        name_lengths.entry(&folder.path).or_insert(length);
    }
    while lengthen_shared_names(&mut name_lengths) {}

    let mut names = BTreeMap::new();
    for (folder, length) in &name_lengths {
        let name = match given_name {
            Some(given) if name_lengths.len() == 1 => given.to_owned(),
            Some(given) => format!("{given}/{}", name_of(folder, *length)),
            None => name_of(folder, *length),
        };
        names.insert((*folder).clone(), name);
    }
    names
}

/// Adds a component to each name that two folders share, and says whether any could take one.
fn lengthen_shared_names(name_lengths: &mut BTreeMap<&Folder, usize>) -> bool {
    let mut seen = BTreeSet::new();
    let mut shared = BTreeSet::new();
    for (folder, length) in name_lengths.iter() {
        let name = name_of(folder, *length);
        if !seen.insert(name.clone()) {
            shared.insert(name);
        }
    }
    let mut has_lengthened = false;
    for (folder, length) in name_lengths {
        if *length < folder.len() && shared.contains(&name_of(folder, *length)) {
            *length += 1;
            has_lengthened = true;
        }
    }
    has_lengthened
}

fn name_of(folder: &Folder, length: usize) -> String {
    let name = folder[folder.len().saturating_sub(length)..].join("/");
    if name.is_empty() {
        return "root".to_owned();
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(path: &str) -> Folder {
        path.split('/').map(str::to_owned).collect()
    }

    fn names(folders: &[(&str, usize)], given: Option<&str>) -> Vec<String> {
        let folders: Vec<_> = folders
            .iter()
            .map(|(path, length)| RunFolder {
                path: folder(path),
                name_length: *length,
            })
            .collect();
        name_all(folders.iter(), given).into_values().collect()
    }

    #[test]
    fn clashing_runs_gain_parents_until_they_differ() {
        let folders = [
            ("a/x/train", 1),
            ("b/x/train", 0),
            ("b/y/train", 1),
            ("c/eval/1", 2),
        ];
        assert_eq!(
            names(&folders, None),
            ["a/x/train", "b/x/train", "y/train", "eval/1"]
        );
    }

    #[test]
    fn a_given_name_replaces_one_run_and_prefixes_several() {
        assert_eq!(names(&[("logs/a", 1)], Some("night")), ["night"]);
        assert_eq!(
            names(&[("logs/a", 1), ("logs/b", 1)], Some("night")),
            ["night/a", "night/b"]
        );
    }

    #[test]
    fn a_capture_folder_is_not_part_of_the_run() {
        assert_eq!(
            split_capture(folder("logs/a/plugins/profile/2026")),
            (folder("logs/a"), Some("2026".to_owned()))
        );
        assert_eq!(
            split_capture(folder("logs/plugins/profile")),
            (folder("logs/plugins/profile"), None)
        );
    }
}
