//! One element of `traceEvents`, as the Trace Event Format gives it
//! (<https://docs.google.com/document/d/1CvAClvFfyA5R-PhYUmn5OOQtYMH4h6I0nSsKchNAySU>).

use memchr::memmem;

use super::json::{Fault, Scanner, Value};

/// What an event is, by its `ph`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::formats::chrome) enum Phase {
    Whole,
    Begin,
    End,
    Instant,
    AsyncBegin,
    AsyncEnd,
    AsyncInstant,
    /// The name of a process or a thread, or their order.
    Metadata,
    /// A flow, a counter, or anything else that is no row of `events`.
    Other,
}

impl Phase {
    /// Whether such an event is a row of `events`, or an end of one.
    pub(in crate::formats::chrome) fn is_timed(self) -> bool {
        !matches!(self, Phase::Metadata | Phase::Other)
    }

    pub(in crate::formats::chrome) fn is_async(self) -> bool {
        matches!(
            self,
            Phase::AsyncBegin | Phase::AsyncEnd | Phase::AsyncInstant
        )
    }
}

#[derive(Debug, Default)]
pub(in crate::formats::chrome) struct Event<'a> {
    pub ph: Value<'a>,
    pub name: Value<'a>,
    pub category: Value<'a>,
    pub pid: Value<'a>,
    pub tid: Value<'a>,
    pub ts: Value<'a>,
    pub dur: Value<'a>,
    pub id: Value<'a>,
    /// The keys and values of `args`.
    pub args: Vec<(Value<'a>, Value<'a>)>,
}

impl<'a> Event<'a> {
    #[inline]
    pub(in crate::formats::chrome) fn phase(&self) -> Phase {
        match self.ph.raw() {
            b"X" => Phase::Whole,
            b"B" => Phase::Begin,
            b"E" => Phase::End,
            b"i" | b"I" => Phase::Instant,
            // The capitals are the format's older spelling.
            b"b" | b"S" => Phase::AsyncBegin,
            b"e" | b"F" => Phase::AsyncEnd,
            b"n" | b"T" => Phase::AsyncInstant,
            b"M" => Phase::Metadata,
            _ => Phase::Other,
        }
    }

    pub(in crate::formats::chrome) fn arg(&self, name: &str) -> Value<'a> {
        let found = self
            .args
            .iter()
            .find(|(key, _)| key.raw() == name.as_bytes());
        found.map_or(Value::Missing, |(_, value)| *value)
    }

    /// Its start and its duration, which is 0 for all but a whole slice. `None` if either is
    /// missing or is no time. A slice that never ended has a negative duration, or none.
    #[inline]
    pub(in crate::formats::chrome) fn times_ps(&self, phase: Phase) -> Option<(i128, i64)> {
        let duration_ps = match phase {
            Phase::Whole => i64::try_from(self.dur.microseconds_as_ps()?).ok()?,
            _ => 0,
        };
        (duration_ps >= 0).then_some((self.ts.microseconds_as_ps()?, duration_ps))
    }

    /// Reads the object that `scanner` stands before, in place of what `self` held.
    #[inline]
    pub(super) fn read(&mut self, scanner: &mut Scanner<'a>) -> Result<(), Fault> {
        let start = scanner.position;
        let Err(fault) = self.read_members(scanner, false) else {
            return Ok(());
        };
        scanner.position = start;
        self.read_members(scanner, true).map_err(|_| fault)
    }

    #[inline(always)]
    fn read_members(
        &mut self,
        scanner: &mut Scanner<'a>,
        has_bare_quotes: bool,
    ) -> Result<(), Fault> {
        let mut args = std::mem::take(&mut self.args);
        args.clear();
        *self = Event {
            args,
            ..Event::default()
        };
        scanner.position += 1;
        while let Some(key) = scanner.next_key()? {
            let field = match key.raw() {
                b"name" if has_bare_quotes => {
                    self.name = name_with_bare_quotes(scanner).ok_or(Fault::Malformed)?;
                    continue;
                }
                b"args" if scanner.peek()? == b'{' => {
                    scanner.position += 1;
                    while let Some(key) = scanner.next_key()? {
                        self.args.push((key, scanner.value()?));
                    }
                    continue;
                }
                b"ph" => &mut self.ph,
                b"name" => &mut self.name,
                b"cat" => &mut self.category,
                b"pid" => &mut self.pid,
                b"tid" => &mut self.tid,
                b"ts" => &mut self.ts,
                b"dur" => &mut self.dur,
                b"id" | b"id2" => &mut self.id,
                _ => &mut Value::Missing,
            };
            *field = scanner.value()?;
        }
        Ok(())
    }
}

/// Kineto did not escape the quotes in a name until July 2026
/// (https://github.com/pytorch/pytorch/issues/113001). It writes `pid` next, which shows the end.
#[cold]
fn name_with_bare_quotes<'a>(scanner: &mut Scanner<'a>) -> Option<Value<'a>> {
    /// Keeps the search short where event after event is broken in some other way.
    const MAX_NAME_BYTES: usize = 16 << 10;

    if scanner.peek() != Ok(b'"') {
        return None;
    }
    let after_quote = &scanner.rest()[1..];
    let searched = &after_quote[..after_quote.len().min(MAX_NAME_BYTES)];
    let name = memmem::find_iter(searched, b"\"pid\":")
        .find_map(|found| searched[..found].trim_ascii_end().strip_suffix(b"\","))?;
    // With the rest of one event and the start of another before it, that `pid` is the other's.
    let holds = |key: &[u8]| memmem::find(name, key).is_some();
    if holds(b"\"ts\":") && holds(b"\"ph\":") {
        return None;
    }
    Some(scanner.string_up_to(scanner.position + 1 + name.len()))
}
