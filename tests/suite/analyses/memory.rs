//! The analyses of allocations.

use super::*;
use crate::support::sample;

#[test]
fn both_peaks_are_shown_and_the_holders_add_up() {
    let profile = sample("made/gpu_streams.pbtxt");
    assert_eq!(
        analyze(
            "memory_peak",
            &profile,
            "traced_peak_bytes peak_in_use_bytes peak_offset_ns"
        ),
        ["7000 91000 25000"]
    );
    assert_eq!(
        analyze(
            "live_at_peak",
            &profile,
            "name live_bytes scratch_bytes shape"
        ),
        ["net/conv 5000 4000 [10,25]", "net/side 2000 0 null"]
    );
    assert_eq!(
        analyze("live_at_peak top=1", &profile, "name live_bytes"),
        ["net/conv 5000", "(other holders) 2000"]
    );
}

#[test]
fn every_step_of_a_recorded_log_has_its_peak() {
    let log = sample("recorded/logs/wide");
    assert_eq!(
        analyze("memory_peak", &log, "traced_peak_bytes"),
        ["28716072"; 12]
    );
    let holders = analyze_json("live_at_peak top=3 step=7", &log);
    assert_eq!(
        holders
            .iter()
            .map(|row| row["live_bytes"].as_i64().unwrap())
            .sum::<i64>(),
        28_716_072
    );
    assert!(holders.iter().all(|row| row["step"] == 7));
}

#[test]
fn records_of_one_timestamp_are_taken_together() {
    let record = |(time, bytes)| {
        format!(
            "allocation_records {{ alloc_micros: {} alloc_bytes: {bytes} }}",
            ORIGIN_MICROS + time
        )
    };
    let records = [(1, 100), (2, 900), (2, -950), (3, 20)]
        .map(record)
        .join(" ");
    let text = cpu(
        0,
        &[node(
            "a",
            "Exp",
            0,
            5,
            &format!("memory {{ allocator_name: 'cpu' {records} }}"),
        )],
    );
    assert_eq!(
        analyze(
            "memory_peak",
            folder_with("step.pbtxt", text),
            "traced_peak_bytes peak_in_use_bytes"
        ),
        ["100 null"]
    );
}

#[test]
fn memory_from_before_the_trace_goes_to_the_remainder() {
    let stats = |bytes| {
        format!(
            "allocator_name=GPU_0_bfc;addr={};allocation_bytes={bytes}",
            if bytes == 50 { 2 } else { 1 }
        )
    };
    let host = Plane::new("/host:CPU")
        .line(1, "python", 0)
        .event("MemoryDeallocation", 1, 0, &stats(300))
        .event(
            "MemoryAllocation",
            2,
            0,
            &(stats(300) + ";tf_op=reuse;shape=[75]"),
        )
        .event("Upload", 3, 5, "")
        .event("MemoryAllocation", 4, 0, &stats(50));
    assert_eq!(
        analyze(
            "live_at_peak",
            xspace([host]),
            "name live_bytes shape allocated_in traced_peak_bytes"
        ),
        [
            "reuse 300 [75] null 50",
            "null 50 null Upload 50",
            "(remainder) -300 null null 50"
        ]
    );
}

#[test]
fn the_peak_in_use_is_split_into_what_is_reserved_and_what_was_there_before() {
    let gauges = |allocated, reserved| {
        format!("index_on_host=0;bytes_allocated={allocated};bytes_reserved={reserved}")
    };
    // Of 120 bytes from before the trace, 20 go. The gauge is highest within a nanosecond that also holds a free.
    let host = Plane::new("/host:CPU")
        .line(1, "python", 0)
        .event(
            "MemoryDeallocation",
            0,
            0,
            &(gauges(100, 0) + ";addr=1;allocation_bytes=20"),
        )
        .event(
            "MemoryAllocation",
            1,
            0,
            &(gauges(400, 0) + ";addr=1;allocation_bytes=300"),
        )
        .event("MemoryDeallocation", 2, 0, &(gauges(100, 0) + ";addr=1"))
        .event(
            "MemoryAllocation",
            3,
            0,
            &(gauges(150, 850) + ";addr=2;allocation_bytes=50"),
        )
        .event("MemoryDeallocation", 3, 0, &(gauges(100, 850) + ";addr=2"));
    let (profile, columns) = (
        xspace([host]),
        "traced_peak_bytes peak_in_use_bytes reserved_bytes before_trace_bytes",
    );
    assert_eq!(
        analyze("memory_peak", &profile, columns),
        ["280 1000 850 100"]
    );
    assert_eq!(
        analyze("memory_peak", sample("made/gpu_streams.pbtxt"), columns),
        ["7000 91000 null null"]
    );

    let (parts, page) = (
        "850 B reserved and 100 B from before the trace",
        profile.path().join("page.html"),
    );
    let screen = crate::steplake!["summary", profile.path()].exits(0).stdout;
    assert!(
        screen.contains(parts) && screen.contains("85% of TPU:0's peak of 1000 B is reserved"),
        "{screen}"
    );
    crate::steplake!["report", "-o", page, profile.path()].exits(0);
    assert!(std::fs::read_to_string(page).unwrap().contains(parts));
}

#[test]
fn the_timeline_keeps_the_peak_and_ends_with_what_is_left() {
    let (profile, columns) = (
        sample("made/gpu_streams.pbtxt"),
        "offset_ns held_bytes highest_bytes is_step_end",
    );
    assert_eq!(
        analyze("memory_timeline points=2", &profile, columns),
        ["38000 3000 7000 false", "90000 2000 2000 true"]
    );
    assert_eq!(
        analyze("memory_timeline points=99", &profile, "held_bytes"),
        ["1000", "5000", "7000", "3000", "2000"]
    );
}
