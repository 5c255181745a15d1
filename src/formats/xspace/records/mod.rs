//! `.xplane.riegeli`: an XSpace in pieces, which continuous profiling writes.
//!
//! The file is in Riegeli's record format, and each record is an XSpace. XProf merges them into one
//! (XProf, `GetXSpace` in xprof/convert/repository.cc).

mod merge;

use std::io::Cursor;
use std::sync::mpsc;

use prost::Message;
use riegeli::{ReaderOptions, RecordReader};

use self::merge::MergedSpace;
use crate::control::Control;
use crate::diagnostic::{Code, Problem, Problems};
use crate::error::Result;
use crate::proto::profiler::XSpace;

pub(super) const FILE_SUFFIX: &str = ".xplane.riegeli";

/// The header of the first block, with which every file starts (Riegeli,
/// doc/riegeli_records_file_format.md).
pub(super) const SIGNATURE: &[u8] = b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f\0\0\0\0\0\0\0\0";

/// The most that protobuf allows for one message, which is what the records become.
const MAX_TOTAL_BYTES: usize = i32::MAX as usize;

/// The records of `file` as one XSpace in wire format. What is lost goes into `problems`.
pub(super) fn to_one_message(
    file: &[u8],
    problems: &mut Problems,
    control: &Control,
) -> Result<Vec<u8>> {
    let mut records = read_records(file, problems, control)?;
    if records.len() == 1 {
        return Ok(records.remove(0));
    }
    let mut merged = MergedSpace::default();
    for (index, record) in records.into_iter().enumerate() {
        control.check()?;
        match XSpace::decode(record.as_slice()) {
            Ok(space) => merged.add(space),
            Err(error) => {
                let message = format!("record {index} is left out: {error}. Capture again");
                problems.push(Problem::new(Code::Malformed, message));
            }
        }
    }
    Ok(merged.finish().encode_to_vec())
}

fn read_records(file: &[u8], problems: &mut Problems, control: &Control) -> Result<Vec<Vec<u8>>> {
    let (report, skipped) = mpsc::channel();
    let options = ReaderOptions::new().recovery(move |region| {
        let problem = damage(region.message()).at(region.begin());
        report.send(problem).is_ok()
    });
    let mut records = Vec::new();
    let mut reader = match RecordReader::new(Cursor::new(file), options) {
        Ok(reader) => reader,
        Err(error) => {
            problems.push(damage(&error.to_string()));
            return Ok(records);
        }
    };
    let mut total_bytes = 0;
    let mut chunk_offsets = Vec::new();
    loop {
        control.check()?;
        match reader.read_record() {
            Ok(Some(record)) if total_bytes + record.len() > MAX_TOTAL_BYTES => {
                let message = "only the first 2 GiB of its records are read. Capture fewer steps";
                problems.push(Problem::new(Code::TruncatedMessage, message));
                break;
            }
            Ok(Some(record)) => {
                total_bytes += record.len();
                records.push(record);
                chunk_offsets.push(reader.last_pos().chunk_begin);
            }
            Ok(None) => break,
            Err(error) => {
                problems.push(damage(&error.to_string()));
                break;
            }
        }
    }
    for problem in skipped.try_iter() {
        problems.push(problem);
    }
    if let Some(index_offset) = records.last().and_then(|last| index_offset(last)) {
        records.truncate(chunk_offsets.partition_point(|offset| *offset < index_offset));
    }
    Ok(records)
}

/// The last record of a file that ArrayRecord wrote, which is how Python writes this format
/// (google/array_record, `RiegeliPostscript` in cpp/layout.proto).
#[derive(Message)]
struct Postscript {
    #[prost(uint64, tag = "1")]
    footer_offset: u64,
    #[prost(uint64, tag = "2")]
    magic: u64,
}

/// Where ArrayRecord's index begins, if the file has one. Its records are not the profile's.
fn index_offset(last_record: &[u8]) -> Option<u64> {
    const MAGIC: u64 = 0x7193_0e70_4fda_e05e;
    let postscript = Postscript::decode(last_record).ok()?;
    (postscript.magic == MAGIC).then_some(postscript.footer_offset)
}

fn damage(cause: &str) -> Problem {
    let message = format!("some records are lost: {cause}. Get a fresh copy");
    Problem::new(Code::Malformed, message)
}
