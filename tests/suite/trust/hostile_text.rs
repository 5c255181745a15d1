//! Text from a profile stays text.

use prost::Message;
use tempfile::tempdir;

use super::{Read, snapshot};
use crate::steplake;
use crate::support::files::write;
use crate::support::xspace::{Plane, space};

const HOSTILE: &str = "../../x\u{1b}[2J\u{9b}H\r\n\",|<b>'); DROP TABLE ops; --";

fn profile() -> Vec<u8> {
    let mut space = space([Plane::new("/host:CPU")
        .line(1, HOSTILE, 0)
        .event(HOSTILE, 1, 2, "hlo_op=a")]);
    (space.hostnames, space.warnings) = (vec!["../../host".into()], vec![HOSTILE.into()]);
    space.encode_to_vec()
}

#[test]
fn it_cannot_move_the_cursor_or_leave_its_cell() {
    let folder = tempdir().unwrap();
    let file = write(&folder, "profile", profile());
    let query = |format: &str| {
        steplake![
            "query",
            "--format",
            format,
            "SELECT name, 1 AS n FROM events",
            file
        ]
        .exits(0)
    };
    let mut shown = ["table", "markdown", "json"]
        .map(query)
        .into_iter()
        .chain([steplake!["summary", file]]);
    let is_harmless = |text: &str| !text.contains(|c: char| c.is_control() && c != '\n');
    assert!(shown.all(|ran| is_harmless(&ran.stdout) && is_harmless(&ran.stderr)));
    assert_eq!(query("table").says("\\u{1b}[2J").stdout.lines().count(), 3);

    assert_eq!(
        query("csv").stdout,
        format!("name,n\n\"{}\",1\n", HOSTILE.replace('"', "\"\""))
    );
    let markdown = query("markdown").stdout;
    assert!(
        markdown
            .lines()
            .all(|line| line.replace("\\|", "").matches('|').count() == 3)
            && !markdown.contains("<b>")
    );
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&query("json").stdout).unwrap()[0]["name"],
        HOSTILE
    );
}

#[test]
fn it_reaches_neither_a_file_name_nor_generated_sql() {
    let folder = tempdir().unwrap();
    let (file, lake) = (
        write(&folder, "profile", profile()),
        folder.path().join("a/b/c/lake"),
    );
    steplake![
        "export",
        "--parquet",
        lake,
        "--run",
        HOSTILE,
        "--label",
        format!("{HOSTILE}={HOSTILE}"),
        file
    ]
    .exits(0);
    for path in snapshot(&folder.path().join("a")).keys() {
        let name = path.strip_prefix("b/c/lake").unwrap().to_str().unwrap();
        assert!(
            name.chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-./\\".contains(c))
                && !name.contains("host.")
        );
    }
    assert_eq!(Read::path(&lake).column("events", "name"), [HOSTILE]);
    for engine in ["duckdb", "spark"] {
        let ddl = steplake!["schema", "--ddl", engine, lake].exits(0).stdout;
        assert!(ddl.contains("events") && !ddl.contains("DROP TABLE ops;"));
    }
}
