//! From arguments to files and datasets: folders, globs, links, pipes and buckets.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::bucket::{self, Object};
use super::location::Location;
use super::runs::{self, Folder};
use crate::Diagnostic;
use crate::dataset::{self, MARKER_FILE, Store};
use crate::diagnostic::{Code, Problem};

/// A file that may be a profile.
pub(crate) struct Found {
    pub location: Location,
    pub size_bytes: u64,
    /// Whether an argument named it, so that it must be understood or reported.
    pub is_named: bool,
    pub capture: Option<String>,
    pub(super) run_folder: Folder,
    /// How many components of `run_folder` lie under the folder given.
    pub(super) run_length: usize,
}

impl Found {
    /// `given_length` counts the components of the folder given; `None` for a file named directly.
    pub(super) fn new(
        location: Location,
        size_bytes: u64,
        folder: Folder,
        given_length: Option<usize>,
    ) -> Found {
        let (run_folder, capture) = runs::split_capture(folder);
        let run_length = given_length.map_or(0, |given| run_folder.len().saturating_sub(given));
        Found {
            location,
            size_bytes,
            is_named: given_length.is_none(),
            capture,
            run_folder,
            run_length,
        }
    }
}

#[derive(Default)]
pub(super) struct Discovery {
    pub files: Vec<Found>,
    pub datasets: Vec<Box<dyn Store>>,
    /// Arguments and folders that could not be opened.
    pub failures: Vec<Diagnostic>,
    pub passed_over: u64,
    /// By real path: positions in `files`.
    seen: HashMap<PathBuf, usize>,
}

fn components(path: &Path) -> Folder {
    let name = |component| {
        if let Component::Normal(name) = component {
            Some(OsStr::to_string_lossy(name).into())
        } else {
            None
        }
    };
    path.components().filter_map(name).collect()
}

/// An absolute path that keeps the names of links, since those are the names that users know.
fn absolute(path: &Path) -> io::Result<PathBuf> {
    let mut result = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        result.push(component);
        if component == Component::ParentDir {
            result = result.canonicalize()?;
        }
    }
    Ok(result)
}

impl Discovery {
    pub(super) fn add(&mut self, argument: &Path) {
        let result = match argument.to_str() {
            Some("-") => self.add_pipe("stdin", io::stdin().lock()),
            Some(url) if bucket::is_url(url) => self.add_url(url),
            Some(pattern) if pattern.contains(['*', '?', '[']) && !argument.exists() => {
                self.add_glob(pattern)
            }
            _ => self.add_path(argument),
        };
        if let Err(error) = result {
            self.fail(bucket::without_secrets(argument), &error);
        }
    }

    fn fail(&mut self, path: impl std::fmt::Display, error: &io::Error) {
        self.failures
            .push(super::source::cannot_open(error).in_file(path));
    }

    fn add_pipe(&mut self, name: &str, pipe: impl io::Read) -> io::Result<()> {
        let (location, size_bytes) = Location::spool(name, pipe)?;
        self.files.push(Found::new(
            location,
            size_bytes,
            vec![name.to_owned()],
            None,
        ));
        Ok(())
    }

    /// For patterns that no shell has expanded.
    fn add_glob(&mut self, pattern: &str) -> io::Result<()> {
        let paths: Vec<_> = glob::glob(pattern).map_err(io::Error::other)?.collect();
        if paths.is_empty() {
            self.failures.push(
                Problem::new(Code::Unreadable, "no file matches. Check the pattern")
                    .in_file(pattern),
            );
        }
        for path in paths {
            match path {
                Ok(path) => self
                    .add_path(&path)
                    .unwrap_or_else(|error| self.fail(path.display(), &error)),
                Err(error) => self.fail(error.path().display(), error.error()),
            }
        }
        Ok(())
    }

    fn add_path(&mut self, path: &Path) -> io::Result<()> {
        let (metadata, path) = (fs::metadata(path)?, absolute(path)?);
        if metadata.is_file() {
            self.add_file(path, metadata.len(), None)
        } else if !metadata.is_dir() {
            self.add_pipe("stdin", fs::File::open(path)?)
        } else if path.join(MARKER_FILE).exists() {
            self.datasets.push(dataset::local_store(path));
            Ok(())
        } else {
            self.add_folder(&path);
            Ok(())
        }
    }

