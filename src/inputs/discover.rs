//! From arguments to files and datasets: folders, globs, links, pipes and buckets.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt::Display;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use super::runs::{self, Folder, RunFolder};
use crate::control::Control;
use crate::dataset::MARKER_FILE;
use crate::diagnostic::{Code, Diagnostic, Problem};
use crate::import::Candidate;
use crate::storage::bucket::{self, Connections, Object};
use crate::storage::content::{Content, cannot_read};
use crate::storage::location::Location;
use crate::storage::store::{self, Store};

/// A file that may be a profile, and the folder that would be its run.
pub(super) struct Found {
    pub file: Candidate,
    pub run_folder: RunFolder,
}

impl Found {
    /// `given_length` counts the components of the folder that was given, and is `None` for a
    /// file that was named itself.
    pub(super) fn new(
        location: Location,
        size_bytes: u64,
        folder: Folder,
        given_length: Option<usize>,
    ) -> Found {
        let (path, capture) = runs::split_capture(folder);
        let name_length = given_length.map_or(0, |given| path.len().saturating_sub(given));
        Found {
            file: Candidate {
                content: Content::new(location, size_bytes),
                is_named: given_length.is_none(),
                capture,
            },
            run_folder: RunFolder { path, name_length },
        }
    }

    /// The same file, as if an argument had named it.
    pub(super) fn as_named(&self) -> Found {
        let location = self.file.content.location.clone();
        Found::new(
            location,
            self.size_bytes(),
            self.run_folder.path.clone(),
            None,
        )
    }

    pub(super) fn size_bytes(&self) -> u64 {
        self.file.content.size_bytes
    }
}

/// What the arguments so far have led to. Once its call is cancelled, it finds no more.
#[derive(Default)]
pub(super) struct Discovery {
    pub files: Vec<Found>,
    pub datasets: Vec<Box<dyn Store>>,
    /// Arguments and folders that could not be opened.
    pub failures: Vec<Diagnostic>,
    pub passed_over: u64,
    pub control: Control,
    /// Positions in `files`, by real path or by URL.
    positions: HashMap<PathBuf, usize>,
    connections: Connections,
}

/// The state of a walk through one folder that was given.
struct Walk {
    given_length: usize,
    /// The real paths of the folders that were entered, so that a link cannot make a loop.
    entered: HashSet<PathBuf>,
    /// Links wait until the rest is done, so that a file with a real place is named after that.
    waiting: VecDeque<PathBuf>,
}

/// What a walk does after an entry.
#[derive(PartialEq, Eq)]
enum Next {
    GoOn,
    SkipFolder,
}

impl Discovery {
    pub(super) fn new(control: &Control) -> Discovery {
        Discovery {
            control: control.clone(),
            ..Discovery::default()
        }
    }

