//! One profile other than an XSpace: takes the message apart and hands each part to its reader.

use bytes::Bytes;

use super::graph::{self, Catalog, GraphUse};
use super::{costs, step_stats};
use crate::diagnostic::{Code, Problem, Problems};
use crate::formats::protobuf::repair;
use crate::formats::{InputType, Keys, Origin};
use crate::proto::{self, tf2xla};
use crate::tables::device::UNKNOWN_HOST;
use crate::tables::shared::ProfileRow;
use crate::tables::{Rows, invalid_utf8};
use crate::wire::{Break, Fields, Value};

/// A message in wire format, with what its carrier said about it.
pub(in crate::formats) struct Message {
    pub bytes: Bytes,
    pub input_type: InputType,
    pub profile_id: i64,
    pub record_offset: Option<u64>,
    pub step: Option<i64>,
    pub tag: Option<Bytes>,
    pub wall_time_micros: Option<i64>,
    pub problems: Problems,
    pub graphs: Vec<GraphUse>,
}

/// Collects what goes wrong while one message is taken apart.
pub(in crate::formats) struct Damage<'a> {
    origin: &'a Origin<'a>,
    message: &'a [u8],
    input_type: InputType,
    record_offset: Option<u64>,
    problems: &'a mut Problems,
}

impl Damage<'_> {
    pub(in crate::formats) fn note(&mut self, broken: Option<Break<'_>>) {
        if let Some(broken) = broken {
            self.problems.push_break(self.origin.broken(
                self.input_type.name(),
                self.message,
                self.record_offset,
                broken,
            ));
        }
    }

    /// Decodes with prost, keeping what is sound.
    pub(in crate::formats) fn decode<M: prost::Message + Default>(
        &mut self,
        name: &str,
        bytes: &[u8],
    ) -> Option<M> {
        let (message, repairs) = repair::decode(name, bytes);
        if repairs.replaced_utf8 {
            self.problems.push(invalid_utf8());
        }
        self.note(repairs.dropped);
        message
    }

    /// The bodies of message field `number`, a cut-off last one included.
    pub(in crate::formats) fn parts<'b>(
        &mut self,
        container: &'b [u8],
        number: u32,
    ) -> Vec<&'b [u8]> {
        let (mut fields, mut parts) = (Fields::new(container), Vec::new());
        while let (at, Some(field)) = (fields.rest(), fields.next()) {
            match field.value {
                _ if field.number != number => {}
                Value::Bytes(body) => parts.push(body),
                _ => self.note(Some(Break::invalid(at))),
            }
        }
        self.note(fields.broken);
        parts
    }
}

impl Message {
    pub(in crate::formats) fn new(bytes: Bytes, input_type: InputType, profile_id: i64) -> Message {
        let (record_offset, step, tag, wall_time_micros, problems, graphs) = Default::default();
        Message {
            bytes,
            input_type,
            profile_id,
            record_offset,
            step,
            tag,
            wall_time_micros,
            problems,
            graphs,
        }
    }

