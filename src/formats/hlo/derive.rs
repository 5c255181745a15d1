//! Works out what instructions do not record: their lines, phases and costs.
//!
//! A fusion runs the instructions of another computation as one op, so it speaks for them. It is
//! therefore worked out after that computation.

use foldhash::HashMap;

use super::flops::{self, Budget};
use super::frames::Owners;
use super::module::{Flaw, Flaws, Instruction, Module, Provenance, first_path};
use super::{collectives, shape, transfers};
use crate::tables::Sym;

/// What the instructions of one computation come to.
#[derive(Clone, Default)]
struct Contents {
    /// The last line and the last name among them.
    provenance: Provenance,
    /// `None` if none of them is a product or a convolution.
    flops: Option<flops::Count>,
    /// The position of the last collective among them.
    collective: Option<usize>,
}

#[derive(Clone)]
enum Progress {
    Waiting,
    Begun,
    Done(Contents),
}

struct Deriver {
    /// One for each computation.
    progress: Vec<Progress>,
    computation_by_id: HashMap<i64, usize>,
    owners: Owners,
    phase_by_op_name: HashMap<Sym, Option<&'static str>>,
    budget: Budget,
    flaws: Flaws,
}

/// `size_bytes` is that of the module's message, which bounds the work.
pub(super) fn fill_in(module: &mut Module, size_bytes: usize) {
    let ids = module.computations.iter().map(|computation| computation.id);
    let mut deriver = Deriver {
        progress: vec![Progress::Waiting; module.computations.len()],
        computation_by_id: ids.zip(0..).collect(),
        owners: Owners::default(),
        phase_by_op_name: HashMap::default(),
        budget: Budget::for_message(size_bytes),
        flaws: std::mem::take(&mut module.flaws),
    };
    if deriver.computation_by_id.len() < module.computations.len() {
        deriver.flaws.insert(Flaw::RepeatedId);
    }
    for computation in 0..module.computations.len() {
        deriver.fill_in_from(computation, module);
    }
    module.transfers = transfers::of(module, size_bytes, &mut deriver.flaws);
    if deriver.budget.is_spent() {
        deriver.flaws.insert(Flaw::TooMuchWork);
    }
    module.flaws = deriver.flaws;
}

impl Deriver {
    /// Does a computation and those inside it. The stack is explicit, since they can nest deeply.
    fn fill_in_from(&mut self, first: usize, module: &mut Module) {
        if !matches!(self.progress[first], Progress::Waiting) {
            return;
        }
        self.progress[first] = Progress::Begun;
        let mut stack = vec![(first, module.computations[first].instructions.clone())];
        while let Some((computation, unvisited)) = stack.last_mut() {
            let Some(position) = unvisited.next() else {
                let contents = self.fill_in_computation(*computation, module);
                self.progress[*computation] = Progress::Done(contents);
                stack.pop();
                continue;
            };
            let Some(inner) = self.inside_of(&module.instructions[position], module) else {
                continue;
            };
            match self.progress[inner] {
                Progress::Waiting => {
                    self.progress[inner] = Progress::Begun;
                    stack.push((inner, module.computations[inner].instructions.clone()));
                }
                Progress::Begun => drop(self.flaws.insert(Flaw::CircleOfComputations)),
                Progress::Done(_) => {}
            }
        }
    }

    /// The computation that an instruction stands for. A loop's ops have times of their own.
    fn inside_of(&mut self, instruction: &Instruction, module: &Module) -> Option<usize> {
        if !matches!(module.opcode(instruction), "fusion" | "async-start") {
            return None;
        }
        let id = instruction.called_computation_id;
        let inner = id.and_then(|id| self.computation_by_id.get(&id));
        if inner.is_none() {
            self.flaws.insert(Flaw::UnknownId);
        }
        inner.copied()
    }

