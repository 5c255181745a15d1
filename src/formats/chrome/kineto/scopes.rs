//! The part of the model that each host event belongs to: its scope, source line and phase.

use foldhash::HashMap;

use super::meaning::{MODULE_PREFIX, Meaning, Purpose, Role};
use super::placed::Open;
use super::timeline::{Line, Timeline};
use crate::formats::chrome::scan::description::{Description, Detail};
use crate::formats::chrome::scan::trace::{Set, Trace};
use crate::python::{Frame, Owner};

/// A path is written out for every op, so these keep a runaway recursion from filling memory.
const MAX_SCOPE_DEPTH: usize = 32;
const MAX_PART_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    Forward,
    Backward,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Source {
    owner: Owner,
    /// A position in [`Contexts::source_lines`].
    position: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Context {
    /// A position in [`Contexts::scopes`].
    scope: Option<u32>,
    source: Option<Source>,
    phase: Option<Phase>,
}

/// The names of the modules and annotations around an event, the outermost first.
#[derive(PartialEq, Eq, Hash)]
struct Scope {
    path: String,
    depth: usize,
}

#[derive(Default)]
pub(super) struct Contexts {
    /// For each event, a position in `contexts`. Events on a GPU have the first, which is empty.
    by_event: Vec<u32>,
    contexts: Set<Context>,
    scopes: Set<Scope>,
    source_lines: Set<(String, i64)>,
}

/// What is known of an event's place in the model.
pub(super) struct Place<'a> {
    /// Empty if it lies in no module and no annotation.
    pub scope: &'a str,
    /// A file and a line.
    pub source: Option<&'a (String, i64)>,
    pub phase: Option<Phase>,
}

impl Contexts {
    pub(super) fn of(trace: &Trace, timeline: &Timeline, meanings: &[Meaning]) -> Contexts {
        let mut finder = Finder {
            trace,
            timeline,
            meanings,
            found: Contexts {
                by_event: vec![0; timeline.event_count()],
                ..Contexts::default()
            },
            sources: Vec::new(),
            inner_scopes: HashMap::default(),
            forward_contexts: HashMap::default(),
        };
        finder.found.contexts.insert(Context::default());
        finder.sources = trace
            .all_descriptions()
            .map(|it| finder.found.source_of(it))
            .collect();
        timeline
            .threads()
            .for_each(|line| finder.follow_calls(line));
        timeline
            .threads()
            .for_each(|line| finder.follow_gradients(line));
        finder.found
    }

    /// A number that the events in one place share.
    pub(super) fn id_of(&self, event_id: usize) -> u32 {
        self.by_event[event_id]
    }

    pub(super) fn place(&self, id: u32) -> Place<'_> {
        let context = self.contexts[id as usize];
        Place {
            scope: context
                .scope
                .map_or("", |scope| &self.scopes[scope as usize].path),
            source: context
                .source
                .map(|source| &self.source_lines[source.position as usize]),
            phase: context.phase,
        }
    }

    /// The best of the lines that an event names itself.
    fn source_of(&mut self, description: Description<'_>) -> Option<Source> {
        let is_frame = description.bytes(Detail::Category) == b"python_function";
        let own_name = if is_frame {
            description.text(Detail::Name)
        } else {
            "".into()
        };
        let caller = description.text(Detail::CallFrom);
        let stack = description.text(Detail::CallStack);
        let innermost_first = [&*own_name, &*caller].into_iter().chain(stack.split(';'));
        let frame = innermost_first
            .filter_map(Frame::of_torch)
            .min_by_key(|frame| frame.owner())?;
        let (position, _) = self
            .source_lines
            .insert_full((frame.file.to_owned(), frame.line));
        Some(Source {
            owner: frame.owner(),
            position: position as u32,
        })
    }

    fn set(&mut self, event_id: usize, context: Context) {
        let earlier_id = self.by_event[event_id.saturating_sub(1)];
        self.by_event[event_id] = match self.contexts[earlier_id as usize] == context {
            true => earlier_id,
            false => self.contexts.insert_full(context).0 as u32,
        };
    }
}

/// The inner of two lines, unless the outer is nearer to the user's own code.
fn better_source(outer: Option<Source>, inner: Option<Source>) -> Option<Source> {
    [inner, outer]
        .into_iter()
        .flatten()
        .min_by_key(|source| source.owner)
}

