//! No stored bit changes unnoticed.

use std::ops::Range;
use std::path::{Path, PathBuf};

use parquet::file::metadata::ParquetMetaDataReader;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use steplake::{Control, Inputs, QueryOptions, ReadOptions, Session};
use tempfile::{TempDir, tempdir};

use super::files_of;
use crate::steplake;
use crate::support::sample;

fn exported(flags: &[&str]) -> TempDir {
    let lake = tempdir().unwrap();
    let mut export = crate::support::command(&[
        &"export",
        &"--parquet",
        &lake.path(),
        &sample("recorded/cnn/run_metadata.pb"),
    ]);
    crate::support::finish(export.args(flags)).exits(0);
    lake
}

fn seeded_rng() -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32])
}

/// Runs `look` while one random bit among `bytes` of a file is flipped.
fn with_a_flip(path: &Path, bytes: Range<usize>, rng: &mut TestRng, look: impl FnOnce(usize)) {
    let sound = std::fs::read(path).unwrap();
    let (mut flipped, offset) = (
        sound.clone(),
        bytes.start + rng.next_u32() as usize % bytes.len(),
    );
    flipped[offset] ^= 1 << (rng.next_u32() % 8);
    std::fs::write(path, flipped).unwrap();
    look(offset);
    std::fs::write(path, sound).unwrap();
}

#[test]
fn verify_finds_a_flip_anywhere_in_any_file() {
    let (lake, mut rng) = (exported(&[]), seeded_rng());
    let damage = || steplake::verify(&lake, &Control::new()).map(|found| found.damage);
    let entries = walkdir::WalkDir::new(&lake).into_iter().map(Result::unwrap);
    let mut files: Vec<(PathBuf, usize)> = entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| {
            (
                entry.path().to_owned(),
                entry.metadata().unwrap().len() as usize,
            )
        })
        .filter(|(_, size_bytes)| *size_bytes > 0)
        .collect();
    files.sort();
    assert!(files.len() > 30 && damage().unwrap().is_empty());

    for (path, size_bytes) in files {
        let flip_count = if path.ends_with("empty.parquet") {
            2
        } else {
            30
        };
        for _ in 0..flip_count {
            with_a_flip(&path, 0..size_bytes, &mut rng, |offset| {
                // A flip in the marker can make it that of a newer format, which is refused.
                let is_found =
                    damage().map_or(path.ends_with("_steplake.json"), |found| !found.is_empty());
                assert!(is_found, "{path:?} at {offset}");
            });
        }
    }
}

/// The rows of `node_stats` as text, or else the error.
fn read_node_stats(lake: &Path) -> Result<String, String> {
    let read = || -> steplake::Result<String> {
        let session = Session::new(
            Inputs::open([lake], &ReadOptions::default())?,
            &QueryOptions::default(),
        )?;
        let batches: Vec<_> = session
            .query("SELECT * FROM node_stats")?
            .collect::<Result<_, _>>()?;
        Ok(format!(
            "{:?}",
            Vec::from_iter(
                batches
                    .iter()
                    .map(|batch| crate::support::named_cells(batch, &[]))
            )
        ))
    };
    read().map_err(|error| error.to_string())
}

/// Where the data of each page lies. It follows the page's header, and is found by its size.
fn page_data(path: &Path) -> Vec<Range<usize>> {
    use parquet::file::reader::{FileReader, SerializedFileReader};

    let file = bytes::Bytes::from(std::fs::read(path).unwrap());
    let footer = ParquetMetaDataReader::new()
        .parse_and_finish(&file)
        .unwrap();
    let reader = SerializedFileReader::new(file.clone()).unwrap();
    let mut ranges = Vec::new();
    for (index, chunk) in footer.row_group(0).columns().iter().enumerate() {
        let pages = reader
            .get_row_group(0)
            .unwrap()
            .get_column_page_reader(index)
            .unwrap();
        let sizes: Vec<_> = pages.map(|page| page.unwrap().buffer().len()).collect();
        let (start, length) = chunk.byte_range();
        let mut ends = vec![(start + length) as usize];
        if chunk.dictionary_page_offset().is_some() {
            ends.insert(0, chunk.data_page_offset() as usize);
        }
        assert_eq!(ends.len(), sizes.len());
        ranges.extend(ends.iter().zip(sizes).map(|(end, size)| end - size..*end));
    }
    ranges.retain(|range| !range.is_empty());
    ranges
}

