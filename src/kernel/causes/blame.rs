//! What a device is waiting for at an idle instant. docs/findings.md gives these rules in words.

use super::host::HostEvents;
use super::role::{Framework, Role};
use super::stack::{self, Doing};
use super::track::{Cursor, Track};
use super::{compiles, frameworks};
use crate::kernel::context::Context;
use crate::kernel::steps::Step;
use crate::kernel::sweep::Interval;
use crate::kernel::time::work::{ProfileWork, Work};
use crate::tables::device::is_cpu;
use crate::tables::{Kind, Sym};

/// A framework's Python takes less than this between two ops, even under a tracer.
const MAX_OVERHEAD_NS: i64 = 500_000;
/// Some calls block until their graph is done. A longer wait inside one is not the cost of a launch.
const MAX_LAUNCH_NS: i64 = 5_000_000;
/// Host code that runs for longer after a sync is worth naming by itself.
const MAX_REFILL_NS: i64 = 5_000_000;
/// A shorter op on the CPU, such as a view, is part of launching the accelerator's ops.
const MIN_CPU_OP_NS: i64 = 50_000;

/// Declares [`Cause`], with each variant and its name written once.
macro_rules! causes {
    ($($cause:ident = $name:literal,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum Cause {
            $($cause,)+
        }

        impl Cause {
            /// Its value in the column `cause`.
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Cause::$cause => $name,)+
                }
            }

            pub(crate) fn named(name: &str) -> Cause {
                match name {
                    $($name => Cause::$cause,)+
                    _ => Cause::Unknown,
                }
            }
        }
    };
}

causes! {
    Input = "input",
    Compiling = "compiling",
    HostCode = "host_code",
    Sync = "sync",
    Launching = "launching",
    OtherDevice = "other_device",
    BetweenSteps = "between_steps",
    Unknown = "unknown",
}

impl Cause {
    fn of(self, subject: Sym) -> Blame {
        self.with_detail(subject, Sym::NULL)
    }

    fn with_detail(self, subject: Sym, detail: Sym) -> Blame {
        Blame {
            cause: self,
            subject,
            detail,
        }
    }

