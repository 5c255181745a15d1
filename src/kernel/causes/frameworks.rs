//! Which framework ran each profile, so that advice can be in its terms: `frameworks()`.

use super::host::HostEvents;
use super::role::Framework;
use crate::error::Result;
use crate::kernel::context::{Context, SharedTable};
use crate::kernel::time::work::ProfileWork;
use crate::kernel::{Kernel, Output};
use crate::tables::declare::table;

table! {
    /// A profile whose host events tell its framework.
    frameworks: FrameworkRow, Frameworks {
        profile_id: Int,
        framework: Text,
    }
}

/// A job of JAX can read its data with TensorFlow, so JAX comes first.
pub(super) fn of(host: &HostEvents) -> Option<Framework> {
    let mut seen = host.events().filter_map(|event| event.role.framework());
    match seen.next()? {
        Framework::TensorFlow if seen.any(|it| it == Framework::Jax) => Some(Framework::Jax),
        first => Some(first),
    }
}

#[derive(Default)]
pub(crate) struct TellFrameworks(SharedTable<Frameworks>);

impl Kernel for TellFrameworks {
    fn visit_host(&self, host: &HostEvents, work: &ProfileWork, context: &Context) -> Result<()> {
        if let Some(framework) = of(host) {
            let row = FrameworkRow {
                profile_id: work.profile_id,
                framework: context.names().intern(framework.name()),
            };
            self.0.room_for(1, context)?.push(row);
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Context) -> Result<Box<dyn Output>> {
        Ok(self.0.into_output())
    }
}
