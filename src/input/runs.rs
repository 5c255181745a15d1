//! Run names, which come from folders as they do in TensorBoard.

use std::collections::{BTreeMap, BTreeSet};

/// A path as its components, from the root or from the bucket.
pub(super) type Folder = Vec<String>;

/// The run's folder and the capture's name, for a file in `folder`.
pub(super) fn split_capture(mut folder: Folder) -> (Folder, Option<String>) {
    let is_capture = matches!(&folder[..], [.., plugins, profile, _] if plugins == "plugins" && profile == "profile");
    let capture = folder.pop_if(|_| is_capture);
    folder.truncate(folder.len() - if is_capture { 2 } else { 0 });
    (folder, capture)
}

/// Names each folder by its last so many components, with more where two would get one name.
pub(super) fn name_all(
    mut lengths: BTreeMap<Folder, usize>,
    given: Option<&str>,
) -> BTreeMap<Folder, String> {
    let name = |folder: &Folder, length: usize| match folder
        [folder.len().saturating_sub(length.max(1))..]
        .join("/")
    {
        empty if empty.is_empty() => "root".to_owned(),
        name => name,
    };
    loop {
        let (mut seen, mut shared) = (BTreeSet::new(), BTreeSet::new());
        for (folder, length) in &lengths {
            shared.extend(seen.replace(name(folder, *length)));
        }
        let can_grow = |(folder, length): &(&Folder, &mut usize)| {
            **length < folder.len() && shared.contains(&name(folder, **length))
        };
        let grown = lengths
            .iter_mut()
            .filter(can_grow)
            .map(|(_, length)| *length = (*length).max(1) + 1)
            .count();
        if grown == 0 {
            break;
        }
    }
    let is_only = lengths.len() == 1;
    let final_name = |folder: &Folder, length| match given {
        Some(given) if is_only => given.to_owned(),
        Some(given) => format!("{given}/{}", name(folder, length)),
        None => name(folder, length),
    };
    lengths
        .iter()
        .map(|(folder, length)| (folder.clone(), final_name(folder, *length)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(path: &str) -> Folder {
        path.split('/').map(str::to_owned).collect()
    }

    fn names(folders: &[(&str, usize)], given: Option<&str>) -> Vec<String> {
        name_all(
            folders
                .iter()
                .map(|(path, length)| (folder(path), *length))
                .collect(),
            given,
        )
        .into_values()
        .collect()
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
