//! StepStats into `node_stats` and the tables that hang from it.

mod children;
mod identity;
mod timing;
mod track;
mod view;

use foldhash::HashMap;

use self::children::Children;
use self::identity::{Identity, Special};
use self::timing::{Extent, Timing};
use self::track::{Role, Track};
use self::view::Execution;
use super::message::Damage;
use crate::formats::Keys;
use crate::tables::device::UNKNOWN_HOST;
use crate::tables::shared::{StepRow, TransferRow};
use crate::tables::step_stats::{NodeStatsRow, TrackRow};
use crate::tables::{Kind, Rows, Strings, Sym};
use crate::wire::Break;

/// What a step's rows say about its profile.
#[derive(Default)]
pub(in crate::formats) struct Traced {
    pub host: Sym,
    pub origin_ns: Option<i64>,
    pub fingerprint: Option<i64>,
    /// By node name, if asked for.
    pub op_types: HashMap<Sym, Sym>,
}

/// The columns that all rows of one execution share.
#[derive(Clone, Copy)]
struct Owner {
    keys: Keys,
    exec_id: i64,
    host: Sym,
    device: Sym,
    node_name: Sym,
}

/// Reads the steps of one chunk. Its caches hold handles into that chunk's strings.
#[derive(Default)]
pub(in crate::formats) struct Reader {
    /// By node name: its last label, and what that label means. Steps repeat both.
    last_seen: Vec<(Sym, Identity)>,
    children: Children,
}

impl Reader {
    pub(in crate::formats) fn read(
        &mut self,
        parts: &[&[u8]],
        keys: Keys,
        tag: Sym,
        wants_op_types: bool,
        damage: &mut Damage<'_>,
        rows: &mut Rows,
    ) -> Traced {
        let (tracks, hosts) = track::read_all(parts, damage);
        let mut step = Step::new(keys, wants_op_types);
        for (index, track) in tracks.iter().enumerate() {
            self.read_track(index, track, &mut step, damage, rows);
        }
        let host = rows.strings.non_empty(Vec::from_iter(hosts).join(","));
        let fingerprint = step.extent.fingerprint();
        if fingerprint.is_some() {
            let (start_ns, duration_ns) = step.extent.start_and_duration_ns();
            rows.tables.steps.push(StepRow {
                run: keys.run,
                profile_id: keys.profile_id,
                step: keys.step,
                step_index: 0,
                host: host.or(rows.strings.intern(UNKNOWN_HOST)),
                origin: rows.strings.intern("step_stats"),
                name: tag,
                start_ns,
                duration_ns,
            });
        }
        Traced {
            host,
            origin_ns: step.extent.origin_ns(),
            fingerprint,
            op_types: step.op_types,
        }
    }

    fn read_track(
        &mut self,
        index: usize,
        track: &Track<'_>,
        step: &mut Step,
        damage: &mut Damage<'_>,
        rows: &mut Rows,
    ) {
        let (keys, first_exec_id) = (step.keys, step.next_exec_id);
        let strings = &mut rows.strings;
        let host = strings.intern(track.host.as_deref().unwrap_or(UNKNOWN_HOST));
        let (device, device_name) = (
            strings.optional(track.device.as_ref()),
            strings.intern(track.recorded_name),
        );
        let kinds = Kind::NAMES.map(|name| strings.intern(name));
        let is_executor = track.role == Role::Executor;
        let only_launches = is_executor
            && track
                .device
                .as_ref()
                .is_some_and(|device| device.starts_with("GPU:"));

        let mut execution = Execution::default();
        for message in &track.executions {
            if execution.decode(message).is_err() {
                damage.note(Some(Break::invalid(message)));
                continue;
            }
            let header = &execution.header;
            let node_name = rows.strings.intern(header.node_name);
            let (label, identity) =
                self.identify(track, node_name, header.timeline_label, &mut rows.strings);
            let timing = Timing::of(header, is_executor);
            if timing.is_out_of_range {
                rows.out_of_range("an execution's start or duration");
            }
            let kind = match identity.special {
                Special::Copy { .. } => identity.kind,
                Special::Call if step.began_a_function_during(&timing) => Kind::Span,
                _ if only_launches => Kind::Launch,
                _ => identity.kind,
            };
            let owner = Owner {
                keys,
                exec_id: step.next_exec_id,
                host,
                device,
                node_name,
            };
            step.add(node_name, &identity, kind, &timing);

            let stats = header.memory_stats.as_ref();
            rows.tables.node_stats.push(NodeStatsRow {
                run: keys.run,
                profile_id: keys.profile_id,
                step: keys.step,
                exec_id: owner.exec_id,
                host,
                device,
                device_name,
                node_name,
                op_name: identity.op_name.or(node_name),
                op_type: identity.op_type,
                kind: kinds[kind as usize],
                start_ns: timing.start_ns,
                duration_ns: timing.duration_ns,
                queued_ns: timing.queued_ns,
                all_start_micros: header.micros.all_start,
                op_start_rel_micros: header.micros.op_start_rel,
                op_end_rel_micros: header.micros.op_end_rel,
                all_end_rel_micros: header.micros.all_end_rel,
                scheduled_micros: header.micros.scheduled,
                all_start_nanos: header.nanos.all_start,
                op_start_rel_nanos: header.nanos.op_start_rel,
                op_end_rel_nanos: header.nanos.op_end_rel,
                all_end_rel_nanos: header.nanos.all_end_rel,
                scheduled_nanos: header.nanos.scheduled,
                timeline_label: label,
                thread_id: header.thread_id.into(),
                thread_name: rows
                    .strings
                    .optional(track.thread_names.get(&header.thread_id)),
                temp_memory_size: stats.map(|stats| stats.temp),
                persistent_memory_size: stats.map(|stats| stats.persistent),
                persistent_tensor_alloc_ids: stats.map(|_| &execution.persistent_ids[..]),
                device_temp_memory_size: stats.map(|stats| stats.device_temp),
                device_persistent_memory_size: stats.map(|stats| stats.device_persistent),
                device_persistent_tensor_alloc_ids: stats
                    .map(|_| &execution.device_persistent_ids[..]),
            });
            self.children.push(&execution, &owner, rows);
            if kind == Kind::Transfer {
                push_transfer(&execution, &owner, &identity, &timing, rows);
            }
        }

        let strings = &mut rows.strings;
        let named = track
            .thread_names
            .iter()
            .map(|(id, name)| (strings.intern(id.to_string()), strings.intern(name)));
        let thread_names: Vec<_> = named.collect();
        rows.tables.tracks.push(TrackRow {
            run: keys.run,
            profile_id: keys.profile_id,
            step: keys.step,
            track_index: index as i64,
            host,
            device,
            device_name,
            role: strings.intern(track.role.name()),
            exec_count: step.next_exec_id - first_exec_id,
            thread_names: Some(&thread_names),
        });
    }

