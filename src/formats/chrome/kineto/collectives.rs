//! What a collective of NCCL, RCCL or Gloo does, and how much it moves.

use crate::formats::chrome::scan::description::{Description, Detail};
use crate::formats::names::collective;

pub(super) struct Collective {
    pub name: Option<&'static str>,
    /// The larger of what a rank puts in and what it gets out.
    pub size_bytes: Option<i64>,
    pub group_size: Option<i64>,
    pub process_group: String,
}

impl Collective {
    /// `note` is the host event around its launch. Only newer kernels carry these args themselves.
    pub(super) fn of(own: Description<'_>, note: Option<Description<'_>>) -> Collective {
        let sources = || [Some(own), note].into_iter().flatten();
        let stated_name =
            sources().find_map(|it| collective::named_in(&it.text(Detail::Collective)));
        let process_group = sources().find(|it| it.has(Detail::ProcessGroup));
        Collective {
            name: stated_name.or_else(|| {
                sources()
                    .rev()
                    .find_map(|it| collective::named_in(&it.text(Detail::Name)))
            }),
            size_bytes: sources()
                .find_map(stated_bytes)
                .or_else(|| sources().find_map(input_bytes)),
            group_size: sources().find_map(|it| it.integer(Detail::GroupSize)),
            process_group: process_group
                .map(|it| it.text(Detail::ProcessGroup).into_owned())
                .unwrap_or_default(),
        }
    }
}

fn stated_bytes(description: Description<'_>) -> Option<i64> {
    let count = description
        .integer(Detail::InElements)
        .max(description.integer(Detail::OutElements))?;
    count
        .checked_mul(element_bytes(&description.text(Detail::Dtype))?)
        .filter(|bytes| *bytes >= 0)
}

/// The size of the tensors that `gloo:…` or `nccl:…` was given, which `record_shapes` records.
fn input_bytes(description: Description<'_>) -> Option<i64> {
    let name = description.bytes(Detail::Name);
    if !name.starts_with(b"gloo:") && !name.starts_with(b"nccl:") {
        return None;
    }
    let shapes = description.value(Detail::InputDims).elements();
    let types = description.value(Detail::InputTypes).elements();
    let sizes = shapes.iter().zip(&types).map(|(shape, type_name)| {
        let element_bytes = element_bytes(&String::from_utf8_lossy(&type_name.text()))?;
        let mut lengths = shape
            .elements()
            .into_iter()
            .map(|length| length.integer().filter(|it| *it >= 0));
        lengths.try_fold(element_bytes, |bytes, length| bytes.checked_mul(length?))
    });
    sizes.reduce(|total, size| total?.checked_add(size?))?
}

/// By the name of a `c10::ScalarType`, or of its C++ type (c10/core/ScalarType.h).
fn element_bytes(type_name: &str) -> Option<i64> {
    Some(
        match type_name
            .trim_start_matches("c10::")
            .to_ascii_lowercase()
            .as_str()
        {
            "byte" | "char" | "bool" | "unsigned char" | "signed char" => 1,
            name if name.starts_with("float8") => 1,
            "half" | "bfloat16" | "short" | "short int" | "uint16" => 2,
            "float" | "int" | "uint32" | "complexhalf" => 4,
            "double" | "long" | "long int" | "long long" | "__int64" | "uint64"
            | "complexfloat" | "complex<float>" => 8,
            "complexdouble" | "complex<double>" => 16,
            _ => return None,
        },
    )
}