    fn damage<'a>(&'a mut self, origin: &'a Origin<'a>) -> (&'a [u8], Damage<'a>) {
        let Message {
            bytes,
            input_type,
            record_offset,
            problems,
            ..
        } = self;
        (
            bytes,
            Damage {
                origin,
                message: bytes,
                input_type: *input_type,
                record_offset: *record_offset,
                problems,
            },
        )
    }

    /// Finds the message's graphs. This runs in file order, because only the first holder of a
    /// graph stores it.
    pub(in crate::formats) fn with_graphs(
        mut self,
        catalog: &mut Catalog,
        origin: &Origin<'_>,
    ) -> Message {
        let (input_type, profile_id) = (self.input_type, self.profile_id);
        let (bytes, mut damage) = self.damage(origin);
        let mut found = Vec::new();
        let mut add =
            |role, graphs: Vec<_>| found.extend(graphs.into_iter().map(|graph| (role, graph)));
        match input_type {
            InputType::GraphDef => add("graph", vec![bytes]),
            InputType::MetaGraphDef => add("graph", damage.parts(bytes, 2)),
            InputType::SavedModel => {
                damage
                    .parts(bytes, 2)
                    .into_iter()
                    .for_each(|meta_graph| add("graph", damage.parts(meta_graph, 2)));
            }
            InputType::RunMetadata => {
                add("partition", damage.parts(bytes, 3));
                for function in damage.parts(bytes, 4) {
                    add("function_partition", damage.parts(function, 1));
                    add("pre_optimization", damage.parts(function, 2));
                    add("post_optimization", damage.parts(function, 3));
                }
            }
            _ => {}
        }
        let register = |(role, graph)| {
            catalog.register(graph, role, origin.source_id, profile_id, &mut damage)
        };
        self.graphs = found.into_iter().map(register).collect();
        self
    }

    pub(in crate::formats) fn push(
        mut self,
        origin: &Origin<'_>,
        executions: &mut step_stats::Reader,
        rows: &mut Rows,
    ) {
        let keys = Keys {
            run: rows.strings.intern(origin.run),
            profile_id: self.profile_id,
            step: self.step,
        };
        let tag = rows.strings.optional(self.tag.as_ref());
        let (input_type, graphs) = (self.input_type, std::mem::take(&mut self.graphs));
        let (bytes, mut damage) = self.damage(origin);

        let (mut step_stats, mut cost_graphs, mut session) =
            (Vec::new(), Vec::new(), None::<proto::SessionMetadata>);
        match input_type {
            InputType::RunMetadata => {
                (step_stats, cost_graphs) = (damage.parts(bytes, 1), damage.parts(bytes, 2));
                session = damage
                    .parts(bytes, 5)
                    .last()
                    .and_then(|part| damage.decode("tensorflow.SessionMetadata", part));
            }
            InputType::StepStats => step_stats.push(bytes),
            InputType::CostGraphDef => cost_graphs.push(bytes),
            _ => {}
        }
        let traced = executions.read(
            &step_stats,
            keys,
            tag,
            !cost_graphs.is_empty(),
            &mut damage,
            rows,
        );
        let host = traced.host.or(rows.strings.intern(UNKNOWN_HOST));

        let mut cost_graph = proto::CostGraphDef::default();
        for part in cost_graphs.into_iter().filter_map(|part| {
            damage.decode::<proto::CostGraphDef>("tensorflow.CostGraphDef", part)
        }) {
            cost_graph.node.extend(part.node);
            cost_graph.cost.extend(part.cost);
        }
        costs::push_cost_graph(&cost_graph, keys, host, &traced.op_types, rows);
        let name = input_type.message_name();
        match input_type {
            InputType::OpPerformanceList => {
                costs::push_op_performance(
                    &damage.decode(name, bytes).unwrap_or_default(),
                    keys,
                    host,
                    rows,
                );
            }
            InputType::HostComputeMetadata => {
                let metadata: tf2xla::HostComputeMetadata =
                    damage.decode(name, bytes).unwrap_or_default();
                graph::host_transfers::push_metadata(&metadata, origin, keys.profile_id, rows);
            }
            InputType::ConfigProto => {
                if let Some(config) = damage.decode(name, bytes) {
                    graph::config::Config::new(config, keys.profile_id, None).push(0, origin, rows);
                }
            }
            _ => {}
        }
        graphs
            .into_iter()
            .for_each(|graph| graph.push(origin, keys, host, rows));
        if step_stats.len() > 1 {
            let message = "holds several step_stats, which are read as one step. Save each step to its own file";
            self.problems.push(Problem {
                byte_offset: self.record_offset,
                ..Problem::new(Code::MergedMessages, message)
            });
        }

        let Rows {
            tables, strings, ..
        } = rows;
        let costs = cost_graph
            .cost
            .iter()
            .map(|cost| (cost.dimension.as_str(), cost.cost.to_string()));
        let costs: std::collections::BTreeMap<_, _> = costs.collect();
        let costs: Vec<_> = costs
            .iter()
            .map(|(name, cost)| (strings.intern(name), strings.intern(cost)))
            .collect();
        tables.profiles.push(ProfileRow {
            run: keys.run,
            profile_id: keys.profile_id,
            step: keys.step,
            source_id: origin.source_id,
            host,
            message_type: strings.intern(input_type.name()),
            tag,
            capture: strings.optional(origin.capture),
            wall_time: self.wall_time_micros,
            origin_ns: traced.origin_ns,
            byte_offset: self.record_offset.map(|offset| offset as i64),
            is_partial: self.problems.status.lost_data(),
            fingerprint: traced.fingerprint,
            session_name: strings.optional(session.as_ref().map(|session| &session.name)),
            session_version: session.map(|session| session.version),
            aggregated_costs: (!costs.is_empty()).then_some(&costs),
        });
        rows.tally.profiles += 1;
        rows.tally.fingerprints.extend(traced.fingerprint);
        rows.problems.extend(self.problems);
    }
}
