//! Every recorded field reaches a column with its value, however the message was encoded.

use std::fmt::Display;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use proptest::prelude::*;
use prost::Message;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use steplake::{ExportOptions, InputType};

use super::generate::{any_encoding_of, bytes_field, fixed_field, varint_field};
use super::{Tables, inputs};
use crate::support::proto::profiler::{XSpace, XStat, x_event::Data, x_stat::Value};
use crate::support::proto::{self, tf2xla::HostComputeMetadata};
use crate::support::{descriptor, seeded};

/// Exports, and reads the files back with the parquet crate.
fn through_parquet(input_type: InputType, bytes: &[u8]) -> Tables {
    let (lake, mut tables) = (tempfile::tempdir().unwrap(), Tables::default());
    inputs(input_type, bytes)
        .export(lake.path(), &ExportOptions::default())
        .unwrap();
    for path in glob::glob(&format!("{}/*/*-*.parquet", lake.path().display()))
        .unwrap()
        .map(Result::unwrap)
    {
        let table = path
            .parent()
            .unwrap()
            .file_name()
            .unwrap()
            .to_str()
            .unwrap();
        let reader =
            ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(&path).unwrap()).unwrap();
        reader
            .build()
            .unwrap()
            .for_each(|batch| tables.add(table, &batch.unwrap()));
    }
    tables
}

/// Checks `odd` against prost's own encoding of it, and returns prost's view with the Parquet's.
fn decode_both_ways<M: Message + Default>(input_type: InputType, odd: &[u8]) -> (M, Tables) {
    let message = M::decode(odd).unwrap();
    // An empty file is refused, so both get a field that no reader knows.
    let [odd, usual] =
        [odd, &message.encode_to_vec()].map(|bytes| [&bytes_field(99, b"\0"), bytes].concat());
    let tables = through_parquet(input_type, &usual);
    assert_eq!(Tables::read(input_type, &odd), tables);
    (message, tables)
}

macro_rules! row {
    ($($cell:expr),+ $(,)?) => { vec![$($cell.to_string()),+] };
}

fn or_null(value: Option<impl Display>) -> String {
    value.map_or_else(|| "NULL".to_owned(), |value| value.to_string())
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!(
        "[{}]",
        items
            .into_iter()
            .map(|item| item.to_string())
            .collect::<Vec<_>>()
            .join(", ")
    )
}

fn dim_names(shape: Option<&proto::TensorShapeProto>) -> String {
    or_null(
        shape
            .filter(|it| it.dim.iter().any(|dim| !dim.name.is_empty()))
            .map(|it| list(it.dim.iter().map(|dim| &dim.name))),
    )
}

const BUFFER: &str =
    "requested_bytes allocated_bytes allocator_name allocation_id has_single_reference ptr";

fn buffer(it: Option<&proto::AllocationDescription>) -> Vec<String> {
    let cells = |it: &proto::AllocationDescription| {
        row![
            it.requested_bytes,
            it.allocated_bytes,
            it.allocator_name,
            it.allocation_id,
            it.has_single_reference,
            it.ptr as i64
        ]
    };
    it.map_or_else(|| vec!["NULL".to_owned(); 6], cells)
}

fn stat_cells(stat: &XStat) -> Vec<String> {
    let mut cells = row![stat.metadata_id, "NULL", "NULL", "NULL", "NULL"];
    match &stat.value {
        Some(Value::Int64Value(value)) => cells[1] = value.to_string(),
        Some(Value::Uint64Value(value)) => cells[2] = (*value as i64).to_string(),
        Some(Value::RefValue(value)) => cells[3] = (*value as i64).to_string(),
        Some(Value::BytesValue(value)) => {
            cells[4] = value.iter().map(|byte| format!("{byte:02x}")).collect()
        }
        _ => {}
    }
    cells
}

