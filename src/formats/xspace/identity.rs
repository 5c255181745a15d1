//! What an event is: its op names, its type and its kind of work.

use std::borrow::Cow;

use super::Context;
use super::metadata::Named;
use super::space::{LineRole, PlaneRole};
use super::stat::{Known, StatValue, set_of};
use super::timeline::{Event, Timeline};
use crate::formats::names::copy::Memcpy;
use crate::formats::names::op::{self, OpName};
use crate::tables::{Kind, Strings, Sym};

/// The stats that [`identify`] reads. Events with none of their own share their metadata's identity.
pub(super) const IDENTIFYING: u64 = set_of([
    Known::TfOp,
    Known::HloOp,
    Known::HloModule,
    Known::HloCategory,
    Known::ProgramId,
    Known::Annotation,
    Known::Correlation,
    Known::KernelDetails,
    Known::MemcpyDetails,
    Known::MemsetDetails,
]);

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Identity {
    pub name: Sym,
    pub display_name: Sym,
    pub op_name: Sym,
    pub op_type: Sym,
    pub tf_op_name: Sym,
    pub tf_op_type: Sym,
    pub hlo_op: Sym,
    pub hlo_module: Sym,
    pub hlo_category: Sym,
    pub kernel_name: Sym,
    pub direction: Sym,
    pub is_copy: bool,
    /// Before it is known whether a host op launched anything.
    pub kind: Kind,
}

/// The names of an op that an event, or the host call behind it, carries.
#[derive(Default)]
struct Carried<'a> {
    framework: Option<(String, String)>,
    hlo_op: Option<Cow<'a, str>>,
    hlo_module: Option<Cow<'a, str>>,
}

fn owned(op: OpName<'_>) -> (String, String) {
    (op.name.to_owned(), op.op_type.to_owned())
}

fn carried<'a>(timeline: &Timeline<'a>, event: &Event<'a>) -> Carried<'a> {
    let text = |stat| event.facts.get(stat, StatValue::text);
    let metadata = timeline.metadata(event);
    let from_name = metadata
        .filter(|it| it.named == Named::FrameworkOp)
        .and_then(|it| op::parse(&it.name))
        .map(owned);
    let from_stat = || match &*text(Known::TfOp)? {
        // JAX on GPUs puts this placeholder in `tf_op`, and the real name in `name`.
        "XlaModule:" => text(Known::Name)
            .filter(|name| name.contains('/'))
            .map(|name| owned(op::with_implied_type(&name))),
        tf_op => op::parse(tf_op).map(owned),
    };
    let from_line = || {
        let metadata = metadata.filter(|_| timeline.role == LineRole::HloOps)?;
        // Without a display name, the name is the instruction's text: `%fusion.1 = f32[…] …`.
        let in_text = metadata
            .name
            .split(" = ")
            .next()
            .unwrap_or_default()
            .trim_start_matches('%');
        Some(if metadata.display_name.is_empty() {
            in_text.into()
        } else {
            String::from_utf8_lossy(metadata.display_name)
        })
    };
    let innermost = |nested: Cow<'a, str>| {
        nested
            .rsplit_once("::")
            .map(|(_, last)| last.to_owned().into())
            .unwrap_or(nested)
    };
    let by_program = || {
        timeline
            .plane
            .modules
            .get(&event.facts.get(Known::ProgramId, StatValue::bits)?)
            .map(Cow::from)
    };
    Carried {
        framework: from_name.or_else(from_stat),
        hlo_op: from_line().or_else(|| text(Known::HloOp).map(innermost)),
        hlo_module: text(Known::HloModule).or_else(by_program),
    }
}

/// Fills in what a kernel does not say itself from the host op that launched it, or from its annotation.
fn inherit<'a>(own: &mut Carried<'a>, context: &Context<'a>, event: &Event<'a>) {
    let launcher = event
        .facts
        .get(Known::Correlation, StatValue::bits)
        .and_then(|id| context.links.launching_op.get(&id));
    if let Some(at) = launcher.filter(|_| own.framework.is_none()) {
        let (timeline, mut host_op) = (&context.timelines[at.timeline as usize], Event::default());
        if timeline.decode(at.offset, &mut host_op).is_ok() {
            let launched_by = carried(timeline, &host_op);
            own.framework = launched_by.framework;
            own.hlo_op = own.hlo_op.take().or(launched_by.hlo_op);
            own.hlo_module = own.hlo_module.take().or(launched_by.hlo_module);
        }
    }
    if own.framework.is_none() {
        own.framework = event
            .facts
            .get(Known::Annotation, StatValue::text)
            .and_then(|text| op::in_annotation(&text).map(owned));
    }
}

