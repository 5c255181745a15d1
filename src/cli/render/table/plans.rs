//! Which columns of each built-in result matter most on a terminal.
//!
//! A column that its plan does not name is shown if there is room to spare. So a new column or a new
//! analysis needs no entry here, and only reads better with one.

/// The lists are names of columns with spaces between them. [`SOURCE`] may be one.
pub(super) struct Plan {
    /// The analysis or the command that it is for.
    result: &'static str,
    /// Besides the run, those whose values each get a table of their own.
    pub sections: &'static str,
    pub main: &'static str,
    /// The most telling first.
    pub details: &'static str,
    pub notes: &'static str,
    /// A column in which NULL has a meaning, and that meaning.
    pub null_means: Option<(&'static str, &'static str)>,
    /// A column that was added last but belongs earlier, and the one that it goes before.
    pub moves_before: Option<(&'static str, &'static str)>,
}

/// The column that `source_file` and `source_line` become.
pub(super) const SOURCE: &str = "source";

const NONE: Plan = Plan {
    result: "",
    sections: "",
    main: "",
    details: "",
    notes: "",
    null_means: None,
    moves_before: None,
};

const PLANS: &[Plan] = &[
    Plan {
        result: "analyses",
        main: "name",
        details: "parameters portable",
        notes: "description",
        ..NONE
    },
    Plan {
        result: "collectives",
        main: "collective name size_bytes total_ns wait_percent",
        details: "late_host late_device count bytes_per_second bus_bytes_per_second",
        ..NONE
    },
    Plan {
        result: "compilations",
        main: "function_name duration_ns changed",
        details: "is_after_warmup compiler_ns",
        notes: "details",
        ..NONE
    },
    Plan {
        result: "configs",
        main: "setting run value",
        details: "differs",
        ..NONE
    },
    Plan {
        result: "cost_vs_actual",
        sections: "origin",
        main: "name cost_ns actual_ns",
        details: "error_ns actual_over_cost step_count",
        ..NONE
    },
    Plan {
        result: "critical_path",
        sections: "step",
        main: "hop name running_ns waiting_ns",
        details: "offset_ns received",
        ..NONE
    },
    Plan {
        result: "exposed_communication",
        main: "exposed_ns of_steps_percent",
        details: "communication_ns exposed_percent exposed_collective_ns exposed_transfer_ns",
        ..NONE
    },
    Plan {
        result: "health",
        main: "path status",
        details: "step_count op_count allocation_count problem_count",
        notes: "holds first_problem cannot_serve",
        ..NONE
    },
    Plan {
        result: "host_functions",
        sections: "owner",
        main: "name total_ns waited_ns",
        details: "self_ns self_waited_ns count",
        ..NONE
    },
    Plan {
        result: "host_transfers",
        main: "direction key size_bytes",
        details: "known_bytes tensor_count node_name hlo_module",
        ..NONE
    },
    Plan {
        result: "idle_causes",
        sections: "host device",
        main: "cause subject idle_ns share_percent",
        details: "detail step_count worst_step worst_ns",
        ..NONE
    },
    Plan {
        result: "idle_gaps",
        main: "gap_ns op_before op_after",
        ..NONE
    },
    Plan {
        result: "input_pipeline",
        sections: "host measure",
        main: "stage total_ns share_percent inside",
        details: "is_slowest",
        ..NONE
    },
    Plan {
        result: "kernels",
        sections: "measure",
        main: "category kernel_name total_ns share_percent",
        details: "op",
        ..NONE
    },
    Plan {
        result: "launches",
        main: "op call_count call_ns kernel_ns",
        details: "call_to_kernel_percent short_percent mean_delay_ns kernel_count",
        ..NONE
    },
    Plan {
        result: "list",
        main: "run path",
        details: "type size_bytes format",
        ..NONE
    },
    Plan {
        result: "live_at_peak",
        sections: "host allocator_name profile_id",
        main: "name live_bytes share_percent",
        details: "buffer_count shape dtype scratch_bytes traced_peak_bytes",
        ..NONE
    },
    Plan {
        result: "memory_growth",
        sections: "host allocator_name profile_id",
        main: "holder bytes_per_step is_leak",
        details: "last_bytes first_bytes rising_count step_count",
        null_means: Some(("holder", "(total)")),
        ..NONE
    },
    Plan {
        result: "memory_peak",
        main: "traced_peak_bytes peak_in_use_bytes",
        details: "limit_bytes reserved_bytes before_trace_bytes peak_offset_ns",
        ..NONE
    },
    Plan {
        result: "memory_timeline",
        sections: "host allocator_name profile_id",
        main: "offset_ns held_bytes highest_bytes",
        details: "in_use_bytes is_step_end",
        ..NONE
    },
    Plan {
        result: "op_types",
        sections: "device_type",
        main: "op_type total_ns share_percent",
        details: "per_step_ns count",
        ..NONE
    },
    Plan {
        result: "parallelism",
        main: "concurrency total_ns share_percent",
        ..NONE
    },
    Plan {
        result: "program_memory",
        sections: "hlo_module program_id",
        main: "role source held_bytes share_percent",
        details: "argument phase buffer_count largest_shape largest_name peak_bytes",
        ..NONE
    },
    Plan {
        result: "roofline",
        sections: "device_type",
        main: "name total_ns flops_per_second bytes_per_second",
        details: "bound of_peak_flops_percent of_peak_bandwidth_percent flops_per_byte",
        ..NONE
    },
    Plan {
        result: "runs",
        main: "run median_step_ns peak_bytes",
        details: "status labels time step_count hardware",
        ..NONE
    },
    Plan {
        result: "scheduling_delay",
        sections: "device_type",
        main: "name total_ns share_percent",
        details: "median_ns count",
        ..NONE
    },
    Plan {
        result: "scopes",
        sections: "device_type",
        main: "scope total_ns share_percent",
        details: "per_step_ns count",
        ..NONE
    },
    Plan {
        result: "source_lines",
        sections: "device_type",
        main: "source phase total_ns share_percent",
        details: "per_step_ns count",
        null_means: Some((SOURCE, "(no line)")),
        ..NONE
    },
    Plan {
        result: "step_breakdown",
        main: "duration_ns compute_ns idle_percent",
        details: "collective_ns transfer_ns input_ns idle_ns is_warmup",
        ..NONE
    },
    Plan {
        result: "steps",
        main: "wall_ns vs_median_percent",
        details: "is_warmup median_ns duration_ns",
        // The wall time is the one that is held against the median.
        moves_before: Some(("wall_ns", "duration_ns")),
        ..NONE
    },
    Plan {
        result: "stragglers",
        main: "host device lag_ns",
        details: "times_last step_count spread_ns device_count",
        ..NONE
    },
    Plan {
        result: "top_ops",
        sections: "device_type",
        main: "name total_ns share_percent",
        details: "per_step_ns source count",
        ..NONE
    },
    Plan {
        result: "transfers",
        sections: "host",
        main: "direction total_bytes total_ns",
        details: "bytes_per_second count largest_bytes",
        ..NONE
    },
    Plan {
        result: "typical_step",
        sections: "step",
        main: "name offset_ns duration_ns",
        ..NONE
    },
];

pub(super) fn of(result: &str) -> &'static Plan {
    PLANS
        .iter()
        .find(|plan| plan.result == result)
        .unwrap_or(&NONE)
}

/// Where `name` is in one of a plan's lists.
pub(super) fn position_in(list: &str, name: &str) -> Option<usize> {
    list.split_whitespace().position(|listed| listed == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_names_only_columns_of_its_analysis() {
        let commands = ["analyses", "list"];
        for plan in PLANS.iter().filter(|plan| !commands.contains(&plan.result)) {
            let analysis = steplake::analysis::find(plan.result).unwrap();
            let columns: Vec<_> = analysis.columns.iter().flat_map(|it| &it.names).collect();
            let lists = [plan.sections, plan.main, plan.details, plan.notes];
            for name in lists.into_iter().flat_map(str::split_whitespace) {
                let name = if name == SOURCE { "source_file" } else { name };
                assert!(
                    columns.iter().any(|it| *it == name),
                    "{} has no {name}",
                    plan.result
                );
            }
        }
    }
}
