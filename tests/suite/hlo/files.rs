//! Dump folders, XProf's copies, text dumps, and datasets from before HLO was read.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use super::{analyze, capture};
use crate::steplake;
use crate::support::files::write;
use crate::support::xspace::Plane;
use crate::support::{rows, sample, session};

const OPTIMISED: &str = "recorded/jax_dump/module_0000.jit_update.cpu_after_optimizations.hlo.pb";
const CAPTURE: &str = "recorded/jax_train/plugins/profile/capture/host.xplane.pb";

fn bytes_of(path: &str) -> Vec<u8> {
    fs::read(sample(path)).unwrap()
}

#[test]
fn a_dump_gives_its_programs_and_passes_over_the_rest() {
    let session = session(sample("recorded/jax_dump"));
    let sql =
        "SELECT hlo_module, program_id, total_bytes, parameter_shapes FROM hlo_modules ORDER BY 3";
    let shapes = "[f32[64,64], f32[3,64,64], f32[2048,64]]";
    assert_eq!(
        rows(&session, sql),
        [
            format!("jit_update,0,21102816,{shapes}"),
            format!("jit_update,0,NULL,{shapes}")
        ]
    );
    assert_eq!(session.outcome().files_passed_over, 1);
    assert!(session.outcome().diagnostics.is_empty());
    let summary = steplake!["summary", sample("recorded/jax_dump")]
        .exits(0)
        .stdout;
    assert!(summary.contains("jit_update needs 20.1 MiB"), "{summary}");
}

#[test]
fn a_module_that_comes_many_times_counts_once() {
    let folder = tempdir().unwrap();
    let module = bytes_of(OPTIMISED);
    write(
        &folder,
        "plugins/profile/a/host.xplane.pb",
        bytes_of(CAPTURE),
    );
    write(
        &folder,
        "plugins/profile/a/jit_update(0).hlo_proto.pb",
        &module,
    );
    write(&folder, "plugins/profile/a/NO_MODULE.hlo_proto.pb", b"");
    let alone = session(&folder);
    assert_eq!(rows(&alone, "SELECT count(*) FROM hlo_modules"), ["1"]);
    assert_eq!(alone.outcome().files_repeated, 1);
    assert!(!alone.outcome().is_damaged());

    write(
        &folder,
        "module_0000.jit_update.cpu_after_optimizations.hlo.pb",
        &module,
    );
    let host = Plane::new("/host:CPU")
        .line(1, "python", 0)
        .event("a", 0, 1, "");
    write(
        &folder,
        "plugins/profile/a/other.xplane.pb",
        capture(&[("jit_update(5)", &module)], [host]),
    );
    let repeated = session(&folder);
    assert_eq!(rows(&repeated, "SELECT count(*) FROM hlo_modules"), ["3"]);
    let holders = |session| {
        analyze(
            session,
            "program_memory",
            &[],
            "program_id has_run source_line held_bytes",
        )
    };
    assert_eq!(holders(&repeated), holders(&alone));
    assert_eq!(holders(&alone)[0], "0 true 46 16777216");
}

#[test]
fn transfers_count_once_and_only_as_optimised() {
    let folder = tempdir().unwrap();
    let plain = bytes_of("made/hlo_rare_ops.hlo.pb");
    // A field that is appended to a message is merged into it.
    let assignment = "buffer_assignment { buffer_allocations { size: 8 } }";
    let optimised = [
        &plain[..],
        &crate::support::files::encode("xla.HloProto", assignment),
    ]
    .concat();
    write(&folder, "before.hlo.pb", &plain);
    write(&folder, "after.hlo.pb", &optimised);
    write(
        &folder,
        "host.xplane.pb",
        capture(&[("rare_ops(3)", &optimised)], []),
    );
    assert_eq!(
        analyze(&session(&folder), "host_transfers", &[], "key size_bytes"),
        ["2 4096", "offload 512", "outfeed 14", "3 512", "infeed 43"]
    );
}

#[test]
fn a_copy_by_xprof_alone_takes_the_program_id_from_its_name() {
    let folder = tempdir().unwrap();
    write(
        &folder,
        "jit_update(18446744073709551614).hlo_proto.pb",
        bytes_of(OPTIMISED),
    );
    assert_eq!(
        rows(&session(&folder), "SELECT program_id FROM hlo_modules"),
        ["-2"]
    );
}

#[test]
fn a_text_dump_says_which_flag_writes_protos_unless_there_is_something_to_read() {
    let folder = tempdir().unwrap();
    let text = "HloModule jit_f, is_scheduled=true\n\nENTRY %main () -> f32[] {\n  ROOT %c = f32[] constant(1)\n}\n";
    let file = write(
        &folder,
        "module_0001.jit_f.cpu_after_optimizations.txt",
        text,
    );
    for source in [&file, folder.path()] {
        steplake!["summary", source]
            .exits(1)
            .says("--xla_dump_hlo_as_proto");
    }
    write(&folder, "host.xplane.pb", bytes_of(CAPTURE));
    assert!(
        !steplake!["summary", folder.path()]
            .exits(0)
            .stderr
            .contains("as_proto")
    );
}

#[test]
fn a_released_dataset_answers_and_says_that_a_new_export_adds_the_lines() {
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/format_1");
    let advice = "add the source lines";
    let ran = steplake!["analyze", "top_ops", released]
        .exits(0)
        .says(advice);
    assert!(ran.stdout.contains("fusion"), "{ran:?}");
    for analysis in ["source_lines", "program_memory"] {
        steplake!["analyze", analysis, released]
            .exits(0)
            .says(advice);
    }
    let ran = steplake![
        "diff",
        "--base-run=jax",
        "--format=csv",
        released,
        sample("recorded/jax")
    ]
    .exits(0);
    assert!(
        !ran.stdout.contains("added") && !ran.stdout.contains("removed"),
        "{ran:?}"
    );
}
