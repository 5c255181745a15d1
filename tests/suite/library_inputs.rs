//! Reading and exporting through the public API: progress, cancelling, choosing runs and versions.

use std::ops::ControlFlow;
use std::path::Path;

use steplake::{Control, Error, ExportOptions, InputType, Inputs, ReadOptions, Setting};
use tempfile::tempdir;

use crate::support::{rows, sample, session};

fn open(path: impl AsRef<Path>) -> Inputs {
    Inputs::open([path], &ReadOptions::default()).unwrap()
}

fn size_of_files(inputs: &Inputs) -> u64 {
    let files = inputs.local_files();
    files.map(|path| path.metadata().unwrap().len()).sum()
}

#[test]
fn progress_rises_to_the_size_of_the_files() {
    // Some of these are streamed, and others are loaded whole.
    let inputs = open(sample("recorded"));
    let control = Control::new();
    let mut seen = Vec::new();
    let watch = |_, _| {
        seen.push(control.progress().done_bytes);
        ControlFlow::Continue(())
    };
    inputs.read_with(&control, watch).unwrap();
    let size_bytes = size_of_files(&inputs);
    assert!(seen.is_sorted() && seen[0] < size_bytes, "{seen:?}");
    assert_eq!(control.progress().done_bytes, size_bytes);
    assert_eq!(control.progress().total_bytes, size_bytes);
}

#[test]
fn a_read_stops_at_once_when_asked_and_the_next_is_whole() {
    let inputs = open(sample("recorded/logs"));
    let mut whole_count = 0;
    inputs.read(|_, _| whole_count += 1).unwrap();

    for by_cancelling in [false, true] {
        let control = Control::new();
        let mut count = 0;
        let result = inputs.read_with(&control, |_, _| {
            count += 1;
            if !by_cancelling {
                return ControlFlow::Break(());
            }
            control.cancel();
            ControlFlow::Continue(())
        });
        assert!(matches!(result, Err(Error::Cancelled)), "{result:?}");
        assert_eq!(count, 1);
    }

    let mut count = 0;
    let outcome = inputs.read(|_, _| count += 1).unwrap();
    assert!(count == whole_count && count > 1 && !outcome.is_damaged());
}

#[test]
fn an_export_cancelled_at_any_point_stores_no_damage_and_can_be_finished() {
    let sql = "SELECT run, status, profile_count FROM sources ORDER BY 1, 2, 3";
    let expected = rows(&session(sample("recorded/logs")), sql);
    let inputs = open(sample("recorded/logs"));
    let options = ExportOptions::default();
    let mut cancelled_count = 0;
    for quarter in 0..4 {
        let lake = tempdir().unwrap();
        let control = Control::new();
        let limit_bytes = size_of_files(&inputs) * quarter / 4;
        let result = std::thread::scope(|scope| {
            if limit_bytes == 0 {
                control.cancel();
            }
            let export = scope.spawn(|| inputs.export_with(&lake, &options, &control));
            while !export.is_finished() && control.progress().done_bytes < limit_bytes {
                std::thread::yield_now();
            }
            control.cancel();
            export.join().unwrap()
        });
        match result {
            Err(Error::Cancelled) => cancelled_count += 1,
            // It may win the race.
            other => assert!(!other.unwrap().is_damaged()),
        }
        if let Ok(stored) = open(&lake).list() {
            assert_eq!(stored.outcome.diagnostics, []);
        }
        assert!(!inputs.export(&lake, &options).unwrap().is_damaged());
        assert_eq!(rows(&session(&lake), sql), expected);
    }
    assert!(cancelled_count > 0);
}

#[test]
fn a_missing_run_is_a_typed_error_that_lists_the_others() {
    let mut inputs = open(sample("recorded/logs"));
    let error = inputs.keep_runs(&["wide", "baselin"]).unwrap_err();
    assert!(error.to_string().contains("Did you mean `baseline`?"));
    let Error::UnknownRun { name, known, .. } = error else {
        panic!("{error:?}");
    };
    assert_eq!(name, "baselin");
    assert_eq!(known, ["baseline", "baseline_again", "wide"]);

    inputs.keep_runs(&["wide"]).unwrap();
    assert_eq!(inputs.runs(), ["wide"]);
}

#[test]
fn the_library_names_a_setting_where_the_command_names_its_flag() {
    let folder = tempdir().unwrap();
    let path = crate::support::files::write(&folder, "notes.txt", b"no profile");
    let Err(Error::NothingRead(outcome)) = open(&path).read(|_, _| {}) else {
        panic!("it was read");
    };
    assert_eq!(outcome.diagnostics[0].setting, Some(Setting::InputType));
    assert!(!outcome.diagnostics[0].message.contains("--"));
    crate::steplake!["list", path].exits(1).says("--input-type");
}

#[test]
fn every_input_type_is_found_by_its_name() {
    for known in InputType::ALL {
        assert_eq!(known.name().parse::<InputType>().unwrap(), *known);
    }
    // The order of the variants is public, through `as`.
    assert_eq!(InputType::XSpace as usize, 3);
    assert_eq!(InputType::SavedModel as usize, 10);
}
