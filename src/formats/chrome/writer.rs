//! Tells which program wrote a trace, by its content.

use super::kineto::is_kineto_category;
use super::scan::description::Detail;
use super::scan::trace::Trace;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Writer {
    /// PyTorch's profiler.
    Kineto,
    /// `tensorflow/python/client/timeline.py`.
    TensorFlow1,
    /// XProf's trace viewer, or JAX.
    XProf,
    Other,
}

impl Writer {
    pub(super) fn of(trace: &Trace) -> Writer {
        let has_process =
            |is_wanted: fn(&str) -> bool| trace.process_names.values().any(|it| is_wanted(it));
        let mut categories = trace.all_descriptions().map(|it| it.text(Detail::Category));
        if !trace.key("schemaVersion").is_absent() || categories.any(|it| is_kineto_category(&it)) {
            Writer::Kineto
        } else if has_process(|name| {
            name == "Allocators" || (name.starts_with('/') && name.ends_with(" Compute"))
        }) {
            Writer::TensorFlow1
        } else if has_process(|name| plane_name(name).is_some()) {
            Writer::XProf
        } else {
            Writer::Other
        }
    }
}

/// The plane that XProf drew as this process. It may put the host's name first.
pub(super) fn plane_name(process_name: &str) -> Option<&str> {
    let start = process_name
        .find("/host:")
        .or_else(|| process_name.find("/device:"))?;
    (start == 0 || process_name[..start].ends_with(' ')).then(|| &process_name[start..])
}
