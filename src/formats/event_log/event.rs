//! The Event around a profile: just enough of it to find the profile without copying.
//!
//! An Event has a time, a step and one kind of content (TensorFlow,
//! tensorflow/core/util/event.proto). The fields that are read here are:
//!
//! ```text
//! 1 wall_time: double, in seconds
//! 2 step: int64
//! 3 file_version: string, in a file's first record
//! 4 graph_def: a serialised GraphDef
//! 5 summary
//!     1 value, repeated
//!         1 tag: string
//!         8 tensor
//!             8 string_val, repeated: the first may be a serialised RunMetadata
//!         9 metadata
//!             1 plugin_data
//!                 1 plugin_name: string
//! 8 tagged_run_metadata
//!     1 tag: string
//!     2 run_metadata: a serialised RunMetadata
//! 9 meta_graph_def: a serialised MetaGraphDef
//! ```
//!
//! TensorFlow 1 logs a RunMetadata in field 8, and TensorFlow 2 in a summary.

use foldhash::HashSet;

use crate::formats::InputType;
use crate::wire::{Wire, read_fields};

/// How every `file_version` begins.
pub(super) const VERSION_PREFIX: &[u8] = b"brain.Event";

/// The summary plugins whose tensor is a serialised RunMetadata (TensorBoard,
/// tensorboard/plugins/graph/graphs_plugin.py).
const RUN_METADATA_PLUGINS: [&[u8]; 2] = [b"graph_run_metadata", b"graph_run_metadata_graph"];

/// A serialised message inside an event.
pub(super) struct EmbeddedMessage<'a> {
    pub input_type: InputType,
    pub tag: Option<&'a [u8]>,
    pub bytes: &'a [u8],
}

#[derive(Default)]
pub(super) struct Event<'a> {
    pub wall_time_seconds: Option<f64>,
    pub step: i64,
    pub messages: Vec<EmbeddedMessage<'a>>,
    has_content: bool,
}

impl Event<'_> {
    /// Whether the record has neither a time nor any content of an Event. Protobuf passes over
    /// unknown fields, so it may then be some other message.
    pub(super) fn is_blank(&self) -> bool {
        !self.has_content && self.wall_time_seconds.is_none()
    }
}

/// The content of an Event, still in wire format.
enum EventContent<'a> {
    FileVersion(&'a [u8]),
    Graph(&'a [u8]),
    Summary(&'a [u8]),
    TaggedRunMetadata(&'a [u8]),
    MetaGraph(&'a [u8]),
    /// A log message or a session's status.
    Other,
}

/// Reads the events of one file, in order.
#[derive(Default)]
pub(super) struct EventReader {
    /// The tags whose values are RunMetadata. A writer may name the plugin on a tag's first value
    /// only (TensorFlow, tensorflow/python/summary/writer/writer.py).
    run_metadata_tags: HashSet<Vec<u8>>,
}

impl EventReader {
    pub(super) fn read<'a>(&mut self, record: &'a [u8]) -> Wire<Event<'a>> {
        let mut event = Event::default();
        // The kinds of content are a `oneof`, so the last one counts.
        let mut content = None;
        read_fields!(field in record;
            fixed64(1) => event.wall_time_seconds = Some(f64::from_bits(field.fixed64()?)),
            varint(2) => event.step = field.int64()?,
            bytes(3) => content = Some(EventContent::FileVersion(field.bytes()?)),
            bytes(4) => content = Some(EventContent::Graph(field.bytes()?)),
            bytes(5) => content = Some(EventContent::Summary(field.bytes()?)),
            bytes(6) => {
                field.bytes()?;
                content = Some(EventContent::Other);
            },
            bytes(7) => {
                field.bytes()?;
                content = Some(EventContent::Other);
            },
            bytes(8) => content = Some(EventContent::TaggedRunMetadata(field.bytes()?)),
            bytes(9) => content = Some(EventContent::MetaGraph(field.bytes()?)),
        );
        let Some(content) = content else {
            return Ok(event);
        };

        event.has_content = true;
        let messages = &mut event.messages;
        match content {
            // In a record that is a bare RunMetadata, this field number holds a graph.
            EventContent::FileVersion(version) => {
                event.has_content = version.starts_with(VERSION_PREFIX);
            }
            EventContent::Graph(bytes) => messages.push(untagged(InputType::GraphDef, bytes)),
            EventContent::MetaGraph(bytes) => {
                messages.push(untagged(InputType::MetaGraphDef, bytes));
            }
            EventContent::TaggedRunMetadata(tagged) => messages.push(read_tagged(tagged)?),
            EventContent::Summary(summary) => read_fields!(field in summary;
                bytes(1) => if let Some(message) = self.read_summary_value(field.bytes()?)? {
                    messages.push(message);
                },
            ),
            EventContent::Other => {}
        }
        Ok(event)
    }

    /// The RunMetadata in a value of a summary. Most values are something else, such as a loss.
    fn read_summary_value<'a>(&mut self, value: &'a [u8]) -> Wire<Option<EmbeddedMessage<'a>>> {
        let mut tag: &[u8] = &[];
        let mut tensor = None;
        let mut plugin = None;
        read_fields!(field in value;
            bytes(1) => tag = field.bytes()?,
            bytes(8) => tensor = Some(field.bytes()?),
            bytes(9) => read_fields!(metadata in field.bytes()?;
                bytes(1) => read_fields!(plugin_data in metadata.bytes()?;
                    bytes(1) => plugin = Some(plugin_data.bytes()?),
                ),
            ),
        );
        if let Some(plugin) = plugin {
            if RUN_METADATA_PLUGINS.contains(&plugin) {
                self.run_metadata_tags.insert(tag.to_vec());
            } else {
                self.run_metadata_tags.remove(tag);
            }
        }
        if let Some(tensor) = tensor
            && self.run_metadata_tags.contains(tag)
            && let Some(bytes) = first_string(tensor)?
        {
            return Ok(Some(EmbeddedMessage {
                input_type: InputType::RunMetadata,
                tag: Some(tag),
                bytes,
            }));
        }
        Ok(None)
    }
}

fn untagged(input_type: InputType, bytes: &[u8]) -> EmbeddedMessage<'_> {
    EmbeddedMessage {
        input_type,
        tag: None,
        bytes,
    }
}

/// The message in a TaggedRunMetadata. One that has no bytes holds an empty RunMetadata.
fn read_tagged(tagged: &[u8]) -> Wire<EmbeddedMessage<'_>> {
    let mut message = untagged(InputType::RunMetadata, &[]);
    read_fields!(field in tagged;
        bytes(1) => message.tag = Some(field.bytes()?),
        bytes(2) => message.bytes = field.bytes()?,
    );
    Ok(message)
}

/// The first `string_val` of a tensor.
fn first_string(tensor: &[u8]) -> Wire<Option<&[u8]>> {
    let mut first = None;
    read_fields!(field in tensor;
        bytes(8) => {
            let string = field.bytes()?;
            first.get_or_insert(string);
        },
    );
    Ok(first)
}
