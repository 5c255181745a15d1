//! What a mistyped name was meant to be.

/// The candidate that `wrong` most likely meant, if any is near.
pub(crate) fn closest<T: AsRef<str>>(
    wrong: &str,
    candidates: impl IntoIterator<Item = T>,
) -> Option<T> {
    let wrong = wrong.to_lowercase();
    let scored = candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&wrong, candidate.as_ref()), candidate));
    scored
        .filter(|(score, _)| *score > 0.75)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, candidate)| candidate)
}

/// `advice`, after a question about the closest candidate if there is one.
pub(crate) fn advise(
    wrong: &str,
    candidates: impl IntoIterator<Item = impl AsRef<str>>,
    advice: &str,
) -> String {
    match closest(wrong, candidates) {
        Some(meant) => format!("Did you mean `{}`? {advice}", meant.as_ref()),
        None => advice.to_owned(),
    }
}

/// A sentence that asks whether the closest candidate was meant, with a space before it.
/// It is empty if no candidate is near.
pub(crate) fn question(wrong: &str, candidates: &[String]) -> String {
    match closest(wrong, candidates) {
        Some(meant) => format!(" Did you mean `{meant}`?"),
        None => String::new(),
    }
}
