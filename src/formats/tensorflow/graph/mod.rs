//! Graphs: their nodes, and the host transfers and session settings declared inside them.
//!
//! A GraphDef is a list of nodes and a library of functions, each with nodes of its own. A node has
//! a name, an op type, a device, the names of its inputs and a map of attributes. See
//! proto/graph.proto.
//!
//! Every traced step of a job can carry the same graphs. So `graph_nodes` holds each graph once for
//! a source, and `profile_graphs` says which profiles have it.

pub(super) mod attrs;
pub(super) mod config;
mod fingerprint;
mod host_ops;
pub(super) mod host_transfers;

use foldhash::HashSet;

use self::config::DistinctConfigs;
use self::host_transfers::DistinctTransfers;
use super::damage::DamageLog;
use crate::formats::{Keys, Origin};
use crate::hash;
use crate::proto::{GraphDef, NodeDef};
use crate::tables::graphs::{GraphNodeRow, ProfileGraphRow};
use crate::tables::{Rows, Sym, device};

/// A GraphDef in wire format, as it is found in a profile.
pub(super) struct EncodedGraph<'a> {
    /// What the graph is to its profile: the value in `profile_graphs.role`.
    pub role: &'static str,
    pub bytes: &'a [u8],
}

/// What a source's graphs have held so far, so that each thing is stored once.
#[derive(Default)]
pub(in crate::formats) struct SeenGraphs {
    graph_ids: HashSet<i64>,
    transfers: DistinctTransfers,
    configs: DistinctConfigs,
}

impl SeenGraphs {
    /// Gives a graph its id, and decodes it if this is the first time that the source has it.
    pub(super) fn register(
        &mut self,
        encoded: &EncodedGraph<'_>,
        source_id: i64,
        profile_id: i64,
        damage: &mut DamageLog<'_>,
    ) -> GraphUse {
        // The source is part of the id, so that a join on `graph_id` alone never doubles rows.
        let graph_id = hash::id(source_id as u64, fingerprint::of_graph(encoded.bytes));
        let mut new_graph = None;
        if self.graph_ids.insert(graph_id)
            && let Some(graph) = damage.decode::<GraphDef>("tensorflow.GraphDef", encoded.bytes)
        {
            for scope in scopes(&graph) {
                self.transfers.add(scope.nodes, profile_id);
                self.configs.add(scope.nodes, profile_id, damage);
            }
            new_graph = Some(Box::new(graph));
        }
        GraphUse {
            graph_id,
            role: encoded.role,
            new_graph,
        }
    }

    /// Pushes the host transfers and the configs. A later graph can know more about a transfer, so
    /// this waits until the source has ended.
    pub(in crate::formats) fn push_declarations(self, origin: &Origin<'_>, rows: &mut Rows) {
        self.transfers.push(origin, rows);
        self.configs.push(origin, rows);
    }
}

/// A graph in a profile.
pub(super) struct GraphUse {
    graph_id: i64,
    role: &'static str,
    /// The graph itself, if this is its first use in the source.
    new_graph: Option<Box<GraphDef>>,
}

impl GraphUse {
    pub(super) fn push(self, origin: &Origin<'_>, keys: Keys, profile_host: Sym, rows: &mut Rows) {
        let strings = &mut rows.strings;
        rows.tables.profile_graphs.push(ProfileGraphRow {
            run: keys.run,
            profile_id: keys.profile_id,
            step: keys.step,
            graph_id: self.graph_id,
            role: strings.intern(self.role),
        });
        let Some(graph) = self.new_graph else { return };
        for scope in scopes(&graph) {
            for node in scope.nodes {
                let inputs: Vec<_> = node
                    .input
                    .iter()
                    .map(|input| strings.intern(input))
                    .collect();
                let attrs = attrs::as_pairs(&node.attr, strings);
                rows.tables.graph_nodes.push(GraphNodeRow {
                    run: keys.run,
                    source_id: origin.source_id,
                    profile_id: keys.profile_id,
                    graph_id: self.graph_id,
                    function_name: strings.optional(scope.function_name),
                    node_name: strings.intern(&node.name),
                    op_type: strings.intern(&node.op),
                    host: strings
                        .optional(device::host(&node.device))
                        .or(profile_host),
                    device: strings.optional(device::normalise(&node.device)),
                    device_name: strings.intern(&node.device),
                    inputs: Some(&inputs),
                    attrs: Some(&attrs),
                });
            }
        }
    }
}

/// Nodes that can name each other as inputs: those of the main graph, or of one function.
struct NodeScope<'a> {
    function_name: Option<&'a str>,
    nodes: &'a [NodeDef],
}

/// The main graph, and then each function of its library.
fn scopes(graph: &GraphDef) -> Vec<NodeScope<'_>> {
    let mut scopes = vec![NodeScope {
        function_name: None,
        nodes: &graph.node,
    }];
    if let Some(library) = &graph.library {
        for function in &library.function {
            let signature = function.signature.as_ref();
            scopes.push(NodeScope {
                function_name: signature.map(|signature| signature.name.as_str()),
                nodes: &function.node_def,
            });
        }
    }
    scopes
}
