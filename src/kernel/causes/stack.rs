//! What a thread is doing at each instant, from the events that are open then.

use super::host::HostEvent;
use super::role::Role;
use super::track::Track;
use crate::kernel::sweep::Interval;
use crate::python::Owner;
use crate::tables::Sym;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Doing {
    /// The innermost function or annotation that is the program's own.
    pub own: Sym,
    /// The outermost thing that runs inside that one, such as `sleep`.
    pub callee: Sym,
    pub callee_time: Option<Interval>,
    /// Whether the code is known to be no part of a framework.
    pub is_foreign_to_frameworks: bool,
    /// Whether it is inside `next`, and so fetches from an iterator.
    pub is_fetching: bool,
    pub is_waiting: bool,
}

impl Doing {
    fn inside(self, event: &HostEvent) -> Doing {
        let mut doing = self;
        if event.role.is_own() {
            (doing.own, doing.callee, doing.callee_time) = (event.name, Sym::NULL, None);
        } else if !matches!(event.role, Role::Next(_)) {
            doing.callee = doing.callee.or(event.name);
            doing.callee_time.get_or_insert(event.time);
        }
        doing.is_fetching |= matches!(event.role, Role::Next(_));
        doing.is_waiting |= event.role == Role::Sync;
        doing.is_foreign_to_frameworks =
            matches!(event.role, Role::Function(Owner::User | Owner::Package));
        doing
    }
}

/// Cuts a thread's time wherever its innermost event changes, and visits each part. `enter` makes an
/// event's value from its position and from the value of the event around it.
///
/// Events need not nest: an annotation begins in a call that ends before it does.
pub(super) fn walk<T: Copy>(
    events: &[HostEvent],
    mut enter: impl FnMut(usize, Option<T>) -> T,
    mut visit: impl FnMut(Interval, T),
) {
    let mut open: Vec<(i64, T)> = Vec::new();
    let mut now_ns = i64::MIN;
    for position in 0..=events.len() {
        let next_ns = events.get(position).map_or(i64::MAX, |it| it.time.start_ns);
        while let Some(&(end_ns, value)) = open.last() {
            let time = Interval {
                start_ns: now_ns,
                end_ns: end_ns.min(next_ns),
            };
            if time.start_ns < time.end_ns {
                visit(time, value);
                now_ns = time.end_ns;
            }
            if end_ns > next_ns {
                break;
            }
            open.pop();
        }
        now_ns = next_ns;
        if let Some(event) = events.get(position) {
            let value = enter(position, open.last().map(|(_, value)| *value));
            open.push((event.time.end_ns, value));
        }
    }
}

pub(super) fn doings(events: &[HostEvent]) -> Track<Doing> {
    let mut parts: Vec<(Interval, Doing)> = Vec::new();
    walk(
        events,
        |position, outer| outer.unwrap_or(Doing::default()).inside(&events[position]),
        |time, doing| match parts.last_mut() {
            Some((last, same)) if last.end_ns == time.start_ns && *same == doing => {
                last.end_ns = time.end_ns
            }
            _ => parts.push((time, doing)),
        },
    );
    Track::of(parts)
}
