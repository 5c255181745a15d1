//! Where the traced steps, the costs and the graphs are in each of TensorFlow's messages.
//!
//! ```text
//! RunMetadata                  SavedModel
//!   1 step_stats                 2 meta_graphs, repeated
//!   2 cost_graph                     2 graph_def
//!   3 partition_graphs, repeated
//!   4 function_graphs, repeated
//!       1 partition_graphs, repeated
//!       2 pre_optimization_graph
//!       3 post_optimization_graph
//!   5 session_metadata
//! ```
//!
//! See proto/run_metadata.proto and proto/graph.proto. The parts stay in wire format here, so that
//! damage to one of them does not cost the others.

use super::damage::DamageLog;
use super::graph::EncodedGraph;
use crate::formats::InputType;
use crate::proto::SessionMetadata;

// The fields of a RunMetadata.
const STEP_STATS: u32 = 1;
const COST_GRAPH: u32 = 2;
const PARTITION_GRAPHS: u32 = 3;
const FUNCTION_GRAPHS: u32 = 4;
const SESSION_METADATA: u32 = 5;

// The fields of one of its `function_graphs`.
const FUNCTION_PARTITION_GRAPHS: u32 = 1;
const PRE_OPTIMIZATION_GRAPH: u32 = 2;
const POST_OPTIMIZATION_GRAPH: u32 = 3;

/// The field of a SavedModel that holds its MetaGraphDefs.
const META_GRAPHS: u32 = 2;

/// The field of a MetaGraphDef that holds its graph.
const GRAPH_DEF: u32 = 2;

/// What a message holds about one run of a step.
///
/// A RunMetadata has each of these once. But messages that are written back to back read as one
/// message (Protocol Buffers, "Encoding"), in which each field then occurs several times.
#[derive(Default)]
pub(super) struct StepParts<'a> {
    pub step_stats: Vec<&'a [u8]>,
    pub cost_graphs: Vec<&'a [u8]>,
    pub session: Option<SessionMetadata>,
}

pub(super) fn step_parts<'a>(
    message: &'a [u8],
    input_type: InputType,
    damage: &mut DamageLog<'_>,
) -> StepParts<'a> {
    let mut parts = StepParts::default();
    match input_type {
        InputType::RunMetadata => {
            parts.step_stats = damage.nested_messages(message, STEP_STATS);
            parts.cost_graphs = damage.nested_messages(message, COST_GRAPH);
            if let Some(session) = damage.nested_messages(message, SESSION_METADATA).last() {
                parts.session = damage.decode("tensorflow.SessionMetadata", session);
            }
        }
        InputType::StepStats => parts.step_stats.push(message),
        InputType::CostGraphDef => parts.cost_graphs.push(message),
        _ => {}
    }
    parts
}

pub(super) fn graphs<'a>(
    message: &'a [u8],
    input_type: InputType,
    damage: &mut DamageLog<'_>,
) -> Vec<EncodedGraph<'a>> {
    let mut graphs = Vec::new();
    match input_type {
        InputType::GraphDef => graphs.push(EncodedGraph {
            role: "graph",
            bytes: message,
        }),
        InputType::MetaGraphDef => graphs.extend(graphs_in(message, GRAPH_DEF, "graph", damage)),
        InputType::SavedModel => {
            for meta_graph in damage.nested_messages(message, META_GRAPHS) {
                graphs.extend(graphs_in(meta_graph, GRAPH_DEF, "graph", damage));
            }
        }
        InputType::RunMetadata => {
            graphs.extend(graphs_in(message, PARTITION_GRAPHS, "partition", damage));
            for function in damage.nested_messages(message, FUNCTION_GRAPHS) {
                for (number, role) in [
                    (FUNCTION_PARTITION_GRAPHS, "function_partition"),
                    (PRE_OPTIMIZATION_GRAPH, "pre_optimization"),
                    (POST_OPTIMIZATION_GRAPH, "post_optimization"),
                ] {
                    graphs.extend(graphs_in(function, number, role, damage));
                }
            }
        }
        _ => {}
    }
    graphs
}

/// The graphs in field `number` of `container`.
fn graphs_in<'a>(
    container: &'a [u8],
    number: u32,
    role: &'static str,
    damage: &mut DamageLog<'_>,
) -> Vec<EncodedGraph<'a>> {
    let messages = damage.nested_messages(container, number);
    messages
        .into_iter()
        .map(|bytes| EncodedGraph { role, bytes })
        .collect()
}