pub(super) fn identify<'a>(
    context: &Context<'a>,
    timeline: &Timeline<'a>,
    event: &Event<'a>,
    strings: &mut Strings,
) -> Identity {
    let metadata = timeline.metadata(event);
    let name = metadata.map_or("", |metadata| &metadata.name);
    let is_op = timeline.is_op(event);
    let is_on_gpu = is_op && timeline.plane.role == PlaneRole::Gpu;
    let mut names = carried(timeline, event);
    if is_on_gpu {
        inherit(&mut names, context, event);
    }
    let (tf_op_name, tf_op_type) = names.framework.unzip();
    let category = event.facts.get(Known::HloCategory, StatValue::text);
    let described_copy = || {
        event
            .facts
            .has(Known::MemcpyDetails)
            .then_some(Memcpy::UNDIRECTED)
    };
    let copy = if is_on_gpu {
        Memcpy::find(name).or_else(described_copy)
    } else {
        None
    };
    let is_memset =
        is_on_gpu && (name.starts_with("Memset") || event.facts.has(Known::MemsetDetails));
    let is_kernel = is_on_gpu && copy.is_none() && !is_memset;

    let hlo = category.as_deref().or(names.hlo_op.as_deref());
    let by_op = hlo
        .map(op::kind_of_hlo)
        .or(tf_op_type.as_deref().map(op::kind_of_type))
        .unwrap_or(Kind::Compute);
    let kind = match by_op {
        _ if timeline.is_derived => Kind::Duplicate,
        _ if !is_op => Kind::Span,
        _ if copy.is_some() => Kind::Transfer,
        _ if is_kernel && op::is_collective_kernel(name) => Kind::Collective,
        // A kernel computes even if the op behind it receives or fetches.
        Kind::Transfer | Kind::Input if is_on_gpu => Kind::Compute,
        kind => kind,
    };
    let op_type = copy
        .map(|copy| copy.op_type)
        .or(tf_op_type.as_deref())
        .or(hlo.map(|hlo| op::without_number(hlo, '.')));
    let mut identity = Identity {
        name: strings.optional(metadata.map(|metadata| metadata.raw_name)),
        display_name: strings.non_empty(metadata.map_or(&[][..], |metadata| metadata.display_name)),
        op_name: Sym::NULL,
        op_type: strings.optional(op_type.or(is_memset.then_some("Memset"))),
        tf_op_name: strings.optional(tf_op_name),
        tf_op_type: strings.optional(tf_op_type),
        hlo_op: strings.optional(names.hlo_op.as_deref()),
        hlo_module: strings.optional(names.hlo_module.as_deref()),
        hlo_category: strings.optional(category.as_deref()),
        kernel_name: if is_kernel {
            strings.non_empty(name)
        } else {
            Sym::NULL
        },
        direction: strings.optional(copy.and_then(|copy| copy.direction)),
        is_copy: copy.is_some(),
        kind,
    };
    identity.op_name = identity.hlo_op.or(identity.tf_op_name).or(identity.name);
    identity
}

/// A kernel's `kernel_details`: space-separated `key:value`, with keys that vary by vendor and year.
#[derive(Debug, Default, PartialEq)]
pub(super) struct KernelDetails {
    pub grid: Option<[i64; 3]>,
    pub block: Option<[i64; 3]>,
    pub registers: Option<i64>,
    pub shared_memory_bytes: Option<i64>,
    pub occupancy_percent: Option<f64>,
}

impl KernelDetails {
    pub(super) fn parse(text: &str) -> KernelDetails {
        let triple = |value: &str| {
            let mut sizes = value.split(',').map(|size| size.parse().ok());
            Some([sizes.next()??, sizes.next()??, sizes.next()??])
        };
        let mut details = KernelDetails::default();
        for (key, value) in text
            .split_whitespace()
            .filter_map(|pair| pair.split_once(':'))
        {
            match key {
                "grid" => details.grid = triple(value),
                "block" => details.block = triple(value),
                "regs" => details.registers = value.parse().ok(),
                "occ_pct" => {
                    details.occupancy_percent = value.parse().ok().filter(|it: &f64| it.is_finite())
                }
                "shm" | "static_shared" | "dynamic_shared" | "group_mem" => {
                    let so_far = details.shared_memory_bytes.unwrap_or(0);
                    details.shared_memory_bytes = value
                        .parse()
                        .ok()
                        .and_then(|bytes| so_far.checked_add(bytes));
                }
                _ => {}
            }
        }
        details
    }
}
