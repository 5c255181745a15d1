//! The JSON of a Chrome trace, written an entry at a time.
//!
//! ```text
//! {"displayTimeUnit":"ns","traceEvents":[
//! {"ph":"M","pid":1,"name":"process_name","args":{"name":"train · vm · GPU:0"}},
//! {"ph":"X","pid":1,"tid":2,"ts":0.250,"dur":12.000,"name":"conv","cat":"compute","args":{}},
//! {"ph":"C","pid":1,"ts":0.250,"name":"GPU_0_bfc traced","args":{"bytes":4096}}
//! ],"otherData":{"unix_origin_ns":{"train":"1700000000000000000"}}}
//! ```
//!
//! `ph` is the kind of entry: `M` names or ranks a process or a thread, `X` is a slice, and `C` is
//! a counter's value. Times are in microseconds. For how a viewer reads these, see Perfetto,
//! src/trace_processor/importers/json/json_trace_parser.cc.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, Write};

use serde_json::{Value, json};

use crate::error::{Error, Result};

/// Most descriptions are shorter, so their buffer need not grow.
const DESCRIPTION_CAPACITY_BYTES: usize = 160;

/// A process of the trace. It displays as the JSON field that names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ProcessId(pub usize);

impl Display for ProcessId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ProcessId(pid) = self;
        write!(out, r#""pid":{pid}"#)
    }
}

/// A thread of the trace. It displays as the JSON fields that name it.
#[derive(Debug, Clone, Copy)]
pub(super) struct ThreadId {
    pub process: ProcessId,
    pub tid: usize,
}

impl Display for ThreadId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, r#"{},"tid":{}"#, self.process, self.tid)
    }
}

/// A counter's name, escaped once for all its values.
pub(super) struct CounterName {
    json: String,
}

impl CounterName {
    pub(super) fn new(name: &str) -> CounterName {
        CounterName {
            json: Value::from(name).to_string(),
        }
    }
}

/// One end of an arrow between two slices. Perfetto joins a slice with `flow_out` to those with
/// `flow_in` and the same `bind_id` (`MaybeAddFlow` in json_trace_parser.cc).
pub(super) struct FlowEnd {
    pub id: i64,
    pub is_start: bool,
}

/// Everything about a slice but its place and its time.
pub(super) struct SliceDescription<'a> {
    pub name: &'a str,
    pub category: &'a str,
    /// The keys and values that a viewer lists for a selected slice. `None` is left out. Keys are
    /// written without escaping.
    pub texts: &'a [(&'static str, Option<&'a str>)],
    /// The same for numbers.
    pub ints: &'a [(&'static str, Option<i64>)],
    pub flow: Option<FlowEnd>,
}

