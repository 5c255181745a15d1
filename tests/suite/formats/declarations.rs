//! Graphs, and the host transfers, settings and costs that come with them.

use super::generate::bytes_field;
use super::message;
use crate::support::files::{encode, event_log};
use crate::support::{rows, sample, session, session_on_bytes};

fn node(name: &str, op: &str, inputs: &[&str], attrs: &[(&str, &str)]) -> String {
    let inputs: String = inputs
        .iter()
        .map(|input| format!("input: '{input}' "))
        .collect();
    let attrs: String = attrs
        .iter()
        .map(|(key, value)| format!("attr {{ key: '{key}' value {{ {value} }} }} "))
        .collect();
    format!("{{ name: '{name}' op: '{op}' {inputs} {attrs} }} ")
}

#[test]
fn a_graph_is_stored_once_whatever_the_order_of_its_attributes() {
    let attr = |key: &str| {
        encode(
            "NodeDef",
            &format!("attr {{ key: '{key}' value {{ i: 1 }} }}"),
        )
    };
    let step = |op: &str, first: &str, second: &str| {
        let node = [
            encode(
                "NodeDef",
                &format!("name: 'n' op: '{op}' input: ['a:1', '^b']"),
            ),
            attr(first),
            attr(second),
        ];
        bytes_field(3, &bytes_field(1, &node.concat()))
    };
    let session = session_on_bytes(event_log([
        step("Add", "x", "y"),
        step("Add", "y", "x"),
        step("Mul", "x", "y"),
    ]));
    assert_eq!(
        rows(&session, "SELECT op_type, inputs, attrs FROM graph_nodes"),
        ["Add,[a:1, ^b],{x: 1, y: 1}", "Mul,[a:1, ^b],{x: 1, y: 1}"]
    );
    let sql = "SELECT step, role, op_type FROM profile_graphs JOIN graph_nodes USING (graph_id) ORDER BY 1";
    assert_eq!(
        rows(&session, sql),
        ["0,partition,Add", "1,partition,Add", "2,partition,Mul"]
    );
}

#[test]
fn real_logs_keep_one_logged_graph_and_one_partition_graph() {
    let sql =
        "SELECT role, count(*), count(DISTINCT graph_id) FROM profile_graphs GROUP BY 1 ORDER BY 1";
    // The TF1 writer logs the graph twice: alone, and in a MetaGraphDef.
    assert_eq!(
        rows(&session(sample("recorded/logs/wide")), sql),
        ["graph,2,1", "partition,12,1"]
    );
    let traced_function = session(sample("recorded/tf2_graph"));
    let sql =
        "SELECT DISTINCT op_type FROM graph_nodes WHERE op_type IN ('MatMul', 'Relu') ORDER BY 1";
    assert_eq!(rows(&traced_function, sql), ["MatMul", "Relu"]);
}

#[test]
fn host_transfers_count_once_from_either_end_and_in_functions() {
    let shape = "list { shape { dim { size: 3 } dim { size: 5 } } }";
    let (floats, ints) = ("list { type: DT_FLOAT }", "list { type: DT_INT64 }");
    let host_side = [
        node(
            "at_host",
            "_XlaRecvAtHost",
            &["dynamic_key"],
            &[("key", "s: 'out'"), ("Toutputs", floats)],
        ),
        node(
            "from_host",
            "_XlaSendFromHostV2",
            &["y", "dynamic_key"],
            &[("key", "s: 'back'"), ("Tinputs", ints)],
        ),
        node(
            "lonely",
            "_XlaRecvAtHost",
            &[],
            &[
                ("key", "s: 'other'"),
                ("Toutputs", ints),
                ("_output_shapes", shape),
            ],
        ),
    ];
    let device_side = [
        node("x", "Relu", &[], &[("_output_shapes", shape)]),
        node(
            "compute",
            "XlaHostCompute",
            &["x:activations:0"],
            &[
                ("key", "s: 'shared'"),
                ("send_key", "s: 'out'"),
                ("recv_key", "s: 'back'"),
                ("Tinputs", floats),
                ("Toutputs", ints),
                ("shapes", shape),
                ("shape_inference_graph", "func { name: 'infer' }"),
            ],
        ),
    ];
    let graph = format!(
        "node {} library {{ function {{ signature {{ name: 'f' }} node_def {} }} }}",
        host_side.join("node "),
        device_side.join("node_def ")
    );
    let session = message("GraphDef", &graph);
    let expected = [
        "back,host_to_device,int64,NULL,compute",
        "other,device_to_host,int64,120,lonely",
        "out,device_to_host,float32,60,compute",
    ];
    assert_eq!(
        rows(
            &session,
            "SELECT key, direction, dtype, size_bytes, node_name FROM host_transfers ORDER BY 1"
        ),
        expected
    );
    assert_eq!(
        rows(
            &session,
            "SELECT node_name FROM graph_nodes WHERE function_name = 'f'"
        ),
        ["x", "compute"]
    );
}

#[test]
fn configs_in_a_saved_model_are_kept_once_each() {
    let call = |name: &str, config: &str| {
        let escaped: String = encode("ConfigProto", config)
            .iter()
            .map(|byte| format!("\\{byte:03o}"))
            .collect();
        node(
            name,
            "StatefulPartitionedCall",
            &[],
            &[("config_proto", &format!("s: '{escaped}'"))],
        )
    };
    let limited = "gpu_options { experimental { virtual_devices { memory_limit_mb: [100.9, 7] } } } \
                   graph_options { rewrite_options { remapping: OFF } }";
    let soft = "allow_soft_placement: true";
    let model = format!(
        "saved_model_schema_version: 1 meta_graphs {{ graph_def {{ node {} node {} library {{ function {{ node_def {} node_def {} }} }} }} }}",
        call("a", soft),
        call("unset", ""),
        call("again", soft),
        call("b", limited)
    );
    let session = message("SavedModel", &model);
    let sql = "SELECT node_name, allow_soft_placement, gpu_memory_limit, gpu_memory_fraction FROM session_configs";
    assert_eq!(
        rows(&session, sql),
        ["a,true,NULL,NULL", "b,false,104857600,NULL"]
    );
    assert_eq!(
        rows(&session, "SELECT config_json FROM session_configs LIMIT 1"),
        [r#"{"allow_soft_placement":true}"#]
    );
    let sql = "SELECT setting, value FROM config_settings WHERE setting LIKE 'graph%'";
    assert_eq!(
        rows(&session, sql),
        ["graph_options.rewrite_options.remapping,OFF"]
    );
}

#[test]
fn cost_graph_nodes_get_nanoseconds_and_the_type_of_their_execution() {
    let session = message(
        "RunMetadata",
        "step_stats { dev_stats { device: '/job:w/task:1/cpu:0' node_stats { node_name: 'a' timeline_label: 'a = Relu(x)' } } }
         cost_graph { node { name: '_SOURCE' temporary_memory_size: -1 }
                      node { name: 'a' device: '/job:w/task:1/cpu:0' compute_cost: 12 output_info { size: 64 } output_info { size: -1 } } }",
    );
    let sql = "SELECT node_name, op_type, host, device, compute_cost_ns, temp_memory, output_memory FROM op_costs";
    assert_eq!(
        rows(&session, sql),
        [
            "_SOURCE,NULL,/job:w/task:1,NULL,0,NULL,[]",
            "a,Relu,/job:w/task:1,CPU:0,12000,0,[64, -1]"
        ]
    );
}
