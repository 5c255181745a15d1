//! Graphs: their nodes, and the host transfers and session settings declared inside them.

pub(in crate::formats) mod attrs;
pub(in crate::formats) mod config;
mod fingerprint;
pub(in crate::formats) mod host_transfers;

use foldhash::HashSet;

use self::config::Configs;
use self::host_transfers::Declared;
use super::message::Damage;
use crate::formats::{Keys, Origin};
use crate::hash;
use crate::proto::{GraphDef, NodeDef};
use crate::tables::device;
use crate::tables::graphs::{GraphNodeRow, ProfileGraphRow};
use crate::tables::{Rows, Sym};

/// What a source's graphs have held so far, so that each thing is stored once.
#[derive(Default)]
pub(in crate::formats) struct Catalog {
    graph_ids: HashSet<i64>,
    transfers: Declared,
    configs: Configs,
}

/// A graph in a profile.
pub(in crate::formats) struct GraphUse {
    graph_id: i64,
    role: &'static str,
    /// Present the first time only.
    graph: Option<Box<GraphDef>>,
}

/// The main graph's nodes, and then each library function's with its name.
fn scopes(graph: &GraphDef) -> impl Iterator<Item = (Option<&str>, &[NodeDef])> {
    let functions = graph.library.iter().flat_map(|library| &library.function);
    let named = functions.map(|function| {
        (
            function.signature.as_ref().map(|op| &op.name[..]),
            &function.node_def[..],
        )
    });
    std::iter::once((None, &graph.node[..])).chain(named)
}

impl Catalog {
    pub(in crate::formats) fn register(
        &mut self,
        bytes: &[u8],
        role: &'static str,
        source_id: i64,
        profile_id: i64,
        damage: &mut Damage<'_>,
    ) -> GraphUse {
        // The source is part of the id, so that a join on `graph_id` alone never doubles rows.
        let graph_id = hash::id(source_id as u64, fingerprint::of_graph(bytes));
        let graph = if self.graph_ids.insert(graph_id) {
            damage.decode::<GraphDef>("tensorflow.GraphDef", bytes)
        } else {
            None
        };
        for (_, nodes) in graph.iter().flat_map(scopes) {
            self.transfers.add(nodes, profile_id);
            self.configs.add(nodes, profile_id, damage);
        }
        GraphUse {
            graph_id,
            role,
            graph: graph.map(Box::new),
        }
    }

    /// Pushes what can only be known to be distinct once the source has ended.
    pub(in crate::formats) fn push_declarations(self, origin: &Origin<'_>, rows: &mut Rows) {
        self.transfers.push(origin, rows);
        self.configs.push(origin, rows);
    }
}

impl GraphUse {
    pub(in crate::formats) fn push(
        self,
        origin: &Origin<'_>,
        keys: Keys,
        profile_host: Sym,
        rows: &mut Rows,
    ) {
        let Rows {
            tables, strings, ..
        } = rows;
        let (
            Keys {
                run,
                profile_id,
                step,
            },
            graph_id,
        ) = (keys, self.graph_id);
        tables.profile_graphs.push(ProfileGraphRow {
            run,
            profile_id,
            step,
            graph_id,
            role: strings.intern(self.role),
        });
        for (function_name, nodes) in self.graph.iter().flat_map(|graph| scopes(graph)) {
            for node in nodes {
                let inputs: Vec<_> = node
                    .input
                    .iter()
                    .map(|input| strings.intern(input))
                    .collect();
                let attrs = attrs::as_pairs(&node.attr, strings);
                tables.graph_nodes.push(GraphNodeRow {
                    run,
                    source_id: origin.source_id,
                    profile_id,
                    graph_id,
                    function_name: strings.optional(function_name),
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
