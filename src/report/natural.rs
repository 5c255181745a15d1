//! The order in which people read names: `b64` comes before `b128`.

/// A stretch of a name. A number comes before any text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    /// Its digits have no leading zeros, so the longer is the larger, however long they are.
    Number {
        length: usize,
        digits: String,
    },
    Text(String),
}

/// What a name sorts by. Only equal names have equal keys.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NaturalKey(Vec<Piece>, String);

pub(super) fn key(name: &str) -> NaturalKey {
    let mut pieces = Vec::new();
    let mut rest = name;
    while !rest.is_empty() {
        let is_number = rest.starts_with(|first: char| first.is_ascii_digit());
        let end = rest.find(|next: char| next.is_ascii_digit() != is_number);
        let (piece, after) = rest.split_at(end.unwrap_or(rest.len()));
        pieces.push(if is_number {
            let digits = piece.trim_start_matches('0').to_owned();
            let length = digits.len();
            Piece::Number { length, digits }
        } else {
            Piece::Text(piece.to_owned())
        });
        rest = after;
    }
    NaturalKey(pieces, name.to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_sort_by_value_at_any_length() {
        let huge = "b99999999999999999999999";
        let mut names = ["c", huge, "b128", "b64é", "b064", "b64", "7", ""];
        names.sort_by_key(|name| super::key(name));
        assert_eq!(names, ["", "7", "b064", "b64", "b64é", "b128", huge, "c"]);
    }
}
