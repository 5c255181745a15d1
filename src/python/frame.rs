//! The ways in which profilers write a Python frame.

use super::Owner;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Frame<'a> {
    pub file: &'a str,
    pub line: i64,
    pub function: &'a str,
}

impl<'a> Frame<'a> {
    /// `train.py(12): main`, or a bare `train.py(12)` or `train.py:12`.
    pub(crate) fn of_torch(text: &'a str) -> Option<Frame<'a>> {
        let (file_and_line, function) = match text.split_once("): ") {
            Some((before, function)) => (before.rsplit_once('('), function),
            None => match text.strip_suffix(')') {
                Some(before) => (before.rsplit_once('('), ""),
                None => (text.rsplit_once(':'), ""),
            },
        };
        let (file, line) = file_and_line?;
        let line = line.parse().ok()?;
        Some(Frame {
            file,
            line,
            function,
        })
    }

    pub(crate) fn owner(self) -> Owner {
        Owner::of_imported(self.file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torch_frame_gives_its_file_line_and_owner() {
        let cases = [
            ("train.py(12): main", Some(("train.py", 12, Owner::User))),
            ("a (1)/net.py(7): f", Some(("a (1)/net.py", 7, Owner::User))),
            (
                "models/random.py:3",
                Some(("models/random.py", 3, Owner::User)),
            ),
            (
                "random.py(3): choice",
                Some(("random.py", 3, Owner::Framework)),
            ),
            (
                r"torch\_tensor.py(5): f",
                Some((r"torch\_tensor.py", 5, Owner::Framework)),
            ),
            (
                "timm/vit.py(9): forward",
                Some(("timm/vit.py", 9, Owner::Package)),
            ),
            ("<built-in function len>", None),
            ("nn.Module: Linear_0", None),
        ];
        for (text, expected) in cases {
            let found = Frame::of_torch(text).map(|it| (it.file, it.line, it.owner()));
            assert_eq!(found, expected, "{text}");
        }
    }
}