fn sorted(mut rows: Vec<Vec<String>>) -> Vec<Vec<String>> {
    rows.sort();
    rows
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn step_stats_come_back_field_for_field(odd in any_encoding_of("StepStats")) {
        let (message, tables): (proto::StepStats, _) = decode_both_ways(InputType::StepStats, &odd);
        let [mut nodes, mut memory, mut records, mut outputs, mut referenced] = <[Vec<Vec<String>>; 5]>::default();
        let executions = message.dev_stats.iter().flat_map(|device| device.node_stats.iter().map(move |node| (device, node)));
        for (id, (device, it)) in executions.enumerate() {
            let stats = it.memory_stats.as_ref();
            nodes.push(row![
                id, device.device, it.node_name, it.timeline_label, it.thread_id, or_null(device.thread_names.get(&it.thread_id)),
                it.all_start_micros, it.op_start_rel_micros, it.op_end_rel_micros, it.all_end_rel_micros, it.scheduled_micros,
                it.all_start_nanos, it.op_start_rel_nanos, it.op_end_rel_nanos, it.all_end_rel_nanos, it.scheduled_nanos,
                or_null(stats.map(|it| it.temp_memory_size)), or_null(stats.map(|it| it.persistent_memory_size)),
                or_null(stats.map(|it| it.device_temp_memory_size)), or_null(stats.map(|it| it.device_persistent_memory_size)),
                or_null(stats.map(|it| list(&it.persistent_tensor_alloc_ids))),
                or_null(stats.map(|it| list(&it.device_persistent_tensor_alloc_ids))),
            ]);
            for used in &it.memory {
                let cells = row![id, used.total_bytes, used.peak_bytes, used.live_bytes, used.allocator_bytes_in_use];
                // An unnamed allocator takes its device's name.
                prop_assert!(used.allocator_name.is_empty() || tables.0["node_memory"][memory.len()]["allocator_name"] == used.allocator_name);
                memory.push(cells);
                let up_to_a_pebibyte = |bytes: i64| or_null(Some(bytes).filter(|it| it.unsigned_abs() <= 1 << 50));
                records.extend(used.allocation_records.iter().map(|record| row![id, it.node_name, record.alloc_micros, up_to_a_pebibyte(record.alloc_bytes)]));
            }
            for output in &it.output {
                let tensor = output.tensor_description.as_ref();
                let shape = tensor.and_then(|it| it.shape.as_ref());
                let dims = shape.filter(|it| !it.unknown_rank || !it.dim.is_empty()).map(|it| list(it.dim.iter().map(|dim| dim.size)));
                let cells = row![id, output.slot, or_null(dims), dim_names(shape), shape.is_some_and(|it| it.unknown_rank)];
                outputs.push([cells, buffer(tensor.and_then(|it| it.allocation_description.as_ref()))].concat());
            }
            referenced.extend(it.referenced_tensor.iter().map(|it| [row![id], buffer(Some(it))].concat()));
        }
        let columns = "exec_id device_name node_name timeline_label thread_id thread_name all_start_micros op_start_rel_micros \
            op_end_rel_micros all_end_rel_micros scheduled_micros all_start_nanos op_start_rel_nanos op_end_rel_nanos \
            all_end_rel_nanos scheduled_nanos temp_memory_size persistent_memory_size device_temp_memory_size \
            device_persistent_memory_size persistent_tensor_alloc_ids device_persistent_tensor_alloc_ids";
        prop_assert_eq!(tables.select("node_stats", columns), nodes);
        prop_assert_eq!(tables.select("node_memory", "exec_id total_bytes peak_bytes live_bytes allocator_bytes_in_use"), memory);
        prop_assert_eq!(tables.select("allocations", "exec_id node_name alloc_micros alloc_bytes"), records);
        prop_assert_eq!(tables.select("node_outputs", &format!("exec_id slot shape dim_names unknown_rank {BUFFER}")), outputs);
        prop_assert_eq!(tables.select("referenced_tensors", &format!("exec_id {BUFFER}")), referenced);
    }

    #[test]
    fn host_transfers_come_back_field_for_field(odd in any_encoding_of("tf2xla.HostComputeMetadata")) {
        let (message, tables): (HostComputeMetadata, _) = decode_both_ways(InputType::HostComputeMetadata, &odd);
        let mut expected = Vec::new();
        for (direction, transfers) in [("device_to_host", &message.device_to_host), ("host_to_device", &message.host_to_device)] {
            for transfer in transfers {
                for (index, tensor) in transfer.metadata.iter().enumerate() {
                    let shape = tensor.shape.as_ref();
                    let dims = shape.filter(|it| !it.unknown_rank).map(|it| list(it.dim.iter().map(|dim| dim.size)));
                    expected.push(row![direction, transfer.key, index, tensor.channel_id, or_null(dims), dim_names(shape)]);
                }
                expected.extend(transfer.metadata.is_empty().then(|| row![direction, transfer.key, "NULL", "NULL", "NULL", "NULL"]));
            }
        }
        prop_assert_eq!(tables.select("host_transfers", "direction key tensor_index channel_id shape dim_names"), expected);
    }

    #[test]
    fn op_costs_come_back_field_for_field(odd in any_encoding_of("OpPerformanceList")) {
        let (message, tables): (proto::OpPerformanceList, _) = decode_both_ways(InputType::OpPerformanceList, &odd);
        let cells = |it: &proto::OpPerformance| {
            let memory = it.op_memory.as_ref();
            row![
                it.node, it.compute_cost, it.compute_time, it.memory_time, it.temporary_memory_size,
                or_null(memory.map(|it| list(&it.output_memory))), or_null(memory.map(|it| it.temp_memory)),
                or_null(memory.map(|it| it.persistent_memory)), or_null(memory.map(|it| it.device_temp_memory)),
                or_null(memory.map(|it| it.device_persistent_memory)),
            ]
        };
        let columns = "node_name compute_cost compute_time memory_time temporary_memory_size output_memory temp_memory \
            persistent_memory device_temp_memory device_persistent_memory";
        prop_assert_eq!(tables.select("op_costs", columns), message.op_performance.iter().map(cells).collect::<Vec<_>>());
    }

    #[test]
    fn xspace_events_and_stats_all_come_back(odd in any_encoding_of("profiler.XSpace")) {
        let (message, tables): (XSpace, _) = decode_both_ways(InputType::XSpace, &odd);
        let [mut events, mut stats] = <[Vec<Vec<String>>; 2]>::default();
        let lines = message.planes.iter().flat_map(|plane| plane.lines.iter().map(move |line| (plane, line)));
        for (line_index, (plane, line)) in lines.enumerate() {
            for event in &line.events {
                let (offset_ps, occurrences) = match event.data {
                    Some(Data::NumOccurrences(count)) => (None, Some(count)),
                    Some(Data::OffsetPs(offset_ps)) => (Some(offset_ps), None),
                    None => (Some(0), None),
                };
                let name = plane.event_metadata.get(&event.metadata_id).map(|it| &it.name);
                events.push(row![plane.name, line_index, event.metadata_id, or_null(name), or_null(offset_ps), event.duration_ps, or_null(occurrences)]);
                for (index, stat) in event.stats.iter().enumerate() {
                    let name_of = |id: i64| plane.stat_metadata.get(&id).map(|it| &it.name);
                    let text = match &stat.value {
                        Some(Value::StrValue(text)) => Some(text),
                        Some(Value::RefValue(id)) => name_of(*id as i64),
                        _ => None,
                    };
                    stats.push([row![index, or_null(name_of(stat.metadata_id)), or_null(text)], stat_cells(stat)].concat());
                }
            }
        }
        const STAT: &str = "stat_id int64_value uint64_value ref_value bytes_value";
        let event_columns = "plane line_index metadata_id name offset_ps duration_ps num_occurrences";
        prop_assert_eq!(sorted(tables.select("events", event_columns)), sorted(events));
        prop_assert_eq!(sorted(tables.select("event_stats", &format!("stat_index name str_value {STAT}"))), sorted(stats));
        let plane_stats: Vec<_> = message.planes.iter().flat_map(|plane| &plane.stats).map(stat_cells).collect();
        prop_assert_eq!(tables.select("plane_stats", STAT), plane_stats);
        let metadata = message.planes.iter().flat_map(|plane| plane.event_metadata.values());
        prop_assert_eq!(tables.select("event_metadata_stats", STAT), metadata.flat_map(|it| &it.stats).map(stat_cells).collect::<Vec<_>>());
    }
}