    /// Links come last, so that a file with a real place in the folder is named after that.
    fn add_folder(&mut self, folder: &Path) {
        let given_length = Some(components(folder).len());
        let mut visited = std::collections::HashSet::new();
        let mut roots = std::collections::VecDeque::from([folder.to_owned()]);
        while let Some(root) = roots.pop_front() {
            let mut entries = WalkDir::new(&root).sort_by_file_name().into_iter();
            while let Some(entry) = entries.next() {
                let result = entry
                    .map_err(|error| (error.path().unwrap_or(&root).to_owned(), error.into()))
                    .and_then(|entry| {
                        let is_link = entry.path_is_symlink();
                        let Ok(metadata) = fs::metadata(entry.path()) else {
                            // A dangling link, or a file that its job has just removed.
                            self.passed_over += 1;
                            return Ok(());
                        };
                        let in_file = |error| (entry.path().to_owned(), error);
                        if is_link && entry.depth() > 0 {
                            roots.push_back(entry.into_path());
                        } else if metadata.is_file() {
                            self.add_file(entry.path().to_owned(), metadata.len(), given_length)
                                .map_err(in_file)?;
                        } else if !metadata.is_dir() {
                            self.passed_over += 1;
                        } else if !visited.insert(entry.path().canonicalize().map_err(in_file)?) {
                            entries.skip_current_dir();
                        } else if entry.path().join(MARKER_FILE).exists() {
                            // A dataset among the logs is usually their own export.
                            self.passed_over += 1;
                            entries.skip_current_dir();
                        }
                        Ok(())
                    });
                result.unwrap_or_else(|(path, error)| self.fail(path.display(), &error));
            }
        }
    }

    fn add_file(
        &mut self,
        path: PathBuf,
        size_bytes: u64,
        given_length: Option<usize>,
    ) -> io::Result<()> {
        let folder = components(path.parent().unwrap_or(&path));
        self.add_once(
            path.canonicalize()?,
            Found::new(Location::Local(path), size_bytes, folder, given_length),
        );
        Ok(())
    }

    fn add_once(&mut self, real_path: PathBuf, found: Found) {
        let position = *self.seen.entry(real_path).or_insert(self.files.len());
        match self.files.get_mut(position) {
            Some(first) => first.is_named |= found.is_named,
            None => self.files.push(found),
        }
    }

    fn add_url(&mut self, url: &str) -> io::Result<()> {
        let object = Object::parse(url)?;
        if let Some(size_bytes) = object
            .size_bytes()?
            .filter(|size| *size > 0 || !url.ends_with('/'))
        {
            self.add_object(object, size_bytes, None);
        } else if object.join(MARKER_FILE).size_bytes()?.is_some() {
            self.datasets.push(dataset::bucket_store(object));
        } else {
            let listing = object.list()?;
            if listing.is_empty() {
                return Err(io::Error::new(
                    io::ErrorKind::NotFound,
                    "no object has this name or prefix",
                ));
            }
            let datasets: Vec<_> = listing
                .iter()
                .filter_map(|it| it.location.as_ref().strip_suffix(MARKER_FILE))
                .collect();
            for found in listing.iter().filter(|it| {
                !datasets
                    .iter()
                    .any(|dataset| it.location.as_ref().starts_with(dataset))
            }) {
                self.add_object(
                    object.with_key(found.location.clone()),
                    found.size,
                    Some(1 + object.key.parts().count()),
                );
            }
            self.passed_over += datasets.len() as u64;
        }
        Ok(())
    }

    fn add_object(&mut self, object: Object, size_bytes: u64, given_length: Option<usize>) {
        let url = object.to_string();
        let mut folder: Folder = url.split('/').skip(2).map(str::to_owned).collect();
        folder.pop();
        self.add_once(
            url.into(),
            Found::new(Location::Bucket(object), size_bytes, folder, given_length),
        );
    }
}
