//! The name of the host that recorded an XSpace.

use super::decode::Space;

/// The first host name in the file. Many files have none, but the profiler also names the file
/// after its host, as `HOST.xplane.pb`.
pub(super) fn name<'a>(space: &Space<'a>, file_name: &'a str) -> &'a [u8] {
    match space.hostnames.iter().find(|name| !name.is_empty()) {
        Some(name) => name,
        None => file_stem(file_name).as_bytes(),
    }
}

fn file_stem(file_name: &str) -> &str {
    let suffix_start = file_name.find(".xplane").or(file_name.rfind('.'));
    match suffix_start {
        Some(start) if start > 0 => &file_name[..start],
        _ => file_name,
    }
}
