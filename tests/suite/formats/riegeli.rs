//! `.xplane.riegeli`: an XSpace in pieces.

use std::io::Cursor;

use prost::Message;
use riegeli::{CompressionType, RecordWriter, WriterOptions};

use crate::steplake;
use crate::support::xspace::{Plane, space};
use crate::support::{files, rows, session};

/// Two pieces, each in a chunk of its own, that give the same ids to different names.
fn capture() -> Vec<u8> {
    let host = || Plane::new("/host:CPU").line(1, "main", 0);
    let pieces = [
        host()
            .event("train", 0, 100, "step_num=4")
            .event("a:Add", 10, 5, "shape=@(1)"),
        host()
            .event("b:Mul", 20, 7, "shape=@(2)")
            .event("a:Add", 30, 5, "shape=@(1)"),
    ];
    let mut file = Cursor::new(Vec::new());
    let options = WriterOptions::new().compression(CompressionType::Brotli);
    let mut writer = RecordWriter::new(&mut file, options).unwrap();
    for piece in pieces {
        writer
            .write_record(&space([piece]).encode_to_vec())
            .unwrap();
        writer.flush().unwrap();
    }
    writer.close().unwrap();
    file.into_inner()
}

#[test]
fn the_pieces_become_one_profile() {
    let folder = tempfile::tempdir().unwrap();
    files::write(&folder, "vm.xplane.riegeli", capture());
    files::write(&folder, "training_data.riegeli", capture());
    let session = session(&folder);
    let sql = "SELECT host, op_name, step, tensor_shapes FROM events WHERE kind = 'compute' ORDER BY start_ns";
    assert_eq!(
        rows(&session, sql),
        ["vm,a,4,(1)", "vm,b,4,(2)", "vm,a,4,(1)"]
    );
    assert_eq!(
        rows(&session, "SELECT format, status FROM sources"),
        ["riegeli,ok"]
    );
}

#[test]
fn a_damaged_or_missing_end_is_reported_and_the_rest_is_kept() {
    let mut flipped = capture();
    *flipped.last_mut().unwrap() ^= 1;
    let mut cut = capture();
    cut.pop();
    for bytes in [flipped, cut] {
        let folder = tempfile::tempdir().unwrap();
        let file = files::write(&folder, "vm.xplane.riegeli", bytes);
        let ran = steplake!["query", "--format", "csv", "SELECT name FROM ops", file];
        assert_eq!(ran.exits(3).says("records are lost").stdout, "name\na\n");
    }
}
