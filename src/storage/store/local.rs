//! A dataset in a folder. A file is staged in `_tmp/`, and published by renaming it.
//!
//! ```text
//! _tmp/steplake-ID.owner       locked by an export for as long as it runs
//! _tmp/steplake-ID-RANDOM.tmp  a file that this export has staged
//! ```
//!
//! The system releases the lock when a process dies. So an owner file that can be locked shows
//! that its staged files were abandoned, and the next export removes them.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread::{self, JoinHandle};

use bytes::Bytes;
use tempfile::NamedTempFile;

use super::{Address, Staged, Store};
use crate::parallel::lock;

const STAGING_FOLDER: &str = "_tmp";
const STAGED_PREFIX: &str = "steplake-";
const OWNER_SUFFIX: &str = ".owner";
/// Pages are a few KiB each. Larger writes cost the system less, both to take and to sync.
const WRITE_BUFFER_BYTES: usize = 256 << 10;

pub(super) struct LocalStore {
    folder: PathBuf,
    /// It is created when the first file is staged.
    owner_file: Mutex<Option<NamedTempFile>>,
}

impl LocalStore {
    pub(super) fn new(folder: PathBuf) -> LocalStore {
        LocalStore {
            folder,
            owner_file: Mutex::default(),
        }
    }

    /// How the names of this export's staged files start.
    fn staged_prefix(&self, staging: &Path) -> io::Result<String> {
        let mut slot = lock(&self.owner_file);
        let owner_file = match &mut *slot {
            Some(owner_file) => owner_file,
            None => {
                fs::create_dir_all(staging)?;
                let owner_file = create_in(staging, STAGED_PREFIX, OWNER_SUFFIX)?;
                lock_if_possible(owner_file.as_file());
                slot.insert(owner_file)
            }
        };
        let stem = owner_file.path().file_stem().unwrap_or_default();
        Ok(format!("{}-", stem.display()))
    }
}

impl Store for LocalStore {
    fn describe(&self, path: &str) -> String {
        if path.is_empty() {
            return self.folder.display().to_string();
        }
        self.folder.join(path).display().to_string()
    }

    fn address(&self, path: &str) -> Address {
        Address::Local(self.folder.join(path))
    }

    fn is_empty(&self) -> io::Result<bool> {
        let names = names_in(&self.folder)?;
        if names.iter().any(|name| name != STAGING_FOLDER) {
            return Ok(false);
        }
        let staged = names_in(&self.folder.join(STAGING_FOLDER))?;
        Ok(staged.iter().all(|name| name.starts_with(STAGED_PREFIX)))
    }

    fn list(
        &self,
        folder: &str,
        needs_size: &dyn Fn(&str) -> bool,
    ) -> io::Result<Vec<(String, Option<u64>)>> {
        let folder = self.folder.join(folder);
        let mut files = Vec::new();
        for name in names_in(&folder)? {
            if !needs_size(&name) {
                files.push((name, None));
                continue;
            }
            // Another export may have just removed it.
            if let Some(metadata) = unless_missing(fs::metadata(folder.join(&name)))? {
                files.push((name, Some(metadata.len())));
            }
        }
        Ok(files)
    }

    fn size_bytes(&self, path: &str) -> io::Result<Option<u64>> {
        Ok(unless_missing(fs::metadata(self.folder.join(path)))?.map(|found| found.len()))
    }

    fn sync_folder(&self, folder: &str) -> io::Result<()> {
        // Windows cannot open a folder as a file, and journals its renames.
        if cfg!(windows) {
            return Ok(());
        }
        unless_unsupported(File::open(self.folder.join(folder))?.sync_all())
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        fs::read(self.folder.join(path)).map(Bytes::from)
    }

    fn stage(&self) -> io::Result<Box<dyn Staged>> {
        let staging = self.folder.join(STAGING_FOLDER);
        let prefix = self.staged_prefix(&staging)?;
        let file = create_in(&staging, &prefix, ".tmp")?;
        Ok(Box::new(StagedFile {
            file: BufWriter::with_capacity(WRITE_BUFFER_BYTES, file),
            dataset_folder: self.folder.clone(),
            early_sync: None,
        }))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        remove_if_present(&self.folder.join(path))
    }