    /// It names the program's own code if there is any, and what that has called.
    fn of_code(self, doing: Doing) -> Blame {
        match doing.own {
            Sym::NULL => self.of(doing.callee),
            own => self.with_detail(own, doing.callee),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Blame {
    pub cause: Cause,
    pub subject: Sym,
    pub detail: Sym,
}

/// All that went on around the devices of one profile.
pub(super) struct Surroundings {
    compiles: Track<Sym>,
    input_waits: Track<Sym>,
    /// These two name the device.
    cpu_work: Track<Sym>,
    accelerator_work: Track<Sym>,
    syncs: Track<Blame>,
    dispatches: Track<()>,
    main_thread: Track<Doing>,
    /// Each with its `step_index`.
    markers: Track<i64>,
    /// PyTorch's steps follow each other without a break, so its loop's own time lies inside them.
    has_unbroken_steps: bool,
}

impl Surroundings {
    pub(super) fn of(
        host: &HostEvents,
        work: &ProfileWork,
        steps: &[Step],
        context: &Context,
    ) -> Surroundings {
        let on = |wants_cpu: bool| {
            let places = work.by_place.iter();
            let mut places: Vec<_> = places
                .filter(|(place, _)| is_cpu(context.names().get(place.name)) == wants_cpu)
                .collect();
            places.sort_by_cached_key(|(place, _)| context.names().get(place.name).to_owned());
            places
        };
        let (cpus, accelerators) = (on(true), on(false));
        let is_alone = work.by_place.len() == 1;
        let is_long = |op: &&Work| op.kind != Kind::Input && op.time.length_ns() >= MIN_CPU_OP_NS;
        let cpu_work = (cpus.iter().filter(|_| !is_alone))
            .flat_map(|(place, ops)| ops.iter().filter(is_long).map(|op| (op.time, place.name)));
        let accelerator_work = (accelerators.iter().filter(|_| !is_alone))
            .flat_map(|(place, ops)| ops.iter().map(|op| (op.time, place.name)));
        let waits = cpus
            .iter()
            .flat_map(|(_, ops)| *ops)
            .filter(|op| op.is_input_wait);
        let compiles = compiles::find(host, work, context).into_iter();
        let dispatches = host.events().filter(|event| event.role.is_dispatch());

        let main_events = host.main_thread().map_or(&[][..], |id| &host.threads[&id]);
        let main_thread = stack::doings(main_events);
        let mut doings = main_thread.cursor();
        let syncs = host
            .events()
            .filter(|event| event.role == Role::Sync)
            .map(|sync| {
                let around = doings.peek(sync.time.start_ns);
                let doing = around
                    .map(|(_, doing)| *doing)
                    .filter(|doing| doing.is_waiting)
                    .unwrap_or_default();
                (
                    sync.time,
                    Cause::Sync.with_detail(doing.callee.or(sync.name), doing.own),
                )
            });
        Surroundings {
            compiles: Track::of(compiles.map(|compile| (compile.time, compile.function))),
            input_waits: Track::of(waits.map(|op| (op.time, op.name))),
            cpu_work: Track::of(cpu_work),
            accelerator_work: Track::of(accelerator_work),
            syncs: Track::of(syncs),
            dispatches: Track::covering(
                dispatches
                    .map(|it| it.time)
                    .chain(host.launches.iter().copied()),
            ),
            main_thread,
            markers: Track::of(
                steps
                    .iter()
                    .filter_map(|step| Some((step.marker()?, step.index))),
            ),
            has_unbroken_steps: frameworks::of(host) == Some(Framework::PyTorch),
        }
    }

    pub(super) fn judge(&self, is_accelerator: bool) -> Judge<'_> {
        Judge {
            all: self,
            is_accelerator,
            compiles: self.compiles.cursor(),
            input_waits: self.input_waits.cursor(),
            cpu_work: self.cpu_work.cursor(),
            accelerator_work: self.accelerator_work.cursor(),
            syncs: self.syncs.cursor(),
            dispatches: self.dispatches.cursor(),
            main_thread: self.main_thread.cursor(),
            markers: self.markers.cursor(),
        }
    }
}

/// Goes through the idle time of one device.
pub(super) struct Judge<'a> {
    all: &'a Surroundings,
    is_accelerator: bool,
    compiles: Cursor<'a, Sym>,
    input_waits: Cursor<'a, Sym>,
    cpu_work: Cursor<'a, Sym>,
    accelerator_work: Cursor<'a, Sym>,
    syncs: Cursor<'a, Blame>,
    dispatches: Cursor<'a, ()>,
    main_thread: Cursor<'a, Doing>,
    markers: Cursor<'a, i64>,
}

/// An instant at which a device is idle.
struct Moment {
    time_ns: i64,
    /// From the device's last op to its next.
    gap: Interval,
    /// Until when all that has been asked about the moment stays as it is.
    until_ns: i64,
}

/// The time between two dispatches.
struct Pause {
    time: Interval,
    /// How much of it the device is idle.
    idle_ns: i64,
}

impl Judge<'_> {
    /// Splits the part of `window` that is not `busy` by its causes.
    pub(super) fn each_part(
        &mut self,
        window: Interval,
        busy: &mut Cursor<'_, ()>,
        mut visit: impl FnMut(Interval, Blame),
    ) {
        let mut time_ns = window.start_ns;
        while time_ns < window.end_ns {
            let mut until_ns = window.end_ns;
            if busy.at(time_ns, &mut until_ns).is_none() {
                let gap = busy.gap_around(time_ns);
                let mut moment = Moment {
                    time_ns,
                    gap,
                    until_ns,
                };
                let blame = self.blame(&mut moment);
                until_ns = moment.until_ns;
                visit(
                    Interval {
                        start_ns: time_ns,
                        end_ns: until_ns,
                    },
                    blame,
                );
            }
            time_ns = until_ns;
        }
    }

    #[inline]
    fn blame(&mut self, moment: &mut Moment) -> Blame {
        let time_ns = moment.time_ns;
        if let Some((_, function)) = self.compiles.at(time_ns, &mut moment.until_ns) {
            return Cause::Compiling.of(*function);
        }
        let doing = self.main_thread.at(time_ns, &mut moment.until_ns);
        let doing = doing.map(|(_, doing)| *doing).unwrap_or_default();
        if let Some((_, wait)) = self.input_waits.at(time_ns, &mut moment.until_ns) {
            return Cause::Input.of(*wait);
        }
        let sync = self.syncs.at(time_ns, &mut moment.until_ns);
        let dispatch = self.dispatches.at(time_ns, &mut moment.until_ns);
        let is_host_free = sync.is_none() && dispatch.is_none();
        let pause = is_host_free
            .then(|| self.pause_that_holds_up(moment))
            .flatten();

        if let Some((_, cpu)) = self.cpu_work.at(time_ns, &mut moment.until_ns) {
            return self
                .refill(moment, moment.gap.length_ns())
                .unwrap_or(Cause::OtherDevice.of(*cpu));
        }
        let in_pause = pause
            .as_ref()
            .map(|pause| self.blame_in_pause(moment, pause, doing));
        let is_plain = |blame: &Blame| !matches!(blame.cause, Cause::Launching | Cause::Unknown);
        if let Some(blame) = in_pause.filter(|blame| self.is_accelerator && is_plain(blame)) {
            return blame;
        }
        if let Some((_, accelerator)) = self.accelerator_work.at(time_ns, &mut moment.until_ns) {
            return Cause::OtherDevice.of(*accelerator);
        }
        if let Some(blame) = in_pause {
            return blame;
        }
        if let Some((wait, blame)) = sync.filter(|_| self.is_accelerator) {
            // If both sides wait for long, it is for something that the trace does not show.
            let is_waking = overlap_ns(*wait, moment.gap) < MAX_LAUNCH_NS;
            return if is_waking {
                *blame
            } else {
                Cause::Unknown.of_code(doing)
            };
        }
        let launching = self
            .refill(moment, moment.gap.length_ns())
            .unwrap_or(Cause::Launching.of(Sym::NULL));
        let is_launching = match dispatch {
            Some((call, ())) => overlap_ns(*call, moment.gap) < MAX_LAUNCH_NS,
            // The next op is queued, and the runtime is about to start it.
            None => {
                let queued_ns = self.dispatches.gap_around(time_ns).start_ns;
                let queued = Interval {
                    start_ns: queued_ns,
                    end_ns: i64::MAX,
                };
                !self.all.dispatches.is_empty() && overlap_ns(queued, moment.gap) < MAX_OVERHEAD_NS
            }
        };
        match is_launching {
            true => launching,
            false if dispatch.is_some() => Cause::Unknown.of_code(doing),
            false => Cause::Unknown.of(Sym::NULL),
        }
    }

