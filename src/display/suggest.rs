//! What a mistyped name was meant to be.

/// A candidate must be more like the wrong name than this, on Jaro-Winkler's scale from 0 to 1.
const MIN_SIMILARITY: f64 = 0.75;

/// The candidate that `wrong` most likely meant, if any is near. It is compared in lower case, and
/// the first candidate wins a tie.
pub(crate) fn closest<T: AsRef<str>>(
    wrong: &str,
    candidates: impl IntoIterator<Item = T>,
) -> Option<T> {
    let wrong = wrong.to_lowercase();
    let mut best = None;
    let mut best_similarity = MIN_SIMILARITY;
    for candidate in candidates {
        let similarity = strsim::jaro_winkler(&wrong, candidate.as_ref());
        if similarity > best_similarity {
            best = Some(candidate);
            best_similarity = similarity;
        }
    }
    best
}

/// `advice`, after a question about the closest candidate if there is one.
#[cfg(feature = "analysis")]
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

/// The candidates that hold `wrong` or are near to it, the nearest first, and then the others in
/// their order.
pub(crate) fn nearest_first(wrong: &str, candidates: &[String]) -> Vec<String> {
    let similarity = |candidate: &String| {
        f64::from(candidate.contains(wrong))
            + strsim::jaro_winkler(wrong, candidate).max(MIN_SIMILARITY)
    };
    let mut sorted = candidates.to_vec();
    sorted.sort_by(|a, b| similarity(b).total_cmp(&similarity(a)));
    sorted
}
