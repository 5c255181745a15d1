//! A call that a Python tracer recorded, as a name for people.

use super::{Frame, Owner};
use crate::display::units;

pub(crate) struct Call<'a> {
    /// The bare name.
    pub function: &'a str,
    /// `main (train.py:12)`, or `time.sleep`.
    pub title: String,
    /// `None` if it has no file, as a function that is written in C.
    pub owner: Option<Owner>,
}

impl<'a> Call<'a> {
    /// `train.py(12): main`, `<built-in function sleep>` or `<built-in method item of Tensor object at 0x…>`.
    pub(crate) fn of_torch(name: &'a str) -> Call<'a> {
        if let Some(frame) = Frame::of_torch(name) {
            return Call::of_frame(frame, frame.owner());
        }
        let built_in = name
            .strip_prefix("<built-in ")
            .and_then(|rest| rest.split([' ', '>']).nth(1));
        let function = built_in.unwrap_or(name);
        Call {
            function,
            title: function.to_owned(),
            owner: None,
        }
    }

    /// `$train.py:12 main`, or `$time sleep` (XLA, xla/python/profiler/internal/python_hooks.cc).
    pub(crate) fn of_xprof(name: &'a str) -> Call<'a> {
        let name = name.trim_start_matches('$');
        let (place, function) = name.rsplit_once(' ').unwrap_or(("", name));
        let file_and_line = place
            .rsplit_once(':')
            .and_then(|(file, line)| Some((file, line.parse().ok()?)));
        if let Some((file, line)) = file_and_line {
            return Call::of_frame(
                Frame {
                    file,
                    line,
                    function,
                },
                Owner::of_file_name(file),
            );
        }
        Call {
            function,
            title: match place {
                "" | "builtins" | "<unknown>" => function.to_owned(),
                module => format!("{module}.{function}"),
            },
            owner: None,
        }
    }

    fn of_frame(frame: Frame<'a>, owner: Owner) -> Call<'a> {
        let line = units::source_line(frame.file, Some(frame.line));
        Call {
            function: frame.function,
            title: format!("{} ({line})", frame.function),
            owner: Some(owner),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_tracers_give_the_same_titles() {
        let (user, framework) = (Some(Owner::User), Some(Owner::Framework));
        for (call, title, owner) in [
            (
                Call::of_torch("jobs/train.py(12): main"),
                "main (train.py:12)",
                user,
            ),
            (
                Call::of_xprof("$train.py:12 main"),
                "main (train.py:12)",
                user,
            ),
            (
                Call::of_xprof("$pjit.py:3 cache_miss"),
                "cache_miss (pjit.py:3)",
                framework,
            ),
            (Call::of_xprof("$time sleep"), "time.sleep", None),
            (
                Call::of_torch("<built-in method item of Tensor object at 0x7f>"),
                "item",
                None,
            ),
        ] {
            assert_eq!((&call.title[..], call.owner), (title, owner));
        }
    }
}
