//! Makes [`InputType`] from the list of formats, so that a format is registered in one line.

use std::str::FromStr;

use super::InputType;
use crate::error::Error;

/// Declares `InputType`, with a variant for each `Name = value_that_implements_Format`.
macro_rules! register_formats {
    ($($(#[doc = $doc:literal])+ $name:ident = $format:path,)+) => {
        /// What a file holds. It is normally worked out from the content; naming one overrides
        /// that.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum InputType {
            $($(#[doc = $doc])+ $name,)+
        }

        impl InputType {
            /// Every type that this version reads.
            pub const ALL: &[InputType] = &[$(InputType::$name,)+];

            /// The name of the variant, which is also the word in `profiles.message_type`.
            pub fn name(self) -> &'static str {
                match self {
                    $(InputType::$name => stringify!($name),)+
                }
            }

            pub(crate) fn format(self) -> &'static dyn Format {
                match self {
                    $(InputType::$name => &$format,)+
                }
            }
        }
    };
}
pub(super) use register_formats;

/// Takes a type's name in any case, with or without `-` and `_`: `RunMetadata`, `run-metadata`.
impl FromStr for InputType {
    type Err = Error;

    fn from_str(text: &str) -> Result<InputType, Error> {
        let wanted = text.replace(['-', '_'], "");
        for known in InputType::ALL {
            if known.name().eq_ignore_ascii_case(&wanted) {
                return Ok(*known);
            }
        }
        let names: Vec<_> = InputType::ALL.iter().map(|known| known.name()).collect();
        let names = names.join(", ");
        Err(Error::Usage(format!(
            "unknown input type; choose from {names}"
        )))
    }
}
