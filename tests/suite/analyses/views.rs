//! The views that give users the rules of the analyses.

use steplake::{Control, Inputs, QueryOptions, ReadOptions, Session, analysis};

use super::*;
use crate::support::rows;

fn session_on(folder: &TempDir) -> Session {
    let inputs = Inputs::open([folder.path()], &ReadOptions::default()).unwrap();
    Session::new(inputs, &QueryOptions::default()).unwrap()
}

#[test]
fn each_view_has_the_columns_that_it_documents() {
    let folder = four_steps();
    let session = session_on(&folder);
    for view in steplake::views() {
        let answer = session
            .query(&format!("SELECT * FROM {}", view.name()))
            .unwrap();
        let described = |schema: &steplake::arrow::datatypes::Schema| -> Vec<_> {
            let fields = schema.fields().iter();
            fields
                .map(|field| (field.name().clone(), field.data_type().clone()))
                .collect()
        };
        assert_eq!(
            described(&answer.schema()),
            described(&view.schema()),
            "{}",
            view.name()
        );
    }
}

#[test]
fn the_warm_up_step_is_marked_and_its_ops_are_left_out() {
    let folder = four_steps();
    let session = session_on(&folder);
    assert_eq!(
        rows(
            &session,
            "SELECT step, wall_ns, is_warmup, is_counted FROM distinct_steps ORDER BY step"
        ),
        [
            "0,110000,true,false",
            "1,20000,false,true",
            "2,30000,false,true",
            "3,70000,false,true"
        ]
    );
    // 10 + 20 + 60 µs, without the first step's 100.
    let sql = "SELECT sum(self_ns) FROM counted_ops WHERE name = 'a/x/mm'";
    assert_eq!(rows(&session, sql), ["90000"]);
}

#[test]
fn overlapping_ops_become_stretches_that_do_not_overlap() {
    let gpu = Plane::new("/device:GPU:0").line(1, "Stream #1", 0);
    let gpu = gpu.event("long", 0, 50, "").event("last", 90, 10, "");
    let folder = xspace([gpu
        .line(2, "Stream #2", 0)
        .event("ncclAllReduce", 30, 40, "")]);
    let sql = "SELECT start_ns, duration_ns, activity, has_communication, concurrency \
               FROM device_activity ORDER BY start_ns";
    assert_eq!(
        rows(&session_on(&folder), sql),
        [
            "0,30,compute,false,1",
            "30,20,compute,true,2",
            "50,20,collective,true,1",
            "70,20,idle,false,0",
            "90,10,compute,false,1"
        ]
    );
}

#[test]
fn levels_are_running_sums_and_a_copy_adds_none() {
    let record = |micros, bytes| {
        format!(
            "allocation_records {{ alloc_micros: {} alloc_bytes: {bytes} }}",
            ORIGIN_MICROS + micros
        )
    };
    let memory = format!(
        "memory {{ allocator_name: 'cpu' {} {} {} }}",
        record(1, 100),
        record(2, 50),
        record(3, -100)
    );
    let step = cpu(0, &[node("a", "Add", 0, 5, &memory)]);
    let folder = folder_with("step.pbtxt", &step);
    files::write(&folder, "copy.pb", files::encode("StepStats", &step));
    let sql = "SELECT held_bytes FROM memory_levels ORDER BY time_ns";
    assert_eq!(rows(&session_on(&folder), sql), ["100", "150", "50"]);
}

#[test]
fn a_script_may_use_the_name_of_a_view_for_its_own() {
    let folder = four_steps();
    let session = session_on(&folder);
    let listed = "SELECT count(*) FROM information_schema.views WHERE table_name = 'counted_ops'";
    assert_eq!(rows(&session, listed), ["1"]);
    for name in ["counted_ops", "memory_levels"] {
        let sql = format!("CREATE VIEW {name} AS SELECT 7; SELECT * FROM {name}");
        assert_eq!(rows(&session, &sql), ["7"]);
    }
    assert!(
        session
            .query("CREATE VIEW counted_ops AS SELECT 8")
            .is_err()
    );
}

#[test]
fn an_analysis_reads_a_table_that_the_user_has_replaced() {
    let folder = four_steps();
    let session = session_on(&folder);
    let only_additions = "CREATE TABLE kept AS SELECT * FROM ops WHERE op_type = 'Add'; \
                          CREATE OR REPLACE VIEW ops AS SELECT * FROM kept";
    assert_eq!(session.query(only_additions).unwrap().count(), 0);
    let statement = analysis::find("top_ops").unwrap().with_defaults().unwrap();
    let answer = statement.run(&session, &Control::new()).unwrap();
    assert_eq!(
        answer.map(|batch| batch.unwrap().num_rows()).sum::<usize>(),
        1
    );
}
