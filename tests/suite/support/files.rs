//! Input files made for a test, with prost and prost-reflect rather than with steplake's own code.

use std::path::{Path, PathBuf};

use prost::Message;
use prost_reflect::DynamicMessage;

use super::proto::{Event, TaggedRunMetadata, event::What};

/// The wire form of a message written in text format. `name` has no leading `tensorflow.`.
#[track_caller]
pub fn encode(name: &str, text: &str) -> Vec<u8> {
    DynamicMessage::parse_text_format(super::descriptor(name), text)
        .unwrap()
        .encode_to_vec()
}

/// One TFRecord.
pub fn record(payload: &[u8]) -> Vec<u8> {
    let checksum = |bytes: &[u8]| {
        crc32c::crc32c(bytes)
            .rotate_right(15)
            .wrapping_add(0xa282_ead8)
            .to_le_bytes()
    };
    let length = (payload.len() as u64).to_le_bytes();
    [&length[..], &checksum(&length), payload, &checksum(payload)].concat()
}

pub fn event_record(step: i64, what: What) -> Vec<u8> {
    record(
        &Event {
            wall_time: 1.7e9 + step as f64,
            step,
            what: Some(what),
            ..Event::default()
        }
        .encode_to_vec(),
    )
}

/// An event file with a version record, and then each RunMetadata as a step from 0 on.
pub fn event_log(run_metadata: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut log = event_record(0, What::FileVersion("brain.Event:2".into()));
    for (run_metadata, step) in run_metadata.into_iter().zip(0..) {
        log.extend(event_record(
            step,
            What::TaggedRunMetadata(TaggedRunMetadata {
                tag: format!("step{step}"),
                run_metadata,
            }),
        ));
    }
    log
}

/// Writes a file under `folder`, with any folders that it needs.
pub fn write(folder: impl AsRef<Path>, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.as_ref().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    path
}
