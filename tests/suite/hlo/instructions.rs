//! Lines, phases, sizes and costs. `samples/made/hlo_rare_ops.txt` states the answers for that file.

use super::{at_line, computation, floats, frames, instruction, program, select};
use crate::support::{rows, sample, session};

#[test]
fn rare_ops_have_their_sizes_costs_and_groups() {
    let session = session(sample("made/hlo_rare_ops.hlo.pb"));
    let of = |columns: &str, condition: &str| {
        rows(
            &session,
            &format!("SELECT name, {columns} FROM hlo_instructions WHERE {condition} ORDER BY 1"),
        )
    };
    assert_eq!(
        of(
            "output_shape, output_bytes, padded_bytes",
            "name IN ('tiled', 'packed', 'unpacked', 'send')"
        ),
        [
            "packed,s4[3,5]{1,0:E(4)},8,8",
            "send,(f32[8,128]{1,0}, u32[], token[]),4100,4100",
            // 130 is padded to 256, and 5 to 8.
            "tiled,bf16[3,130,5]{1,2,0:T(8,128)(2,1)},3900,12288",
            "unpacked,s4[3,5]{1,0},15,15",
        ]
    );
    assert_eq!(
        of("flops, bytes_accessed", "flops IS NOT NULL"),
        [
            "batched,1680,1712",
            "dilated,80000,15584",
            "gemm,16384,8448",
            "grouped,16224,8448",
            "to_filter,21632,7136",
            "to_input,21632,7136",
        ]
    );
    assert_eq!(
        of(
            "group_size, collective_bytes",
            "collective_bytes IS NOT NULL"
        ),
        ["gathered,4,4096", "reducing,8,4096", "scattered,2,4096"]
    );
    assert_eq!(
        rows(
            &session,
            "SELECT direction, key, dtype, size_bytes FROM host_transfers ORDER BY 1, 2, tensor_index"
        ),
        [
            "device_to_host,2,float32,4096",
            "device_to_host,offload,float32,512",
            "device_to_host,outfeed,int32,8",
            "device_to_host,outfeed,bfloat16,6",
            "host_to_device,3,float32,512",
            "host_to_device,infeed,int32,40",
            "host_to_device,infeed,bool,3",
        ]
    );
}

#[test]
fn the_users_line_is_the_innermost_outside_the_libraries() {
    let stacks = frames(&[
        ("/usr/lib/python3.12/runpy.py", 1, 0),
        ("/home/me/flax/main.py", 20, 1),
        ("/venv/lib/site-packages/flax/linen/module.py", 30, 2),
        ("/home/me/model.py", 40, 3),
        ("/opt/flax/flax/linen/linear.py", 50, 4),
        (
            "C:\\\\Python\\\\Lib\\\\site-packages\\\\optax\\\\a.py",
            60,
            1,
        ),
        ("/venv/bin/train", 70, 0),
        ("/venv/lib/python3.12/site-packages/my_model/a.py", 80, 7),
        ("/venv/lib/python3.12/site-packages/jax/numpy/a.py", 90, 8),
    ]);
    let from_frame = |id| instruction(id, "add", &format!("metadata {{ stack_frame_id: {id} }}"));
    let module = computation(0, &[0, 3, 4, 5, 6, 9].map(from_frame)) + &stacks;
    assert_eq!(
        select(
            program(&module, ""),
            "SELECT source_line, user_line FROM hlo_instructions"
        ),
        ["NULL,NULL", "30,20", "40,40", "50,40", "60,NULL", "90,80"]
    );
    assert_eq!(
        select(
            program(&module, ""),
            "SELECT parent_frame_id, source_function, source_line FROM hlo_frames LIMIT 2"
        ),
        ["NULL,f1,1", "1,f2,20"]
    );
}

#[test]
fn the_phase_comes_from_the_first_path_of_the_name() {
    let named = [
        ("jit(f)/jvp(a)/transpose", "forward"),
        ("jit(f)/transpose(jvp())/mul", "backward"),
        (
            "jit(f)/transpose(jvp(a))/checkpoint/rematted_computation/mul",
            "recompute",
        ),
        ("jit(f)/sub;jit(f)/transpose(jvp(a))/mul", "NULL"),
    ];
    let mut instructions: Vec<_> = (0..)
        .zip(named)
        .map(|(id, (name, _))| instruction(id, "add", &at_line(1, name)))
        .collect();
    instructions
        .push(instruction(9, "add", &at_line(1, "jvp(a)")).replace("add.9", "add.9.remat2"));
    let phases = select(
        program(&computation(0, &instructions), ""),
        "SELECT phase FROM hlo_instructions",
    );
    assert_eq!(phases[..4], named.map(|(_, phase)| phase));
    assert_eq!(phases[4], "recompute");
}

