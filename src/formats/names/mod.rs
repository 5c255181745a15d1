//! What the names in a profile mean: devices, ops, copies and element types. All formats share these.

pub(crate) mod copy;
pub(crate) mod device;
pub(crate) mod op;
pub(crate) mod tensor;

/// No Unix time in a profile is earlier than 1973, and no relative one is that late.
pub(crate) const EARLIEST_UNIX_NS: i64 = 100_000_000_000_000_000;

/// The number that `text` starts with, after any spaces.
fn leading_number(text: &str) -> Option<i64> {
    let text = text.trim_start();
    text[..text.bytes().take_while(u8::is_ascii_digit).count()]
        .parse()
        .ok()
}
