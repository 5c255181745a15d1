//! Tables filled from HLO, the form in which XLA holds a program that it compiles.
//!
//! A module is one program. Its computations are its functions, and each is a list of instructions.

use super::declare::table;

table! {
    /// A program that XLA compiled, whether or not it ran. Each host and each dump repeats it. Sizes
    /// are of one device's main memory, and NULL until the program has been optimised.
    hlo_modules: HloModuleRow, HloModules {
        run: Text,
        profile_id: Int,
        program_id: Int,
        hlo_module: Text,
        /// The shapes of its arguments, such as `f32[256,64]`.
        parameter_shapes: TextList,
        /// Memory for its arguments.
        argument_bytes: OptInt,
        /// Memory for its results.
        output_bytes: OptInt,
        /// Memory that is both, as for a donated argument.
        alias_bytes: OptInt,
        /// Memory for its temporaries.
        temp_bytes: OptInt,
        /// All that it needs in order to run: the above, with aliases once, and its constants.
        total_bytes: OptInt,
        /// The most that is in use at once. Unlike the total, it has no gaps between temporaries.
        peak_bytes: OptInt,
        /// Equal for the copies of a program.
        fingerprint: Int,
        /// Whether the profile has ops of it. NULL if it has those of no program, as in a dump.
        has_run: OptBool,
    }
}

table! {
    /// An instruction of a program. Join an op to it on `profile_id`, `program_id` and `name`.
    hlo_instructions: HloInstructionRow, HloInstructions {
        run: Text,
        profile_id: Int,
        program_id: Int,
        hlo_module: Text,
        /// Its id in the program.
        instruction_id: Int,
        /// The frame of its line, in `hlo_frames`.
        stack_frame_id: OptInt,
        /// Its name, which is unique in the program.
        name: Text,
        /// What it does, such as `dot` or `fusion`.
        opcode: Text,
        /// The function of the program that it is in.
        computation: Text,
        /// What a `custom-call` calls.
        custom_call_target: Text,
        /// The `instruction_id` of each operand.
        operand_ids: IntList,
        /// The fusion that it is part of, which runs in its place and repeats its FLOPs.
        fusion_name: Text,
        /// The op that it was made from, with its scopes: XLA's `op_name`.
        framework_name: Text,
        phase: Text,
        /// The file of the innermost frame that made it, which is often a library's.
        source_file: Text,
        /// The line in that file.
        source_line: OptInt,
        /// The shape of its result on one device, with the layout.
        output_shape: Text,
        /// Size of the whole result, with any scratch space.
        output_bytes: OptInt,
        /// That size with the layout's padding.
        padded_bytes: OptInt,
        /// Floating-point operations of one execution. Only products and convolutions count.
        flops: OptInt,
        /// Size of its operands and result, where it has `flops`.
        bytes_accessed: OptInt["bytes"],
        /// How many devices a collective joins. NULL if it joins all.
        group_size: OptInt,
        /// What one device puts into a collective.
        collective_bytes: OptInt,
        /// The innermost file that is the user's own, as in `ops.source_file`.
        user_file: Text,
        /// The line in that file.
        user_line: OptInt,
    }
}

table! {
    /// A frame of the Python stacks that made a program's instructions.
    hlo_frames: HloFrameRow, HloFrames {
        run: Text,
        profile_id: Int,
        program_id: Int,
        hlo_module: Text,
        /// Its id in the program, from 1.
        stack_frame_id: Int,
        /// The frame that called it. NULL for the outermost.
        parent_frame_id: OptInt,
        /// The file, as recorded.
        source_file: Text,
        /// The function.
        source_function: Text,
        /// The line.
        source_line: OptInt,
    }
}

table! {
    /// A value of a program that has a place in memory. Buffers take turns in an allocation, so sum
    /// only `at_peak_bytes`, within one program and memory space.
    hlo_buffers: HloBufferRow, HloBuffers {
        run: Text,
        profile_id: Int,
        program_id: Int,
        hlo_module: Text,
        /// Its id in the program.
        buffer_id: Int,
        /// The block of memory that it is in.
        allocation_index: Int,
        /// 0 is the device's main memory, and 5 the host's.
        memory_space: Int,
        /// The instruction that defines it.
        name: Text,
        /// What its allocation is for: `parameter`, `output`, `thread_local`, `constant` or
        /// `temporary`.
        role: Text,
        /// Its path in the instruction's result, if that is a tuple.
        shape_index: IntList,
        /// Its size as recorded, with padding.
        size_bytes: OptInt,
        /// Its part of the peak of its memory space, or 0.
        at_peak_bytes: OptInt,
        /// The part of its size that is padding.
        padding_bytes: OptInt,
        /// The shape of an array, with the layout.
        buffer_shape: Text,
        /// For an argument of the program, what the user's function calls it.
        argument_name: Text,
        phase: Text,
        source_file: Text,
        source_line: OptInt,
    }
}