    fn lock(&self, path: &str) -> io::Result<Box<dyn Send>> {
        let path = self.folder.join(path);
        // NFS only locks a file that is open for writing, but the file may be another user's.
        let file = open_for_writing(&path).or_else(|_| File::open(&path))?;
        lock_if_possible(&file);
        Ok(Box::new(file))
    }

    fn sweep(&self) -> io::Result<()> {
        let staging = self.folder.join(STAGING_FOLDER);
        let names = names_in(&staging)?;
        for name in &names {
            if name.starts_with(STAGED_PREFIX)
                && let Some(owner_stem) = name.strip_suffix(OWNER_SUFFIX)
            {
                remove_if_abandoned(&staging, owner_stem, &names)?;
            }
        }
        Ok(())
    }
}

/// Removes an owner file and those of `names` that it has staged, unless its export still runs.
fn remove_if_abandoned(staging: &Path, owner_stem: &str, names: &[String]) -> io::Result<()> {
    let owner_path = staging.join(format!("{owner_stem}{OWNER_SUFFIX}"));
    let Ok(owner_file) = open_for_writing(&owner_path) else {
        return Ok(());
    };
    if owner_file.try_lock().is_err() {
        return Ok(());
    }
    let prefix = format!("{owner_stem}-");
    for name in names {
        if name.starts_with(&prefix) {
            remove_if_present(&staging.join(name))?;
        }
    }
    remove_if_present(&owner_path)
}

struct StagedFile {
    file: BufWriter<NamedTempFile>,
    dataset_folder: PathBuf,
    early_sync: Option<JoinHandle<io::Result<()>>>,
}

impl StagedFile {
    /// The system reports a failed write to only one sync, so no result may be dropped.
    fn wait_for_early_sync(&mut self) -> io::Result<()> {
        match self.early_sync.take().map(JoinHandle::join) {
            Some(Ok(synced)) => unless_unsupported(synced),
            Some(Err(panic)) => std::panic::resume_unwind(panic),
            None => Ok(()),
        }
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Staged for StagedFile {
    fn start_sync(&mut self) -> io::Result<()> {
        if self.early_sync.as_ref().is_none_or(JoinHandle::is_finished) {
            self.wait_for_early_sync()?;
            let file = self.file.get_ref().as_file().try_clone()?;
            self.early_sync = Some(thread::Builder::new().spawn(move || file.sync_data())?);
        }
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.flush()?;
        self.wait_for_early_sync()?;
        unless_unsupported(self.file.get_ref().as_file().sync_data())
    }

    fn publish(self: Box<Self>, path: &str, may_replace: bool) -> io::Result<()> {
        let staged = self.file.into_inner()?.into_temp_path();
        let target = self.dataset_folder.join(path);
        if may_replace {
            return Ok(staged.persist(target)?);
        }
        // These are the marker and each table's first file, so their folder may be new.
        fs::create_dir_all(target.parent().unwrap_or(&self.dataset_folder))?;
        // Some mounted buckets can rename, but can neither link nor refuse to replace.
        if let Err(refused) = staged.persist_noclobber(&target)
            && !target.exists()
        {
            refused.path.persist(target)?;
        }
        Ok(())
    }
}

/// `None` in place of the error that a file or folder does not exist.
fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Some network file systems and mounted buckets cannot sync.
fn unless_unsupported(synced: io::Result<()>) -> io::Result<()> {
    match synced {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::Unsupported | ErrorKind::InvalidInput
            ) =>
        {
            Ok(())
        }
        other => other,
    }
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    unless_missing(fs::remove_file(path))?;
    Ok(())
}

/// A missing folder has none.
fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    if let Some(entries) = unless_missing(fs::read_dir(folder))? {
        for entry in entries {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

fn open_for_writing(path: &Path) -> io::Result<File> {
    File::options().write(true).open(path)
}

/// Creates a file with a random name. Unlike most temporary files it gets the usual permissions,
/// since other users will read it.
fn create_in(folder: &Path, prefix: &str, suffix: &str) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(prefix)
        .suffix(suffix)
        .rand_bytes(10)
        .make_in(folder, |path| {
            File::options().write(true).create_new(true).open(path)
        })
}

/// Some network file systems have no locks. Commits are still checked when they are read.
fn lock_if_possible(file: &File) {
    let _ = file.lock();
}