/// The outer computation is stored first here, though XLA stores it last.
#[test]
fn a_fusion_speaks_for_what_is_inside_it_at_any_depth() {
    let product = |id, operand, line| {
        let numbers = "dot_dimension_numbers { lhs_contracting_dimensions: 1 }";
        let source = at_line(line, "jit(f)/jvp(a)/dot");
        instruction(
            id,
            "dot",
            &format!(
                "{} operand_ids: [{operand}, {operand}] {numbers} {source}",
                floats("3, 3")
            ),
        )
    };
    let matrix = |id| instruction(id, "parameter", &floats("3, 3"));
    let fusion = |id, operand, inside| {
        instruction(
            id,
            "fusion",
            &format!(
                "{} operand_ids: {operand} called_computation_ids: {inside}",
                floats("3, 3")
            ),
        )
    };
    let module = [
        computation(0, &[matrix(1), fusion(2, 1, 1), fusion(3, 1, 3)]),
        computation(
            1,
            &[
                matrix(4),
                product(5, 4, 10),
                fusion(6, 5, 2),
                instruction(7, "copy", ""),
            ],
        ),
        computation(2, &[matrix(8), product(9, 8, 20)]),
        computation(
            3,
            &[
                matrix(10),
                instruction(11, "tanh", &at_line(30, "jit(f)/tanh")),
            ],
        ),
    ];
    let sql = "SELECT name, fusion_name, source_line, phase, flops, bytes_accessed FROM hlo_instructions WHERE opcode = 'fusion'";
    assert_eq!(
        select(program(&module.concat(), ""), sql),
        [
            "fusion.2,NULL,20,forward,108,72",
            "fusion.3,NULL,30,NULL,NULL,NULL",
            "fusion.6,fusion.2,20,forward,54,72"
        ]
    );
}

#[test]
fn every_way_of_writing_groups_gives_their_size() {
    let mesh = "mesh { axes { size: 2 } axes { size: 8 } axes { size: 5 } } \
                axes { mesh_axis_index: 0 } axes { mesh_axis_index: 1 sub_axis_info { size: 4 } }";
    let reduce =
        |id, groups: &str| instruction(id, "all-reduce", &format!("operand_ids: [0, 0] {groups}"));
    let module = [
        computation(1, &[reduce(1, "replica_groups { replica_ids: [0, 1] }")]),
        computation(
            0,
            &[
                instruction(0, "parameter", &floats("10")),
                reduce(
                    2,
                    "collective_device_list { replica_groups { replica_ids: [0, 1, 2] } }",
                ),
                reduce(
                    3,
                    "collective_device_list { iota_replica_group_list { num_devices_per_group: 6 } }",
                ),
                reduce(4, &format!("mesh_axes_replica_group_list {{ {mesh} }}")),
                reduce(5, ""),
                instruction(6, "async-start", "called_computation_ids: 1"),
                instruction(7, "all-reduce-done", "operand_ids: 0"),
            ],
        ),
    ];
    let sql = "SELECT group_size, collective_bytes FROM hlo_instructions WHERE instruction_id > 0";
    assert_eq!(
        select(program(&module.concat(), ""), sql),
        [
            "2,80",
            "3,80",
            "6,80",
            "8,80",
            "NULL,80",
            "2,80",
            "NULL,NULL"
        ]
    );
}

#[test]
fn a_loop_that_offloads_moves_only_its_slices() {
    let on_host = "shape { element_type: F32 dimensions: [100, 4] layout { memory_space: 5 } }";
    let module = computation(
        0,
        &[
            instruction(0, "parameter", on_host),
            instruction(
                1,
                "dynamic-slice",
                &format!("{} operand_ids: 0", floats("2, 4")),
            ),
            instruction(
                2,
                "dynamic-update-slice",
                &format!("{on_host} operand_ids: [0, 1]"),
            ),
            instruction(3, "copy", &format!("{on_host} operand_ids: 0")),
            instruction(
                4,
                "custom-call",
                "custom_call_target: 'MoveToHost' operand_ids: 1",
            ),
        ],
    );
    assert_eq!(
        select(
            program(&module, ""),
            "SELECT node_name, direction, size_bytes FROM host_transfers"
        ),
        [
            "dynamic-slice.1,host_to_device,32",
            "dynamic-update-slice.2,device_to_host,32",
            "custom-call.4,device_to_host,32"
        ]
    );
}
