//! `steplake shell`, with its statements piped in. tests/terminal/run drives it on a terminal.

use std::fs::File;
use std::path::Path;

use crate::support::files::write;
use crate::support::{Ran, command, finish, sample};

fn shell_on(source: &Path, script: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let script = File::open(write(&folder, "script.sql", script)).unwrap();
    finish(command(&[&"shell", &"--format", &"csv", &source]).stdin(script))
}

fn shell(script: &str) -> Ran {
    shell_on(&sample("made/gpu_streams.pbtxt"), script)
}

#[test]
fn statements_span_lines_and_share_views_and_the_last_needs_no_semicolon() {
    let script = "CREATE VIEW kernels AS\nSELECT * FROM ops WHERE kind = 'compute'; SELECT ';' AS a;\n\
                  SELECT sum(self_ns) AS ns -- all; of it\nFROM kernels";
    assert_eq!(
        shell(script).exits(0).says("1 row in ").stdout,
        "a\n;\nns\n700000\n"
    );
}

#[test]
fn a_mistake_is_reported_and_the_rest_still_runs() {
    let ran =
        shell("SELECT nme FROM ops;\n.tabels\n.rows many\nSELECT 1 AS one;\n.quit\nSELECT 2;")
            .exits(1);
    let ran = ran
        .says("Did you mean `name`?")
        .says("Did you mean `.tables`?")
        .says("expected `.rows N`");
    assert_eq!(ran.stdout, "one\n1\n");
}

#[test]
fn analyses_run_with_their_parameters_and_say_what_is_missing() {
    let ran =
        shell(".analyze memory_peak\n.analyze top_ops top=1 'device=GPU:0'\n.analyze configs")
            .exits(0);
    let ran = ran.says("`configs` needs a ConfigProto");
    assert!(
        ran.stdout.contains("GPU_0_bfc,7000,91000")
            && ran.stdout.contains("net/conv,Conv2D,2,500000"),
        "{ran:#?}"
    );
    assert!(!ran.stdout.contains("net/side"));
    let printed = shell(".sql top_ops top=1").exits(0).stdout;
    assert_eq!(
        shell(&printed).exits(0).stdout,
        shell(".analyze top_ops top=1").exits(0).stdout
    );
}

#[test]
fn commands_describe_the_tables_and_the_analyses() {
    let ran = shell(".help\n.tables\n.schema ops\n.analyses\n.analyses top_ops").exits(0);
    for expected in [
        ".save FILE",
        "\nnode_memory ",
        "\nself_ns ",
        "\nmemory_peak,",
        "share_percent",
    ] {
        assert!(ran.stdout.contains(expected), "{expected}");
    }
}

#[test]
fn settings_change_how_results_are_written() {
    let folder = tempfile::tempdir().unwrap();
    let (path, names) = (
        folder.path().join("the names.ndjson"),
        "SELECT DISTINCT name FROM ops ORDER BY 1 DESC;",
    );
    let ran = shell(&format!(
        ".timer off\n.format table\n.rows 1\n.save '{}'\n{names}\n{names}",
        path.display()
    ))
    .exits(0);
    assert_eq!(std::fs::read_to_string(path).unwrap().lines().count(), 3);
    assert_eq!(ran.stdout, "name\n--------\nnet/side\n");
    assert_eq!(ran.says("The first 1 row").stderr.lines().count(), 1);
}

#[test]
fn damage_is_reported_once_and_sets_the_exit_code() {
    let (folder, whole) = (
        tempfile::tempdir().unwrap(),
        std::fs::read(sample("recorded/cnn/step_stats.pb")).unwrap(),
    );
    let cut = write(&folder, "step_stats.pb", &whole[..whole.len() / 2]);
    let ran = shell_on(
        &cut,
        "SELECT count(*) FROM ops;\nSELECT count(*) FROM allocations;",
    )
    .exits(3);
    assert_eq!(ran.stderr.matches("step_stats.pb").count(), 1, "{ran:#?}");
    shell_on(&folder.path().join("absent"), "SELECT 1;")
        .exits(1)
        .says("nothing could be read");
    shell_on(Path::new("-"), "").exits(2);
}