#[test]
fn a_flip_in_the_data_of_any_page_that_is_read_fails_the_query_and_names_the_file() {
    // Without a codec, only the checksum can notice.
    let (lake, mut rng) = (exported(&["--compression=none"]), seeded_rng());
    let path = files_of(lake.path(), "node_stats").remove(0);
    let name = path.file_name().unwrap().to_str().unwrap();
    let pages = page_data(&path);
    let (sound, mut unnoticed_count) = (read_node_stats(lake.path()).unwrap(), 0);
    let page_count = pages.len();
    assert!(page_count > 30);
    for data in pages {
        with_a_flip(&path, data, &mut rng, |offset| {
            match read_node_stats(lake.path()) {
                Err(message) => assert!(
                    message.contains(name) && message.contains("again"),
                    "at {offset}: {message}"
                ),
                Ok(rows) => {
                    assert!(rows == sound, "at {offset}");
                    unnoticed_count += 1;
                }
            }
        });
    }
    // The engine takes a column of one value from the footer's statistics, and skips its pages.
    assert!(
        unnoticed_count < page_count / 2,
        "{unnoticed_count} of {page_count}"
    );
}

#[test]
fn no_flip_in_a_compressed_file_changes_an_answer_silently() {
    let (lake, mut rng) = (exported(&[]), seeded_rng());
    let path = files_of(lake.path(), "node_stats").remove(0);
    let (sound, size_bytes) = (
        read_node_stats(lake.path()).unwrap(),
        std::fs::read(&path).unwrap().len(),
    );
    for _ in 0..100 {
        with_a_flip(&path, 0..size_bytes, &mut rng, |offset| {
            assert!(
                read_node_stats(lake.path())
                    .ok()
                    .is_none_or(|rows| rows == sound),
                "at {offset}"
            );
        });
    }
}

#[test]
fn replace_heals_a_damaged_file() {
    let lake = exported(&[]);
    let path = files_of(lake.path(), "node_stats").remove(0);
    let sound = std::fs::read(&path).unwrap();
    let mut damaged = sound.clone();
    damaged[100] ^= 1;
    std::fs::write(&path, damaged).unwrap();
    steplake!["verify", lake.path()]
        .exits(3)
        .says(path.file_name().unwrap().to_str().unwrap());
    steplake![
        "export",
        "--parquet",
        lake.path(),
        "--replace",
        sample("recorded/cnn/run_metadata.pb")
    ]
    .exits(0);
    assert_eq!(std::fs::read(&path).unwrap(), sound);
    steplake!["verify", lake.path()].exits(0);
}

#[test]
fn verify_says_what_it_cannot_check_in_a_released_dataset() {
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/format_1");
    steplake!["verify", released].exits(0).says("no hash");
}

#[test]
fn no_flip_in_a_commit_without_a_checksum_causes_a_panic() {
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/format_1");
    let (lake, mut rng, commit) = (
        tempdir().unwrap(),
        seeded_rng(),
        files_of(&released, "sources").remove(0),
    );
    let copy = |path: &Path| {
        let name = path.strip_prefix(&released).unwrap().to_str().unwrap();
        crate::support::files::write(&lake, name, std::fs::read(path).unwrap())
    };
    copy(&released.join("_steplake.json"));
    let commit = copy(&commit);
    let size_bytes = std::fs::read(&commit).unwrap().len();
    for _ in 0..3000 {
        with_a_flip(&commit, 0..size_bytes, &mut rng, |offset| {
            // Its other files are missing, so it is damaged with any flip.
            let found = steplake::verify(&lake, &Control::new()).unwrap();
            assert!(!found.damage.is_empty(), "at {offset}");
        });
    }
}