impl SliceDescription<'_> {
    /// The JSON fields that [`TraceWriter::slice`] takes.
    pub(super) fn to_json(&self) -> Result<Vec<u8>> {
        let mut json = Vec::with_capacity(DESCRIPTION_CAPACITY_BYTES);
        self.write_json(&mut json).map_err(Error::encoding)?;
        Ok(json)
    }

    fn write_json(&self, json: &mut Vec<u8>) -> io::Result<()> {
        json.extend_from_slice(br#""name":"#);
        serde_json::to_writer(&mut *json, self.name)?;
        json.extend_from_slice(br#","cat":"#);
        serde_json::to_writer(&mut *json, self.category)?;
        if let Some(FlowEnd { id, is_start }) = self.flow {
            let direction = if is_start { "out" } else { "in" };
            write!(json, r#","bind_id":"{id:#x}","flow_{direction}":true"#)?;
        }

        json.extend_from_slice(br#","args":{"#);
        for (key, text) in self.texts {
            if let Some(text) = text {
                write!(json, r#""{key}":"#)?;
                serde_json::to_writer(&mut *json, text)?;
                json.push(b',');
            }
        }
        for (key, int) in self.ints {
            if let Some(int) = int {
                write!(json, r#""{key}":{int},"#)?;
            }
        }
        // JSON allows no comma after the last field.
        if json.ends_with(b",") {
            json.pop();
        }
        json.push(b'}');
        Ok(())
    }
}

/// Displays nanoseconds as exact decimal microseconds.
struct AsMicroseconds {
    time_ns: i64,
}

impl Display for AsMicroseconds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.time_ns < 0 { "-" } else { "" };
        let size_ns = self.time_ns.unsigned_abs();
        write!(out, "{sign}{}.{:03}", size_ns / 1000, size_ns % 1000)
    }
}

/// A trace that has been started. It is valid JSON only after [`TraceWriter::finish`].
pub(super) struct TraceWriter<'a> {
    out: &'a mut (dyn Write + Send),
    /// What an error calls `out`.
    output_name: &'a str,
    has_entries: bool,
    /// Slices and counter values.
    event_count: u64,
}

impl<'a> TraceWriter<'a> {
    pub(super) fn start(
        out: &'a mut (dyn Write + Send),
        output_name: &'a str,
    ) -> Result<TraceWriter<'a>> {
        out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)
            .map_err(Error::io("write", output_name))?;
        Ok(TraceWriter {
            out,
            output_name,
            has_entries: false,
            event_count: 0,
        })
    }

    pub(super) fn name_process(&mut self, process: ProcessId, name: &str) -> Result<()> {
        self.metadata(process, "process_name", json!({ "name": name }))
    }

    pub(super) fn rank_process(&mut self, process: ProcessId, rank: usize) -> Result<()> {
        self.metadata(process, "process_sort_index", json!({ "sort_index": rank }))
    }

    pub(super) fn name_thread(&mut self, thread: ThreadId, name: &str) -> Result<()> {
        self.metadata(thread, "thread_name", json!({ "name": name }))
    }

    pub(super) fn rank_thread(&mut self, thread: ThreadId, rank: usize) -> Result<()> {
        self.metadata(thread, "thread_sort_index", json!({ "sort_index": rank }))
    }

    /// `description_json` comes from [`SliceDescription::to_json`].
    pub(super) fn slice(
        &mut self,
        thread: ThreadId,
        start_ns: i64,
        duration_ns: i64,
        description_json: &[u8],
    ) -> Result<()> {
        let start = AsMicroseconds { time_ns: start_ns };
        let duration = AsMicroseconds {
            time_ns: duration_ns,
        };
        self.event_count += 1;
        self.entry(|out| {
            write!(out, r#""ph":"X",{thread},"ts":{start},"dur":{duration},"#)?;
            out.write_all(description_json)
        })
    }

    pub(super) fn counter(
        &mut self,
        process: ProcessId,
        name: &CounterName,
        time_ns: i64,
        bytes: i64,
    ) -> Result<()> {
        let time = AsMicroseconds { time_ns };
        let name = &name.json;
        self.event_count += 1;
        self.entry(|out| {
            write!(
                out,
                r#""ph":"C",{process},"ts":{time},"name":{name},"args":{{"bytes":{bytes}}}"#
            )
        })
    }

    /// Ends the trace with the Unix time at which each run starts. Returns the number of slices
    /// and counter values.
    pub(super) fn finish(self, unix_origins_ns: &BTreeMap<&str, i64>) -> Result<u64> {
        // They are written as text, because a reader that takes numbers as doubles rounds them.
        let origins_as_text: BTreeMap<&str, String> = unix_origins_ns
            .iter()
            .map(|(run, origin_ns)| (*run, origin_ns.to_string()))
            .collect();
        let other_data = json!({ "unix_origin_ns": origins_as_text });
        writeln!(self.out, "\n],\"otherData\":{other_data}}}")
            .map_err(Error::io("write", self.output_name))?;
        Ok(self.event_count)
    }

    /// `subject` is a [`ProcessId`] or a [`ThreadId`].
    fn metadata(&mut self, subject: impl Display, name: &str, args: Value) -> Result<()> {
        self.entry(|out| write!(out, r#""ph":"M",{subject},"name":"{name}","args":{args}"#))
    }

    /// Adds one object to `traceEvents`, on a line of its own.
    fn entry(&mut self, write_fields: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let opening: &[u8] = if self.has_entries { b",\n{" } else { b"\n{" };
        self.has_entries = true;
        self.out
            .write_all(opening)
            .and_then(|()| write_fields(self.out))
            .and_then(|()| self.out.write_all(b"}"))
            .map_err(Error::io("write", self.output_name))
    }
}
