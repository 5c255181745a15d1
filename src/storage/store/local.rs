//! A dataset in a folder. Files are staged in `_tmp/` and renamed into place.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bytes::Bytes;
use tempfile::NamedTempFile;

use super::{Address, Staged, Store};
use crate::parallel::lock;

const STAGING_FOLDER: &str = "_tmp";
const STAGED_PREFIX: &str = "steplake-";
const OWNER_SUFFIX: &str = ".owner";

pub(super) struct LocalStore {
    folder: PathBuf,
    /// Locked for as long as this process may have files staged. Their names start with its stem.
    owner: Mutex<Option<NamedTempFile>>,
}

fn ignoring<T: Default>(kinds: &[ErrorKind], result: io::Result<T>) -> io::Result<T> {
    result.or_else(|error| {
        if kinds.contains(&error.kind()) {
            Ok(T::default())
        } else {
            Err(error)
        }
    })
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let names = || {
        fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    };
    ignoring(&[ErrorKind::NotFound], names())
}

/// Creates a file with the permissions of any other, since other users will read it.
fn create_in(folder: &Path, prefix: &str, suffix: &str) -> io::Result<NamedTempFile> {
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    tempfile::Builder::new()
        .prefix(prefix)
        .suffix(suffix)
        .rand_bytes(10)
        .make_in(folder, create)
}

/// Some network file systems have no locks. Commits are still checked when they are read.
fn lock_if_possible(file: &File) {
    let _ = file.lock();
}

impl LocalStore {
    pub(super) fn new(folder: PathBuf) -> LocalStore {
        LocalStore {
            folder,
            owner: Mutex::default(),
        }
    }

    fn staged_prefix(&self, staging: &Path) -> io::Result<String> {
        let mut slot = lock(&self.owner);
        let owner = match &mut *slot {
            Some(owner) => owner,
            None => {
                fs::create_dir_all(staging)?;
                let owner = slot.insert(create_in(staging, STAGED_PREFIX, OWNER_SUFFIX)?);
                lock_if_possible(owner.as_file());
                owner
            }
        };
        Ok(format!(
            "{}-",
            owner.path().file_stem().unwrap_or_default().display()
        ))
    }
}

impl Store for LocalStore {
    fn describe(&self, path: &str) -> String {
        if path.is_empty() {
            self.folder.display().to_string()
        } else {
            self.folder.join(path).display().to_string()
        }
    }

    fn address(&self, path: &str) -> Address {
        Address::Local(self.folder.join(path))
    }

    fn is_empty(&self) -> io::Result<bool> {
        Ok(names_in(&self.folder)?
            .iter()
            .all(|name| name == STAGING_FOLDER)
            && names_in(&self.folder.join(STAGING_FOLDER))?
                .iter()
                .all(|name| name.starts_with(STAGED_PREFIX)))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<(String, u64)>> {
        let folder = self.folder.join(folder);
        let with_size = |name: String| {
            // Another export may have just removed it.
            let metadata = ignoring(
                &[ErrorKind::NotFound],
                fs::metadata(folder.join(&name)).map(Some),
            );
            metadata
                .map(|metadata| metadata.map(|metadata| (name, metadata.len())))
                .transpose()
        };
        names_in(&folder)?
            .into_iter()
            .filter_map(with_size)
            .collect()
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        fs::read(self.folder.join(path)).map(Bytes::from)
    }

    fn stage(&self) -> io::Result<Box<dyn Staged>> {
        let staging = self.folder.join(STAGING_FOLDER);
        let file = create_in(&staging, &self.staged_prefix(&staging)?, ".tmp")?;
        Ok(Box::new(StagedFile {
            file,
            folder: self.folder.clone(),
        }))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        ignoring(
            &[ErrorKind::NotFound],
            fs::remove_file(self.folder.join(path)),
        )
    }

    /// NFS only locks a file that is open for writing.
    fn lock(&self, path: &str) -> io::Result<Box<dyn Send>> {
        let path = self.folder.join(path);
        let marker = File::options()
            .write(true)
            .open(&path)
            .or_else(|_| File::open(&path))?;
        lock_if_possible(&marker);
        Ok(Box::new(marker))
    }

    fn sweep(&self) -> io::Result<()> {
        let staging = self.folder.join(STAGING_FOLDER);
        let names = names_in(&staging)?;
        for stem in names
            .iter()
            .filter(|name| name.starts_with(STAGED_PREFIX))
            .filter_map(|name| name.strip_suffix(OWNER_SUFFIX))
        {
            let owner_path = staging.join(format!("{stem}{OWNER_SUFFIX}"));
            let Ok(owner) = File::options().write(true).open(&owner_path) else {
                continue;
            };
            if owner.try_lock().is_ok() {
                let staged = names
                    .iter()
                    .filter(|name| name.starts_with(&format!("{stem}-")))
                    .map(|name| staging.join(name));
                staged
                    .chain([owner_path])
                    .try_for_each(|path| ignoring(&[ErrorKind::NotFound], fs::remove_file(path)))?;
            }
        }
        Ok(())
    }
}

struct StagedFile {
    file: NamedTempFile,
    folder: PathBuf,
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.as_file_mut().flush()
    }
}

impl Staged for StagedFile {
    fn publish(self: Box<Self>, path: &str, may_replace: bool) -> io::Result<()> {
        let (staged, target) = (self.file.into_temp_path(), self.folder.join(path));
        if may_replace {
            return staged.persist(target).map_err(|failure| failure.error);
        }
        // These are the marker and each table's first file, so their folder may be new.
        fs::create_dir_all(target.parent().unwrap_or(&self.folder))?;
        match staged.persist_noclobber(&target) {
            // Some mounted buckets can rename, but neither link nor refuse to replace.
            Err(failure) if !target.exists() => failure
                .path
                .persist(target)
                .map_err(|failure| failure.error),
            _ => Ok(()),
        }
    }
}
