//! Makes small PyTorch traces. Times are in µs.

use serde_json::{Value, json};

/// What the times of a trace count from.
pub const BASE_NS: i64 = 1_700_000_000_000_000_000;

/// A slice of the host's main thread.
pub fn host(category: &str, name: &str, start: i64, duration: i64, args: Value) -> Value {
    json!({"ph": "X", "cat": category, "name": name, "pid": 90, "tid": 90, "ts": start, "dur": duration, "args": args})
}

pub fn op(name: &str, start: i64, duration: i64) -> Value {
    host("cpu_op", name, start, duration, json!({}))
}

pub fn annotation(name: &str, start: i64, duration: i64) -> Value {
    host("user_annotation", name, start, duration, json!({}))
}

pub fn frame(name: &str, start: i64, duration: i64) -> Value {
    host("python_function", name, start, duration, json!({}))
}

pub fn step(number: i64, start: i64, duration: i64) -> Value {
    annotation(&format!("ProfilerStep#{number}"), start, duration)
}

pub fn call(name: &str, start: i64, duration: i64, correlation: i64) -> Value {
    let args = json!({"correlation": correlation});
    host("cuda_runtime", name, start, duration, args)
}

pub fn launch(start: i64, duration: i64, correlation: i64) -> Value {
    call("cudaLaunchKernel", start, duration, correlation)
}

pub fn gpu(category: &str, name: &str, start: i64, duration: i64, correlation: i64) -> Value {
    let args = json!({"device": 0, "stream": 7, "correlation": correlation});
    json!({"ph": "X", "cat": category, "name": name, "pid": 0, "tid": 7, "ts": start, "dur": duration, "args": args})
}

pub fn kernel(name: &str, start: i64, duration: i64, correlation: i64) -> Value {
    gpu("kernel", name, start, duration, correlation)
}

/// An allocation or a free on the GPU, with the gauge after it.
pub fn memory(time: i64, bytes: i64, address: i64, in_use_bytes: i64) -> Value {
    let args = json!({"Device Type": 1, "Device Id": 0, "Addr": address, "Bytes": bytes,
        "Total Allocated": in_use_bytes, "Total Reserved": 1 << 21});
    json!({"ph": "i", "cat": "cpu_instant_event", "s": "t", "name": "[memory]", "pid": 90, "tid": 90, "ts": time, "args": args})
}

/// The event with more args.
pub fn with(mut event: Value, args: Value) -> Value {
    let more = args.as_object().unwrap().clone();
    event["args"].as_object_mut().unwrap().extend(more);
    event
}

fn document(events: impl IntoIterator<Item = Value>) -> Value {
    let events: Vec<_> = events.into_iter().collect();
    json!({"schemaVersion": 1, "baseTimeNanoseconds": BASE_NS, "traceEvents": events})
}

pub fn trace(events: impl IntoIterator<Item = Value>) -> String {
    document(events).to_string()
}

pub fn trace_of_rank(rank: i64, events: impl IntoIterator<Item = Value>) -> String {
    let mut document = document(events);
    document["distributedInfo"] = json!({"backend": "nccl", "rank": rank, "world_size": 2});
    document["host_name"] = json!("one machine");
    document.to_string()
}
