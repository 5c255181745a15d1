//! Each trace or compile: the table function `compiles()`.

use std::collections::BTreeMap;
use std::sync::Mutex;

pub(crate) use super::changes::CHANGE_COLUMNS;
use super::changes::Evidence;
use super::compiles::{self, Compile};
use super::host::HostEvents;
use crate::error::Result;
use crate::kernel::context::{Context, table_for, unlocked};
use crate::kernel::steps::Step;
use crate::kernel::time::work::ProfileWork;
use crate::kernel::{Kernel, Output};
use crate::parallel::lock;
use crate::tables::declare::table;

table! {
    /// The columns are those of `queries/compilations.sql`.
    compiles: CompileRow, Compiles {
        run: Text,
        format: Text,
        capture: Text,
        loop_name: Text,
        loop_rank: Int,
        profile_id: Int,
        host: Text,
        step: OptInt,
        framework: Text,
        function_name: Text,
        start_ns: Int,
        duration_ns: Int,
        compiler_ns: OptInt,
        is_after_warmup: Bool,
        changed: Text,
        details: Text,
    }
}

/// By profile.
#[derive(Default)]
pub(crate) struct ListCompiles(Mutex<BTreeMap<i64, Vec<Compile>>>);

/// The step that a compile holds up: the one whose marker it is in, or else the next.
fn step_of<'a>(compile: &Compile, steps: &'a [Step]) -> Option<&'a Step> {
    let start_ns = compile.time.start_ns;
    let has_begun = |step: &Step| {
        step.wall_start_ns
            .min(step.start_ns)
            .is_some_and(|it| it <= start_ns)
    };
    let not_over = steps
        .iter()
        .filter(|step| step.marker().is_some_and(|it| it.end_ns > start_ns));
    not_over
        .min_by_key(|step| step.start_ns)
        .filter(|_| steps.iter().any(has_begun))
}

impl Kernel for ListCompiles {
    fn visit_host(&self, host: &HostEvents, work: &ProfileWork, context: &Context) -> Result<()> {
        let found = compiles::find(host, work, context);
        if !found.is_empty() && context.steps.profile(work.profile_id).is_some() {
            context.kept.grow(size_of_val(&found[..]))?;
            lock(&self.0).insert(work.profile_id, found);
        }
        Ok(())
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let all = unlocked(self.0);
        let evidence = Evidence::read(&all, context)?;
        let mut table = table_for::<Compiles>(all.values().map(Vec::len).sum(), context)?;
        for (profile, compiles) in all
            .iter()
            .filter_map(|(id, it)| Some((context.steps.profile(*id)?, it)))
        {
            for compile in compiles {
                let step = step_of(compile, context.steps.of_profile(profile));
                let series =
                    &context.steps.series[step.map_or(profile.main_series, |step| step.series)];
                let change = evidence.change(profile.id, compile, context);
                let mut names = context.names();
                table.push(CompileRow {
                    run: series.run,
                    format: series.format,
                    capture: series.capture,
                    loop_name: series.loop_name,
                    loop_rank: series.loop_rank,
                    profile_id: profile.id,
                    host: profile.host,
                    step: step.and_then(|step| step.number),
                    framework: names.intern(compile.framework.name()),
                    function_name: compile.function,
                    start_ns: compile.time.start_ns,
                    duration_ns: compile.time.length_ns(),
                    compiler_ns: compile.compiler_ns,
                    is_after_warmup: step.is_some_and(|step| !step.is_warmup),
                    changed: names.optional(change.as_ref().map(|change| change.what)),
                    details: names.optional(change.map(|change| change.details)),
                });
            }
        }
        Ok(table)
    }
}
