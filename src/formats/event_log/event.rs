//! The Event around a profile: just enough of it to find the payload without copying.

use foldhash::HashSet;

use crate::formats::InputType;
use crate::wire::{Wire, read_fields};

/// The summary plugins whose tensor is a serialised RunMetadata.
const RUN_METADATA_PLUGINS: [&[u8]; 2] = [b"graph_run_metadata", b"graph_run_metadata_graph"];

/// A message that an event carries.
pub(super) struct Carried<'a> {
    pub input_type: InputType,
    pub tag: Option<&'a [u8]>,
    pub bytes: &'a [u8],
}

#[derive(Default)]
pub(super) struct Event<'a> {
    pub wall_time_seconds: Option<f64>,
    pub step: i64,
    pub carried: Vec<Carried<'a>>,
    /// False if it has none of an Event's content, and so may be some other message.
    pub has_content: bool,
}

#[derive(Default)]
pub(super) struct EventReader {
    /// The TF1 writer names the plugin on a tag's first value only.
    run_metadata_tags: HashSet<Vec<u8>>,
}

impl EventReader {
    pub(super) fn read<'a>(&mut self, record: &'a [u8]) -> Wire<Event<'a>> {
        let mut event = Event::default();
        let mut content = None;
        read_fields!(field in record;
            fixed64(1) => event.wall_time_seconds = Some(f64::from_bits(field.fixed64()?)),
            varint(2) => event.step = field.int64()?,
            bytes(3) => content = Some((3, field.bytes()?)),
            bytes(4) => content = Some((4, field.bytes()?)),
            bytes(5) => content = Some((5, field.bytes()?)),
            bytes(6) => content = Some((6, field.bytes()?)),
            bytes(7) => content = Some((7, field.bytes()?)),
            bytes(8) => content = Some((8, field.bytes()?)),
            bytes(9) => content = Some((9, field.bytes()?)),
        );
        event.has_content = match content {
            // Field 3 of a bare RunMetadata is a graph.
            Some((3, version)) => version.starts_with(b"brain.Event"),
            Some(_) => true,
            None => false,
        };
        match content {
            Some((4, bytes)) => event.carried.push(Carried {
                input_type: InputType::GraphDef,
                tag: None,
                bytes,
            }),
            Some((9, bytes)) => event.carried.push(Carried {
                input_type: InputType::MetaGraphDef,
                tag: None,
                bytes,
            }),
            Some((8, tagged)) => {
                let mut carried = Carried {
                    input_type: InputType::RunMetadata,
                    tag: None,
                    bytes: &tagged[..0],
                };
                read_fields!(field in tagged;
                    bytes(1) => carried.tag = Some(field.bytes()?),
                    bytes(2) => carried.bytes = field.bytes()?,
                );
                event.carried.push(carried);
            }
            Some((5, summary)) => {
                read_fields!(field in summary; bytes(1) => event.carried.extend(self.read_value(field.bytes()?)?));
            }
            _ => {}
        }
        Ok(event)
    }

    fn read_value<'a>(&mut self, value: &'a [u8]) -> Wire<Option<Carried<'a>>> {
        let (mut tag, mut tensor, mut plugin) = (&value[..0], None, None);
        read_fields!(field in value;
            bytes(1) => tag = field.bytes()?,
            bytes(8) => tensor = Some(field.bytes()?),
            bytes(9) => read_fields!(metadata in field.bytes()?;
                bytes(1) => read_fields!(data in metadata.bytes()?; bytes(1) => plugin = Some(data.bytes()?)),
            ),
        );
        match plugin {
            Some(plugin) if RUN_METADATA_PLUGINS.contains(&plugin) => {
                drop(self.run_metadata_tags.insert(tag.to_vec()))
            }
            Some(_) => drop(self.run_metadata_tags.remove(tag)),
            None => {}
        }
        let Some(tensor) = tensor.filter(|_| self.run_metadata_tags.contains(tag)) else {
            return Ok(None);
        };
        let mut first_string = None;
        read_fields!(field in tensor; bytes(8) => first_string = first_string.or(Some(field.bytes()?)));
        Ok(first_string.map(|bytes| Carried {
            input_type: InputType::RunMetadata,
            tag: Some(tag),
            bytes,
        }))
    }
}
