//! One of TensorFlow's messages as a profile: hands each of its parts to the reader for that part,
//! and pushes its row of `profiles`.
//!
//! A message is read in two passes. [`ProfileMessage::register_graphs`] runs in file order, because
//! only the first message that has a graph stores it. [`ProfileMessage::push`] does all the rest,
//! and can run on any thread.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::costs;
use super::damage::DamageLog;
use super::graph::config::SessionConfig;
use super::graph::{GraphUse, SeenGraphs, host_transfers};
use super::parts;
use super::step_stats::StepReader;
use crate::diagnostic::{Code, Problem, Problems};
use crate::formats::{InputType, Keys, Origin};
use crate::proto::CostGraphDef;
use crate::tables::device::UNKNOWN_HOST;
use crate::tables::shared::ProfileRow;
use crate::tables::{Rows, Strings, Sym};

/// What an event file says about a message in it. A file that is one message says none of this.
#[derive(Default)]
pub(in crate::formats) struct Envelope {
    pub record_offset: Option<u64>,
    pub step: Option<i64>,
    pub tag: Option<Bytes>,
    pub wall_time_micros: Option<i64>,
}

/// A message in wire format.
pub(in crate::formats) struct ProfileMessage {
    pub bytes: Bytes,
    input_type: InputType,
    profile_id: i64,
    envelope: Envelope,
    /// What has gone wrong with this message so far.
    pub problems: Problems,
    graphs: Vec<GraphUse>,
}

impl ProfileMessage {
    pub(in crate::formats) fn new(
        bytes: Bytes,
        input_type: InputType,
        profile_id: i64,
        envelope: Envelope,
    ) -> ProfileMessage {
        ProfileMessage {
            bytes,
            input_type,
            profile_id,
            envelope,
            problems: Problems::default(),
            graphs: Vec::new(),
        }
    }

    /// Finds the message's graphs, and decodes those that the source has not had yet.
    pub(in crate::formats) fn register_graphs(
        &mut self,
        seen: &mut SeenGraphs,
        origin: &Origin<'_>,
    ) {
        let mut damage = DamageLog {
            origin,
            message: &self.bytes,
            input_type: self.input_type,
            record_offset: self.envelope.record_offset,
            problems: &mut self.problems,
        };
        for encoded in parts::graphs(&self.bytes, self.input_type, &mut damage) {
            let graph = seen.register(&encoded, origin.source_id, self.profile_id, &mut damage);
            self.graphs.push(graph);
        }
    }

    /// Pushes all the rows of this profile.
    pub(in crate::formats) fn push(
        mut self,
        origin: &Origin<'_>,
        step_reader: &mut StepReader,
        rows: &mut Rows,
    ) {
        let keys = Keys {
            run: rows.strings.intern(origin.run),
            profile_id: self.profile_id,
            step: self.envelope.step,
        };
        let tag = rows.strings.optional(self.envelope.tag.as_ref());
        let record_offset = self.envelope.record_offset;
        let mut damage = DamageLog {
            origin,
            message: &self.bytes,
            input_type: self.input_type,
            record_offset,
            problems: &mut self.problems,
        };

        let parts = parts::step_parts(&self.bytes, self.input_type, &mut damage);
        // A cost graph has no op types, and takes them from the executions.
        let wants_op_types = !parts.cost_graphs.is_empty();
        let step = step_reader.read(
            &parts.step_stats,
            keys,
            tag,
            wants_op_types,
            &mut damage,
            rows,
        );
        let host = step.host.or(rows.strings.intern(UNKNOWN_HOST));

        let cost_graph = merge_cost_graphs(&parts.cost_graphs, &mut damage);
        costs::push_cost_graph(&cost_graph, keys, host, &step.op_types, rows);
        push_standalone(&self.bytes, self.input_type, keys, host, &mut damage, rows);
        for graph in self.graphs {
            graph.push(origin, keys, host, rows);
        }
        if parts.step_stats.len() > 1 {
            self.problems.push(merged_steps(record_offset));
        }

        let strings = &mut rows.strings;
        let aggregated_costs = aggregated_costs(&cost_graph, strings);
        let session = parts.session.as_ref();
        rows.tables.profiles.push(ProfileRow {
            run: keys.run,
            profile_id: keys.profile_id,
            step: keys.step,
            source_id: origin.source_id,
            host,
            message_type: strings.intern(origin.drawn_as.unwrap_or(self.input_type).name()),
            tag,
            capture: strings.optional(origin.capture),
            wall_time: self.envelope.wall_time_micros,
            origin_ns: step.origin_ns,
            byte_offset: record_offset.map(|offset| offset as i64),
            is_partial: self.problems.status.lost_data(),
            fingerprint: step.fingerprint,
            session_name: strings.optional(session.map(|session| &session.name)),
            session_version: session.map(|session| session.version),
            aggregated_costs: (!aggregated_costs.is_empty()).then_some(&aggregated_costs),
            ..ProfileRow::default()
        });
        rows.tally.profiles += 1;
        if let Some(fingerprint) = step.fingerprint {
            rows.tally.fingerprints.push(fingerprint);
        }
        rows.problems.extend(self.problems);
    }
}

/// Decodes a message's cost graphs into one, as protobuf merges a field that occurs twice.
fn merge_cost_graphs(encoded: &[&[u8]], damage: &mut DamageLog<'_>) -> CostGraphDef {
    let mut merged = CostGraphDef::default();
    for bytes in encoded {
        if let Some(graph) = damage.decode::<CostGraphDef>("tensorflow.CostGraphDef", bytes) {
            merged.node.extend(graph.node);
            merged.cost.extend(graph.cost);
        }
    }
    merged
}

/// Pushes the rows of a message of one of the types that are never part of another.
fn push_standalone(
    message: &[u8],
    input_type: InputType,
    keys: Keys,
    host: Sym,
    damage: &mut DamageLog<'_>,
    rows: &mut Rows,
) {
    let origin = damage.origin;
    let full_name = input_type.message_name();
    match input_type {
        InputType::OpPerformanceList => {
            if let Some(list) = damage.decode(full_name, message) {
                costs::push_op_performance(&list, keys, host, rows);
            }
        }
        InputType::HostComputeMetadata => {
            if let Some(metadata) = damage.decode(full_name, message) {
                host_transfers::push_metadata(&metadata, origin, keys.profile_id, rows);
            }
        }
        InputType::ConfigProto => {
            if let Some(proto) = damage.decode(full_name, message) {
                let config = SessionConfig {
                    proto,
                    profile_id: keys.profile_id,
                    node_name: None,
                };
                config.push(0, origin, rows);
            }
        }
        _ => {}
    }
}

fn merged_steps(record_offset: Option<u64>) -> Problem {
    let message =
        "holds several step_stats, which are read as one step. Save each step to its own file";
    Problem {
        byte_offset: record_offset,
        ..Problem::new(Code::MergedMessages, message)
    }
}

/// The entries of the `aggregated_costs` map. A map has each key once, so a dimension that occurs
/// twice takes its last cost.
fn aggregated_costs(graph: &CostGraphDef, strings: &mut Strings) -> Vec<(Sym, Sym)> {
    let mut by_dimension = BTreeMap::new();
    for entry in &graph.cost {
        by_dimension.insert(&entry.dimension, entry.cost);
    }
    by_dimension
        .into_iter()
        .map(|(dimension, cost)| (strings.intern(dimension), strings.intern(cost.to_string())))
        .collect()
}