    /// The row's label as a handle, and what the row is.
    #[inline(always)]
    fn identify(
        &mut self,
        track: &Track<'_>,
        node_name: Sym,
        label: &[u8],
        strings: &mut Strings,
    ) -> (Sym, Identity) {
        match self.last_seen.get(node_name.index()) {
            Some(&seen) if track.role == Role::Executor && strings.is(seen.0, label) => seen,
            _ => self.identify_anew(track, node_name, label, strings),
        }
    }

    #[inline(never)]
    fn identify_anew(
        &mut self,
        track: &Track<'_>,
        node_name: Sym,
        label: &[u8],
        strings: &mut Strings,
    ) -> (Sym, Identity) {
        let (handle, label) = (strings.intern(label), String::from_utf8_lossy(label));
        if track.role != Role::Executor {
            let node_name = strings.get(node_name).to_owned();
            return (
                handle,
                identity::of_tracer_row(track, &node_name, &label, strings),
            );
        }
        let mut identity = identity::of_executor_label(&label, strings);
        if identity.op_type == Sym::NULL && strings.get(node_name) == "RecvTensor" {
            identity = identity::rpc(Sym::NULL, Sym::NULL, None, strings);
        }
        if self.last_seen.len() <= node_name.index() {
            self.last_seen
                .resize(node_name.index() + 1, Default::default());
        }
        self.last_seen[node_name.index()] = (handle, identity);
        (handle, identity)
    }
}

/// What is gathered across the tracks of one step.
struct Step {
    keys: Keys,
    next_exec_id: i64,
    extent: Extent,
    /// When each `_SOURCE` node ran.
    function_starts_ns: std::collections::BTreeSet<i64>,
    wants_op_types: bool,
    op_types: HashMap<Sym, Sym>,
}

impl Step {
    fn new(keys: Keys, wants_op_types: bool) -> Step {
        let (next_exec_id, extent, function_starts_ns, op_types) = Default::default();
        Step {
            keys,
            next_exec_id,
            extent,
            function_starts_ns,
            wants_op_types,
            op_types,
        }
    }

    #[inline(always)]
    fn add(&mut self, node_name: Sym, identity: &Identity, kind: Kind, timing: &Timing) {
        self.next_exec_id += 1;
        self.extent.add(timing, kind.is_op());
        if identity.special == Special::Source {
            self.function_starts_ns.extend(timing.start_ns);
        }
        if self.wants_op_types
            && !matches!(identity.special, Special::Copy { .. })
            && identity.op_type != Sym::NULL
        {
            self.op_types.insert(node_name, identity.op_type);
        }
    }

    /// A call whose function has rows of its own only wraps them. A compiled one has none, and is the work.
    fn began_a_function_during(&self, call: &Timing) -> bool {
        let Some((start_ns, duration_ns)) = call.start_ns.zip(call.duration_ns) else {
            return false;
        };
        self.function_starts_ns
            .range(start_ns..start_ns + duration_ns)
            .next()
            .is_some()
    }
}

fn push_transfer(
    execution: &Execution<'_>,
    owner: &Owner,
    identity: &Identity,
    timing: &Timing,
    rows: &mut Rows,
) {
    let Special::Copy {
        direction,
        source_device,
        size_bytes,
    } = identity.special
    else {
        return;
    };
    // An RPC's label is rounded; its output is exact.
    let received = execution
        .outputs
        .first()
        .and_then(|output| output.buffer)
        .map(|buffer| buffer.requested_bytes);
    rows.tables.transfers.push(TransferRow {
        run: owner.keys.run,
        profile_id: owner.keys.profile_id,
        step: owner.keys.step,
        step_index: Some(0),
        exec_id: Some(owner.exec_id),
        event_id: None,
        host: owner.host,
        device: owner.device,
        name: identity.op_name.or(owner.node_name),
        direction,
        source_device,
        size_bytes: received.filter(|size| *size >= 0).or(size_bytes),
        start_ns: timing.start_ns,
        duration_ns: timing.duration_ns,
    });
}