    fn fill_in_computation(&mut self, computation: usize, module: &mut Module) -> Contents {
        let mut contents = Contents::default();
        for position in module.computations[computation].instructions.clone() {
            let inner = self.inside_of(&module.instructions[position], module);
            let inside = match inner.map(|inner| &self.progress[inner]) {
                Some(Progress::Done(inside)) => inside.clone(),
                _ => Contents::default(),
            };
            let instruction = &module.instructions[position];
            let is_fusion = module.opcode(instruction) == "fusion";
            if let Some(inner) = inner.filter(|_| is_fusion) {
                module.computations[inner].fusion_name = instruction.name;
            }
            let is_known = |id| module.position_by_id.contains_key(id);
            if !instruction.operand_ids.iter().all(is_known) {
                self.flaws.insert(Flaw::UnknownId);
            }

            let fused = is_fusion.then_some(&inside);
            let provenance = self.fill_in_source(position, fused, module);
            contents.provenance = provenance.or(contents.provenance);
            if let Some(count) = self.fill_in_flops(position, fused, module) {
                let so_far = contents.flops.unwrap_or(Some(0));
                contents.flops = Some(shape::sum([so_far, count]));
            }
            if fill_in_collective(position, inside.collective.filter(|_| !is_fusion), module) {
                contents.collective = Some(position);
            }
        }
        contents
    }

    fn fill_in_source(
        &mut self,
        position: usize,
        fused: Option<&Contents>,
        module: &mut Module,
    ) -> Provenance {
        let (instruction, strings) = (&mut module.instructions[position], &module.strings);
        let mut provenance = instruction.provenance;
        let own_frame = module.frames.get(provenance.frame_id, &mut self.flaws);
        provenance.place = provenance.place.or(own_frame.and_then(|frame| frame.place));
        if let Some(inside) = fused {
            provenance = provenance.or(inside.provenance);
        }
        instruction.provenance = provenance;

        let frame = module.frames.get(provenance.frame_id, &mut self.flaws);
        let outer_place = frame.and_then(|frame| frame.user_place);
        instruction.user_place = self.owners.choose(provenance.place, outer_place, strings);

        let by_op_name = self.phase_by_op_name.entry(provenance.op_name);
        instruction.phase = *by_op_name.or_insert_with(|| phase(strings.get(provenance.op_name)));
        // XLA's own recomputation names its copies so (XLA, xla/hlo/transforms/simplifiers/
        // hlo_rematerialization.cc).
        if strings.get(instruction.name).contains(".remat") {
            instruction.phase = Some("recompute");
        }
        provenance
    }

    fn fill_in_flops(
        &mut self,
        position: usize,
        fused: Option<&Contents>,
        module: &mut Module,
    ) -> Option<flops::Count> {
        let instruction = &module.instructions[position];
        let count = match fused {
            Some(inside) => inside.flops,
            None => flops::of(instruction, module, &mut self.budget),
        }?;
        let bytes_accessed = count.and_then(|_| flops::bytes_accessed(instruction, module));
        let instruction = &mut module.instructions[position];
        (instruction.flops, instruction.bytes_accessed) = (count, bytes_accessed);
        Some(count)
    }
}

/// Says whether it is a collective. An `async-start` is timed for the collective that it `starts`.
fn fill_in_collective(position: usize, starts: Option<usize>, module: &mut Module) -> bool {
    let collective = &module.instructions[starts.unwrap_or(position)];
    if !collectives::is_collective(module.opcode(collective)) {
        return false;
    }
    let figures = match starts {
        Some(_) => (collective.group_size, collective.collective_bytes),
        None => (
            collectives::group_size(collective),
            module.operand_bytes(collective),
        ),
    };
    let instruction = &mut module.instructions[position];
    (instruction.group_size, instruction.collective_bytes) = figures;
    starts.is_none()
}

impl Provenance {
    /// With the line and the name of `other`, each where it has none of its own.
    fn or(mut self, other: Provenance) -> Provenance {
        if self.place.is_none() && other.place.is_some() {
            (self.place, self.frame_id) = (other.place, other.frame_id);
        }
        if self.op_name == Sym::NULL {
            (self.op_name, self.names_an_op) = (other.op_name, other.names_an_op);
        }
        self
    }
}

/// JAX wraps a scope in the name of each transform, as in `transpose(jvp(embed))/dot_general`. A
/// bare `transpose` is the op that swaps axes.
fn phase(op_name: &str) -> Option<&'static str> {
    let path = first_path(op_name);
    if path.contains("rematted_computation") {
        Some("recompute")
    } else if path.contains("transpose(") {
        Some("backward")
    } else if path.contains("jvp(") {
        Some("forward")
    } else {
        None
    }
}