    pub(super) fn add(&mut self, argument: &Path) {
        if self.control.is_cancelled() {
            return;
        }
        let result = match argument.to_str() {
            Some("-") => self.add_pipe(io::stdin().lock()),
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

    pub(super) fn add_bytes(&mut self, name: String, bytes: Vec<u8>) {
        let (size_bytes, folder) = (bytes.len() as u64, vec![name.clone()]);
        let bytes = bytes.into();
        let location = Location::Memory { name, bytes };
        self.files
            .push(Found::new(location, size_bytes, folder, None));
    }

    fn fail(&mut self, path: impl Display, error: &io::Error) {
        self.failures.push(cannot_read(error).in_file(path));
    }

    /// A pipe's own name, such as `/dev/fd/63`, says nothing, so every pipe is called `stdin`.
    fn add_pipe(&mut self, pipe: impl io::Read) -> io::Result<()> {
        let (location, size_bytes) = Location::spool("stdin", pipe)?;
        let folder = vec![location.file_name()];
        self.files
            .push(Found::new(location, size_bytes, folder, None));
        Ok(())
    }

    /// For patterns that no shell has expanded.
    fn add_glob(&mut self, pattern: &str) -> io::Result<()> {
        let matches: Vec<_> = glob::glob(pattern).map_err(io::Error::other)?.collect();
        if matches.is_empty() {
            let problem = Problem::new(Code::Unreadable, "no file matches. Check the pattern");
            self.failures.push(problem.in_file(pattern));
        }
        for found in matches {
            match found {
                Ok(path) => {
                    if let Err(error) = self.add_path(&path) {
                        self.fail(path.display(), &error);
                    }
                }
                Err(error) => self.fail(error.path().display(), error.error()),
            }
        }
        Ok(())
    }

    fn add_path(&mut self, path: &Path) -> io::Result<()> {
        let metadata = fs::metadata(path)?;
        let path = absolute(path)?;
        if metadata.is_file() {
            self.add_file(path, metadata.len(), None)?;
        } else if !metadata.is_dir() {
            self.add_pipe(fs::File::open(path)?)?;
        } else if path.join(MARKER_FILE).exists() {
            self.datasets.push(store::local_store(path));
        } else {
            self.add_folder(&path);
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path) {
        let mut walk = Walk {
            given_length: components(folder).len(),
            entered: HashSet::new(),
            waiting: VecDeque::from([folder.to_owned()]),
        };
        while let Some(root) = walk.waiting.pop_front() {
            let mut entries = WalkDir::new(&root).sort_by_file_name().into_iter();
            while !self.control.is_cancelled()
                && let Some(entry) = entries.next()
            {
                match entry {
                    Ok(entry) => match self.add_entry(&entry, &mut walk) {
                        Ok(Next::GoOn) => {}
                        Ok(Next::SkipFolder) => entries.skip_current_dir(),
                        Err(error) => self.fail(entry.path().display(), &error),
                    },
                    Err(error) => {
                        let path = error.path().unwrap_or(&root).to_owned();
                        self.fail(path.display(), &error.into());
                    }
                }
            }
        }
    }

    fn add_entry(&mut self, entry: &DirEntry, walk: &mut Walk) -> io::Result<Next> {
        let path = entry.path();
        let Ok(metadata) = fs::metadata(path) else {
            // A dangling link, or a file that its job has just removed.
            self.passed_over += 1;
            return Ok(Next::GoOn);
        };
        if entry.path_is_symlink() && entry.depth() > 0 {
            walk.waiting.push_back(path.to_owned());
        } else if metadata.is_file() {
            self.add_file(path.to_owned(), metadata.len(), Some(walk.given_length))?;
        } else if !metadata.is_dir() {
            self.passed_over += 1;
        } else if !walk.entered.insert(path.canonicalize()?) {
            return Ok(Next::SkipFolder);
        } else if path.join(MARKER_FILE).exists() {
            // A dataset among the logs is usually their own export.
            self.passed_over += 1;
            return Ok(Next::SkipFolder);
        }
        Ok(Next::GoOn)
    }

    fn add_file(
        &mut self,
        path: PathBuf,
        size_bytes: u64,
        given_length: Option<usize>,
    ) -> io::Result<()> {
        let real_path = path.canonicalize()?;
        let folder = components(path.parent().unwrap_or(&path));
        let found = Found::new(Location::Local(path), size_bytes, folder, given_length);
        self.add_once(real_path, found);
        Ok(())
    }

    fn add_once(&mut self, real_path: PathBuf, found: Found) {
        match self.positions.get(&real_path) {
            Some(position) => self.files[*position].file.is_named |= found.file.is_named,
            None => {
                self.positions.insert(real_path, self.files.len());
                self.files.push(found);
            }
        }
    }

    fn add_url(&mut self, url: &str) -> io::Result<()> {
        let object = self.connections.object(url)?;
        // An empty object whose name ends in a slash only marks a folder.
        if let Some(size_bytes) = object.size_bytes()?
            && (size_bytes > 0 || !url.ends_with('/'))
        {
            self.add_object(object, size_bytes, None);
        } else if object.join(MARKER_FILE).size_bytes()?.is_some() {
            self.datasets.push(store::bucket_store(object));
        } else {
            self.add_prefix(&object)?;
        }
        Ok(())
    }

    /// Adds the objects under a prefix, but for those of datasets.
    fn add_prefix(&mut self, prefix: &Object) -> io::Result<()> {
        let listing = prefix.list()?;
        if listing.is_empty() {
            let cause = "no object has this name or prefix";
            return Err(io::Error::new(io::ErrorKind::NotFound, cause));
        }
        let dataset_prefixes: Vec<&str> = listing
            .iter()
            .filter_map(|listed| listed.location.as_ref().strip_suffix(MARKER_FILE))
            .collect();
        self.passed_over += dataset_prefixes.len() as u64;

        // The bucket's name counts as the first component.
        let given_length = 1 + prefix.key.parts().count();
        for listed in &listing {
            let key: &str = listed.location.as_ref();
            if !dataset_prefixes.iter().any(|start| key.starts_with(start)) {
                let object = prefix.with_key(listed.location.clone());
                self.add_object(object, listed.size, Some(given_length));
            }
        }
        Ok(())
    }

    fn add_object(&mut self, object: Object, size_bytes: u64, given_length: Option<usize>) {
        let url = object.to_string();
        let (_scheme, path) = url.split_once("://").unwrap_or_default();
        let mut folder: Folder = path.split('/').map(str::to_owned).collect();
        folder.pop();
        let found = Found::new(Location::Bucket(object), size_bytes, folder, given_length);
        self.add_once(url.into(), found);
    }
}

fn components(path: &Path) -> Folder {
    let mut names = Vec::new();
    for component in path.components() {
        if let Component::Normal(name) = component {
            names.push(name.to_string_lossy().into_owned());
        }
    }
    names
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
