//! The name of the host that recorded an XSpace.

use super::decode::Space;
use crate::formats::Origin;

/// The first host name in the file, or else the file's stem: the profiler names the file after its
/// host, as `HOST.xplane.pb`. The stem also counts where it tells a machine's processes apart.
pub(super) fn name<'a>(space: &Space<'a>, origin: &Origin<'a>) -> &'a [u8] {
    let stem = file_stem(origin.file_name);
    let Some(recorded) = space.hostnames.iter().find(|name| !name.is_empty()) else {
        return stem.as_bytes();
    };
    let machine = String::from_utf8_lossy(recorded);
    if names_a_process(stem, &machine, origin.capture.is_some()) {
        stem.as_bytes()
    } else {
        recorded
    }
}

/// The processes of one machine all record the machine's name, and each calls its chip `TPU:0`. To
/// share a folder, their files need other names, such as `rank0_node` or `node.1`. XProf names
/// every host after its file (XProf, `GetHostnameByPath` in xprof/convert/repository.cc).
///
/// One file decides this alone, so that it gives the same rows whichever others are read with it.
fn names_a_process(stem: &str, machine: &str, is_in_capture_folder: bool) -> bool {
    // In a file's name, the profiler writes `_` for the colon before a port.
    let machine = machine.replace(':', "_");
    if machine.starts_with(stem) {
        return false;
    }
    let addition = stem.replacen(&machine, "", 1);
    let has_number = addition.contains(|character: char| character.is_ascii_digit());
    has_number && (is_in_capture_folder || addition != stem || addition.contains("rank"))
}

fn file_stem(file_name: &str) -> &str {
    let suffix_start = file_name.find(".xplane").or(file_name.rfind('.'));
    match suffix_start {
        Some(start) if start > 0 => &file_name[..start],
        _ => file_name,
    }
}
