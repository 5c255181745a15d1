//! Which format a file is in: every format is asked, and the surest claim wins.

use super::format::{Claim, Confidence, Encoding, Head};
use super::{InputType, foreign};
use crate::diagnostic::{Code, Problem, Setting};
use crate::storage::codec;

/// A file's format, and how it was saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Recognised {
    pub input_type: InputType,
    pub encoding: Encoding,
}

/// Why a file is not read.
pub(crate) struct Refusal {
    pub problem: Problem,
    /// Whether it may well be a profile, only of no clear type.
    pub is_ambiguous: bool,
}

impl Refusal {
    /// `message` gives the cause, and the way out.
    pub(crate) fn new(message: impl Into<String>) -> Refusal {
        Refusal {
            problem: Problem::new(Code::Unreadable, message),
            is_ambiguous: false,
        }
    }

    /// A refusal that naming the input type would overrule.
    fn for_want_of_type(message: impl Into<String>, is_ambiguous: bool) -> Refusal {
        Refusal {
            problem: Problem::new(Code::Unreadable, message).see(Setting::InputType),
            is_ambiguous,
        }
    }
}

/// Recognises a file by its head. `named_type` is the type that the user says it is.
pub(crate) fn recognise(
    head: &Head<'_>,
    named_type: Option<InputType>,
) -> Result<Recognised, Refusal> {
    let claims = surest_claims(head);
    if let [(input_type, claim)] = claims[..]
        && claim.confidence == Confidence::Certain
    {
        return accept(input_type, claim, named_type.is_some());
    }
    if let Some(cause) = foreign::beyond_repair(head) {
        return Err(Refusal::new(cause));
    }
    if let Some(input_type) = named_type {
        return Ok(Recognised {
            input_type,
            encoding: input_type.format().encoding_when_named(head),
        });
    }
    match claims[..] {
        [] => Err(unknown(head)),
        [(input_type, claim)] if claim.confidence > Confidence::Possible => {
            accept(input_type, claim, false)
        }
        _ => Err(ambiguous(&claims)),
    }
}

/// Whether some format's files are usually named so.
pub(crate) fn is_usual_file_name(file_name: &str) -> bool {
    let plain_name = codec::without_suffix(file_name);
    let mut formats = InputType::ALL.iter().map(|known| known.format());
    formats.any(|format| format.is_usual_file_name(plain_name))
}

/// Whether `bytes` are surely a format's own, and not compressed data.
pub(crate) fn has_signature(bytes: &[u8]) -> bool {
    let mut formats = InputType::ALL.iter().map(|known| known.format());
    formats.any(|format| format.has_signature(bytes))
}

/// The claims that share the highest confidence. After a certain one, no other format is asked.
fn surest_claims(head: &Head<'_>) -> Vec<(InputType, Claim)> {
    let mut claims = Vec::new();
    for &input_type in InputType::ALL {
        let Some(claim) = input_type.format().recognise(head) else {
            continue;
        };
        claims.push((input_type, claim));
        if claim.confidence == Confidence::Certain {
            break;
        }
    }
    let highest = claims.iter().map(|(_, claim)| claim.confidence).max();
    claims.retain(|(_, claim)| Some(claim.confidence) == highest);
    claims
}

fn accept(input_type: InputType, claim: Claim, is_forced: bool) -> Result<Recognised, Refusal> {
    match claim.objection {
        Some(objection) if !is_forced => Err(Refusal::new(objection)),
        _ => Ok(Recognised {
            input_type,
            encoding: claim.encoding,
        }),
    }
}

fn unknown(head: &Head<'_>) -> Refusal {
    match foreign::describe(head) {
        Some(description) => Refusal::new(description),
        None => Refusal::for_want_of_type(
            "the content is not a profile that steplake knows. If it is one, name its input type",
            false,
        ),
    }
}

fn ambiguous(claims: &[(InputType, Claim)]) -> Refusal {
    let names: Vec<_> = claims.iter().map(|(found, _)| found.name()).collect();
    let message = format!(
        "the content does not show its type: it fits {}. Name its input type",
        names.join(" and ")
    );
    Refusal::for_want_of_type(message, true)
}