    /// `None` if the device's next op is already queued, so that it does not wait for the host.
    fn pause_that_holds_up(&mut self, moment: &mut Moment) -> Option<Pause> {
        let time = self.dispatches.gap_around(moment.time_ns);
        let holds_up = time.end_ns <= moment.gap.end_ns || self.all.dispatches.is_empty();
        holds_up.then(|| Pause {
            time,
            idle_ns: overlap_ns(time, moment.gap),
        })
    }

    fn blame_in_pause(&mut self, moment: &mut Moment, pause: &Pause, doing: Doing) -> Blame {
        // A call that dispatches ops, as an optimizer does, is a framework's way to launch them.
        let dispatches =
            |call: Interval| call.start_ns < pause.time.start_ns || pause.time.end_ns < call.end_ns;
        let is_long = match doing.callee_time.is_some_and(dispatches) {
            true => pause.idle_ns >= MAX_LAUNCH_NS,
            false => pause.idle_ns >= MAX_OVERHEAD_NS,
        };
        if doing.is_fetching && is_long {
            return Cause::Input.of_code(doing);
        }
        if let Some(sync) = self.refill(moment, pause.idle_ns) {
            return sync;
        }
        let is_named = doing.own.or(doing.callee) != Sym::NULL;
        if doing.is_foreign_to_frameworks || (is_long && is_named) {
            return Cause::HostCode.of_code(doing);
        }
        let marker = self.markers.at(moment.time_ns, &mut moment.until_ns);
        let is_between_steps = match marker {
            None => !self.all.markers.is_empty(),
            Some((step, _)) => {
                self.all.has_unbroken_steps
                    && (pause.time.start_ns <= step.start_ns || step.end_ns <= pause.time.end_ns)
            }
        };
        if !is_long && !self.all.dispatches.is_empty() {
            Cause::Launching.of(Sym::NULL)
        } else if is_between_steps {
            Cause::BetweenSteps.of(Sym::NULL)
        } else {
            // After a step's last dispatch, the host may be waking from a wait that left no event.
            let has_more_to_dispatch =
                marker.is_some_and(|(step, _)| pause.time.end_ns < step.end_ns);
            let cause = if has_more_to_dispatch {
                Cause::HostCode
            } else {
                Cause::Unknown
            };
            let sync = self.draining_sync(moment).map(|(_, blame)| *blame);
            sync.unwrap_or(cause.of(Sym::NULL))
        }
    }

    /// The sync during which an accelerator ran out of work.
    fn draining_sync(&mut self, moment: &Moment) -> Option<&(Interval, Blame)> {
        let last_op_ns = moment.gap.start_ns.checked_sub(1)?;
        self.syncs.peek(last_op_ns).filter(|_| self.is_accelerator)
    }

    /// The sync, if the host could have done these `host_ns` of work while it waited there.
    fn refill(&mut self, moment: &Moment, host_ns: i64) -> Option<Blame> {
        let (wait, blame) = self.draining_sync(moment)?;
        (host_ns <= wait.length_ns().min(MAX_REFILL_NS)).then_some(*blame)
    }
}

fn overlap_ns(a: Interval, b: Interval) -> i64 {
    a.end_ns
        .min(b.end_ns)
        .saturating_sub(a.start_ns.max(b.start_ns))
}
