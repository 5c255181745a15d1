//! Tables filled from HLO, the form in which XLA holds a program that it compiles.
//!
//! A module is one program. Its computations are its functions, and each is a list of instructions.

use super::declare::table;

table! {
    /// One row for each program that XLA compiled, whether or not it ran. Each host and each dump
    /// has its own copy. Sizes are for the main memory of one device, and are NULL for a program
    /// that has not been optimised yet.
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
        /// Memory that serves both as an argument and as a result, as that of a donated argument
        /// does.
        alias_bytes: OptInt,
        /// Memory for its temporary buffers.
        temp_bytes: OptInt,
        /// All the memory that it needs in order to run: arguments, results, temporary buffers and
        /// constants, with aliased memory counted once.
        total_bytes: OptInt,
        /// The most memory that is in use at once. Unlike the total, it leaves out the gaps between
        /// temporary buffers.
        peak_bytes: OptInt,
        /// A hash that is the same for all copies of a program.
        fingerprint: Int,
        /// Whether the profile has any ops of this program. NULL if it has no ops of any program,
        /// as in a dump.
        has_run: OptBool,
    }
}

table! {
    /// One row for each instruction of an XLA program. To find an op's instruction, join on
    /// `profile_id`, `program_id` and `name`.
    hlo_instructions: HloInstructionRow, HloInstructions {
        run: Text,
        profile_id: Int,
        program_id: Int,
        hlo_module: Text,
        /// Its id in the program.
        instruction_id: Int,
        /// The Python frame that made it: the key of `hlo_frames`.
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
        /// The fusion that it is part of, if any. The fusion runs in its place, and has its FLOPs
        /// too, so do not count both.
        fusion_name: Text,
        /// The framework op that it was compiled from, with its scopes. XLA calls this `op_name`.
        framework_name: Text,
        phase: Text,
        /// The file of the innermost frame that made it, which is often a library's.
        source_file: Text,
        /// The line in that file.
        source_line: OptInt,
        /// The shape of its result on one device, with the layout.
        output_shape: Text,
        /// The size of the whole result, including any scratch space.
        output_bytes: OptInt,
        /// That size including the padding that the layout adds.
        padded_bytes: OptInt,
        /// The floating-point operations of one execution. Only matrix products and convolutions
        /// are counted.
        flops: OptInt,
        /// The size of its operands and its result, if it has `flops`.
        bytes_accessed: OptInt["bytes"],
        /// For a collective, how many devices take part. NULL if all of them do.
        group_size: OptInt,
        /// For a collective, the size of one device's input.
        collective_bytes: OptInt,
        /// The innermost file that is your own code, as in `ops.source_file`.
        user_file: Text,
        /// The line in that file.
        user_line: OptInt,
    }
}

table! {
    /// One row for each frame of the Python stacks that made a program's instructions.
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
    /// One row for each value that a program keeps in memory. Buffers take turns in the same block
    /// of memory, so sum only `at_peak_bytes`, and only within one program and memory space.
    hlo_buffers: HloBufferRow, HloBuffers {
        run: Text,
        profile_id: Int,
        program_id: Int,
        hlo_module: Text,
        /// Its id in the program.
        buffer_id: Int,
        /// The block of memory that it is in.
        allocation_index: Int,
        /// Which memory it is in. 0 is the device's main memory, and 5 is the host's.
        memory_space: Int,
        /// The instruction that defines it.
        name: Text,
        /// What its block is for: `parameter`, `output`, `thread_local`, `constant` or `temporary`.
        role: Text,
        /// If the instruction's result is a tuple, the buffer's position in it.
        shape_index: IntList,
        /// Its size as recorded, including padding.
        size_bytes: OptInt,
        /// How much it contributes to the peak of its memory space. It is 0 if it contributes
        /// nothing.
        at_peak_bytes: OptInt,
        /// The part of its size that is padding.
        padding_bytes: OptInt,
        /// The shape of an array, with the layout.
        buffer_shape: Text,
        /// If it is an argument of the program, its name in your function.
        argument_name: Text,
        phase: Text,
        source_file: Text,
        source_line: OptInt,
    }
}