struct Finder<'a> {
    trace: &'a Trace,
    timeline: &'a Timeline,
    meanings: &'a [Meaning],
    found: Contexts,
    /// For each description.
    sources: Vec<Option<Source>>,
    /// By the scope outside, and the description of the event that opens the one inside.
    inner_scopes: HashMap<(Option<u32>, u32), u32>,
    /// By sequence number.
    forward_contexts: HashMap<i64, Context>,
}

impl Finder<'_> {
    /// Gives each event the context of the events around it.
    ///
    /// Each sort has its own stack, since an annotation begins in a call that ends before it does.
    fn follow_calls(&mut self, line: &Line) {
        let mut scopes: Open<u32> = Open::default();
        let mut sources: Open<Source> = Open::default();
        let mut phases: Open<Phase> = Open::default();
        for (event_id, slice) in line.events() {
            let meaning = self.meanings[slice.description as usize];
            let interval = self.timeline.interval(slice);
            let own_source = self.sources[slice.description as usize];
            let mut context = Context {
                scope: scopes.at(interval.start_ps),
                source: better_source(sources.at(interval.start_ps), own_source),
                phase: phases.at(interval.start_ps),
            };
            if let Some((_, source)) = own_source.zip(context.source) {
                sources.begin(interval.end_ps, source);
            }

            let sequence_number = slice.link().filter(|_| meaning.role == Role::Op);
            let own_phase = match meaning.purpose {
                Purpose::Backward => Some(Phase::Backward),
                _ => sequence_number.map(|_| Phase::Forward),
            };
            if let (None, Some(phase)) = (context.phase, own_phase) {
                phases.begin(interval.end_ps, phase);
                context.phase = own_phase;
            }
            // Ops share a number until one of them adds a node to the graph, so the last one did.
            if let (Some(number), Some(Phase::Forward)) = (sequence_number, context.phase) {
                self.forward_contexts.insert(number, context);
            }
            self.found.set(event_id, context);

            if opens_scope(meaning) {
                scopes.begin(
                    interval.end_ps,
                    self.scope_inside(context.scope, slice.description),
                );
            }
        }
    }

    /// Moves the events of the backward pass to the place of the op whose gradient they compute.
    fn follow_gradients(&mut self, line: &Line) {
        let mut gradients: Open<Context> = Open::default();
        for (event_id, slice) in line.events() {
            let interval = self.timeline.interval(slice);
            let mut context = gradients.at(interval.start_ps);
            if context.is_none()
                && self.meanings[slice.description as usize].purpose == Purpose::Backward
            {
                let forward = slice
                    .link()
                    .and_then(|number| self.forward_contexts.get(&number));
                context = forward.map(|forward| Context {
                    phase: Some(Phase::Backward),
                    ..*forward
                });
                if let Some(context) = context {
                    gradients.begin(interval.end_ps, context);
                }
            }
            if let Some(context) = context {
                self.found.set(event_id, context);
            }
        }
    }

    fn scope_inside(&mut self, outer: Option<u32>, description: u32) -> u32 {
        let scopes = &mut self.found.scopes;
        *self
            .inner_scopes
            .entry((outer, description))
            .or_insert_with(|| {
                let name = self.trace.description(description).text(Detail::Name);
                let part = name.strip_prefix(MODULE_PREFIX).unwrap_or(&name);
                let part = &part[..part.floor_char_boundary(MAX_PART_BYTES)];
                let scope = match outer.map(|outer| (outer, &scopes[outer as usize])) {
                    None => Scope {
                        path: part.to_owned(),
                        depth: 1,
                    },
                    Some((
                        outer,
                        Scope {
                            depth: MAX_SCOPE_DEPTH..,
                            ..
                        },
                    )) => return outer,
                    Some((_, Scope { path, depth })) => Scope {
                        path: format!("{path}/{part}"),
                        depth: depth + 1,
                    },
                };
                scopes.insert_full(scope).0 as u32
            })
    }
}

fn opens_scope(meaning: Meaning) -> bool {
    match meaning.purpose {
        Purpose::Module | Purpose::OptimizerStep | Purpose::OptimizerChore | Purpose::Loading => {
            true
        }
        Purpose::Plain => meaning.role == Role::Annotation,
        _ => false,
    }
}
