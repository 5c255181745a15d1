//! The JSON of a Chrome trace, written an event at a time.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, Write};

use crate::{Error, Result};

/// A `pid` and a `tid`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Thread {
    pub process: usize,
    pub id: usize,
}

impl Display for Thread {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, r#""pid":{},"tid":{}"#, self.process, self.id)
    }
}

/// What a viewer shows for a selected slice. Unknown values are left out.
pub(super) struct Details<'a> {
    pub texts: &'a [(&'a str, Option<&'a str>)],
    pub ints: &'a [(&'a str, Option<i64>)],
    pub arrow: Option<Arrow>,
}

/// One end of the arrow from a launch call to the work that it queued.
pub(super) struct Arrow {
    pub id: i64,
    pub starts_here: bool,
}

/// A slice's name, category and details as JSON, ready for a place and a time.
pub(super) fn describe(name: &str, category: &str, details: &Details<'_>) -> Vec<u8> {
    let mut json = Vec::with_capacity(160);
    let mut write = || -> io::Result<()> {
        json.write_all(b"\"name\":")?;
        serde_json::to_writer(&mut json, name)?;
        json.write_all(b",\"cat\":")?;
        serde_json::to_writer(&mut json, category)?;
        if let Some(Arrow { id, starts_here }) = details.arrow {
            write!(
                json,
                r#","bind_id":"{id:#x}","flow_{}":true"#,
                if starts_here { "out" } else { "in" }
            )?;
        }
        json.write_all(b",\"args\":{")?;
        for (key, text) in details
            .texts
            .iter()
            .filter_map(|(key, text)| Some((key, (*text)?)))
        {
            write!(json, "\"{key}\":")?;
            serde_json::to_writer(&mut json, text)?;
            json.push(b',');
        }
        details
            .ints
            .iter()
            .try_for_each(|(key, int)| int.map_or(Ok(()), |int| write!(json, "\"{key}\":{int},")))
    };
    // Writing to memory cannot fail.
    let _ = write();
    json.pop_if(|last| *last == b',');
    json.push(b'}');
    json
}

/// Nanoseconds as exact decimal microseconds.
struct Micros(i64);

impl Display for Micros {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, time_ns) = (if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs());
        write!(out, "{sign}{}.{:03}", time_ns / 1000, time_ns % 1000)
    }
}

pub(super) struct Trace<'a> {
    out: &'a mut (dyn Write + Send),
    out_name: &'a str,
    is_empty: bool,
    events: u64,
}

impl<'a> Trace<'a> {
    pub(super) fn start(out: &'a mut (dyn Write + Send), out_name: &'a str) -> Result<Trace<'a>> {
        out.write_all(b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[")
            .map_err(Error::io("write", out_name))?;
        Ok(Trace {
            out,
            out_name,
            is_empty: true,
            events: 0,
        })
    }

    fn entry(&mut self, write_fields: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let opening: &[u8] = if std::mem::take(&mut self.is_empty) {
            b"\n{"
        } else {
            b",\n{"
        };
        let written = self
            .out
            .write_all(opening)
            .and_then(|()| write_fields(self.out));
        written
            .and_then(|()| self.out.write_all(b"}"))
            .map_err(Error::io("write", self.out_name))
    }

    /// `owner` is a `pid`, or a `pid` and a `tid`, and `value` is JSON.
    fn annotate(
        &mut self,
        owner: impl Display,
        property: &str,
        key: &str,
        value: impl Display,
    ) -> Result<()> {
        self.entry(|out| {
            write!(
                out,
                r#""ph":"M",{owner},"name":"{property}","args":{{"{key}":{value}}}"#
            )
        })
    }

    pub(super) fn name_process(&mut self, process: usize, name: &str) -> Result<()> {
        self.annotate(
            format_args!(r#""pid":{process}"#),
            "process_name",
            "name",
            serde_json::Value::from(name),
        )
    }

    pub(super) fn rank_process(&mut self, process: usize, rank: usize) -> Result<()> {
        self.annotate(
            format_args!(r#""pid":{process}"#),
            "process_sort_index",
            "sort_index",
            rank,
        )
    }

    pub(super) fn name_thread(&mut self, thread: Thread, name: &str) -> Result<()> {
        self.annotate(thread, "thread_name", "name", serde_json::Value::from(name))
    }

    pub(super) fn rank_thread(&mut self, thread: Thread, rank: usize) -> Result<()> {
        self.annotate(thread, "thread_sort_index", "sort_index", rank)
    }

    /// `description` comes from [`describe`].
    pub(super) fn slice(
        &mut self,
        thread: Thread,
        start_ns: i64,
        duration_ns: i64,
        description: &[u8],
    ) -> Result<()> {
        let (start, duration) = (Micros(start_ns), Micros(duration_ns));
        self.events += 1;
        self.entry(|out| {
            write!(out, r#""ph":"X",{thread},"ts":{start},"dur":{duration},"#)?;
            out.write_all(description)
        })
    }

    /// `name` is JSON already, since it is the same for many values.
    pub(super) fn counter(
        &mut self,
        process: usize,
        name: &str,
        time_ns: i64,
        bytes: i64,
    ) -> Result<()> {
        let time = Micros(time_ns);
        self.events += 1;
        self.entry(|out| {
            write!(
                out,
                r#""ph":"C","pid":{process},"ts":{time},"name":{name},"args":{{"bytes":{bytes}}}"#
            )
        })
    }

    /// Returns the number of slices and counter values.
    pub(super) fn finish(self, unix_origins_ns: &BTreeMap<&str, String>) -> Result<u64> {
        let other = serde_json::json!({ "unix_origin_ns": unix_origins_ns });
        writeln!(self.out, "\n],\"otherData\":{other}}}")
            .map_err(Error::io("write", self.out_name))?;
        Ok(self.events)
    }
}
