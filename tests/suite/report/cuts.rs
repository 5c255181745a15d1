//! A list that is too long for the page keeps what matters most, wherever that is in the list.

use prost::Message;

use super::{report, section, shows};
use crate::support::files::write;
use crate::support::xspace::{Plane, space};

fn node(name: &str, start_micros: i64, duration_micros: i64) -> String {
    format!(
        "node_stats {{ node_name: '{name}' all_start_micros: {start_micros} op_end_rel_micros: {duration_micros} }}"
    )
}

#[test]
fn the_device_that_differs_is_kept_though_it_is_the_last() {
    let device = |index: i64| {
        let op = node("op", 1, if index == 29 { 100 } else { 10 });
        format!("dev_stats {{ device: '/device:CPU:{index}' {op} }}")
    };
    let folder = tempfile::tempdir().unwrap();
    write(
        &folder,
        "step.pbtxt",
        (0..30).map(device).collect::<String>(),
    );
    let page = report(&folder, &[], 0);
    shows(
        &page,
        "breakdown",
        &[">CPU:29<", "of 30 devices, these are the 16"],
    );
    shows(
        &page,
        "timeline",
        &[">CPU:29<", "of 30 tracks, these are the 20"],
    );
    let bars = section(&page, "breakdown");
    assert!(bars.find(">CPU:9<").unwrap() < bars.find(">CPU:10<").unwrap());
}

#[test]
fn the_longest_op_is_drawn_though_every_lane_is_taken_when_it_starts() {
    let mut ops: String = (0..6)
        .map(|nth| node(&format!("short{nth}"), 1, 10))
        .collect();
    ops += &node("long", 5, 100);
    let folder = tempfile::tempdir().unwrap();
    write(
        &folder,
        "step.pbtxt",
        format!("dev_stats {{ device: '/cpu:0' {ops} }}"),
    );
    let page = report(&folder, &[], 0);
    shows(
        &page,
        "timeline",
        &[
            "<span>long</span>",
            "left out 1 op that ran beside 6 longer",
        ],
    );
}

#[test]
fn the_host_with_the_slowest_step_has_a_line() {
    let folder = tempfile::tempdir().unwrap();
    for host in 0..10 {
        let last_ns = if host == 9 { 900 } else { 100 };
        let plane = Plane::new("/host:CPU")
            .line(1, "main", 0)
            .event("train", 0, 100, "step_num=0")
            .event("mm:MatMul", 0, 10 + host, "")
            .event("train", 100, last_ns, "step_num=1");
        let mut profile = space([plane]);
        profile.hostnames = vec![format!("host{host}")];
        write(
            &folder,
            &format!("host{host}.xplane.pb"),
            profile.encode_to_vec(),
        );
    }
    let texts = ["host9\nstep 1: 900 ns", "of 10 hosts, these are the 8"];
    shows(&report(&folder, &[], 0), "steps", &texts);
}

#[test]
fn rows_that_would_read_the_same_are_numbered_and_can_be_read_in_full() {
    // A long name is shortened in its middle, which is where these two differ.
    let name = |middle: &str| format!("{0}{middle}{0}", "x".repeat(100));
    let ops = node(&name("first"), 1, 10) + &node(&name("other"), 20, 5);
    let folder = tempfile::tempdir().unwrap();
    write(
        &folder,
        "step.pbtxt",
        format!("dev_stats {{ device: '/cpu:0' {ops} }}"),
    );
    let texts = ["no. 1 of 2", "no. 2 of 2", &name("first"), &name("other")];
    shows(&report(&folder, &[], 0), "ops", &texts);
}
