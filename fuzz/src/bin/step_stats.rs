//! The binary readers of every message but XSpace, with detection and repair.
#![no_main]

use steplake::InputType::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| steplake_fuzz::read(
    bytes,
    &[
        RunMetadata,
        StepStats,
        RunMetadata,
        GraphDef,
        OpPerformanceList,
        HostComputeMetadata,
        ConfigProto
    ]
));