/// The path to each scalar field under `message`.
fn leaves(message: &MessageDescriptor) -> Vec<Vec<FieldDescriptor>> {
    let paths = |field: FieldDescriptor| match field.kind() {
        // Attributes and constant values are kept as a summary, and a map's key stands for the `id` in its value.
        Kind::Message(inner) if matches!(inner.name(), "AttrValue" | "TensorProto") => Vec::new(),
        _ if field.name() == "id" && message.name().ends_with("Metadata") => Vec::new(),
        Kind::Message(inner) => leaves(&inner)
            .into_iter()
            .map(|rest| [vec![field.clone()], rest].concat())
            .collect(),
        _ => vec![vec![field]],
    };
    message.fields().flat_map(paths).collect()
}

/// Sets each field of `proto/` alone to a telling value, and looks for that value in the tables.
/// So adding a field there fails this test until the field has a column.
#[test]
fn every_field_in_proto_has_a_column() {
    let roots = [
        ("StepStats", InputType::StepStats),
        ("OpPerformanceList", InputType::OpPerformanceList),
        ("tf2xla.HostComputeMetadata", InputType::HostComputeMetadata),
        ("CostGraphDef", InputType::CostGraphDef),
        ("profiler.XSpace", InputType::XSpace),
    ];
    let mut checked = 0;
    for (name, input_type) in roots {
        for path in leaves(&descriptor(name)) {
            let (leaf, parents) = path.split_last().unwrap();
            let (field, shown) = match leaf.kind() {
                Kind::String => (bytes_field(leaf.number(), b"telling"), "telling"),
                Kind::Bytes => (bytes_field(leaf.number(), b"\xab\xcd\xef"), "abcdef"),
                Kind::Double => (
                    fixed_field(leaf.number(), &987.25_f64.to_le_bytes()),
                    "987.25",
                ),
                Kind::Float => (
                    fixed_field(leaf.number(), &987.25_f32.to_le_bytes()),
                    "987.25",
                ),
                Kind::Enum(_) => (varint_field(leaf.number(), 14), "bfloat16"),
                // A tensor of unknown rank shows as a shape that is NULL instead of empty.
                Kind::Bool => (
                    varint_field(leaf.number(), 1),
                    if leaf.name() == "unknown_rank" {
                        "NULL"
                    } else {
                        "true"
                    },
                ),
                _ => (varint_field(leaf.number(), 987_654), "987654"),
            };
            let count = |field: Vec<u8>| {
                let message = parents
                    .iter()
                    .rev()
                    .fold(field, |body, parent| bytes_field(parent.number(), &body));
                let tables = Tables::read(input_type, &[bytes_field(99, b"\0"), message].concat());
                tables
                    .0
                    .values()
                    .flatten()
                    .flat_map(|row| row.values())
                    .filter(|cell| cell.contains(shown))
                    .count()
            };
            let names: Vec<_> = path.iter().map(FieldDescriptor::name).collect();
            assert!(
                count(field) > count(Vec::new()),
                "{name}.{} reaches no column",
                names.join(".")
            );
            checked += 1;
        }
    }
    assert!(checked > 150, "only {checked} fields were found");
}
