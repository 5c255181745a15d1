//! The one interface of a format: recognise a file, read it, and name it.

use std::cell::OnceCell;

use super::origin::Origin;
use super::protobuf::{self, Guess};
use super::scheduler::Scheduler;
use crate::control::Control;
use crate::diagnostic::Problem;
use crate::error::Error;
use crate::storage::content::Content;
use crate::text;

/// The importer version of dataset format 1, when all formats shared one.
pub(crate) const FIRST_VERSION: i64 = 2;

/// Only the first four methods have to be written. A format that is one protobuf message writes
/// none, and fills in a [`protobuf::MessageFormat`] instead.
pub(crate) trait Format: Sync {
    /// Says whether a file is of this format, from its first bytes. `None` if it is not.
    ///
    /// Every file in a folder is shown to every format, so rule others out cheaply.
    fn recognise(&self, head: &Head<'_>) -> Option<Claim>;

    /// How to take a file that the user says is of this format.
    fn encoding_when_named(&self, head: &Head<'_>) -> Encoding;

    /// Reads the content, by giving `scheduler` tasks that push rows.
    ///
    /// Damage is not a failure: push the sound rows, and a [`Problem`] for what was lost. Each
    /// profile gets a row in `profiles`, and is counted in `Rows::tally`. Timed work goes into
    /// `events`, from which `ops`, the analyses and the timeline take it.
    fn read(
        &self,
        content: &Content,
        encoding: Encoding,
        origin: &Origin<'_>,
        scheduler: &mut dyn Scheduler,
    ) -> Result<Extent, ReadFailure>;

    /// An export redoes the sources that were stored under a lower version, and no others.
    ///
    /// When a change would read the same file into different rows, make this higher than the
    /// version of every format. A new format starts there too. Then a stored version can still be
    /// compared when a file comes to be recognised as another format.
    fn importer_version(&self) -> i64;

    /// Whether files of this format are usually named so, less any suffix for compression. Such a
    /// file is reported if it cannot be read, where any other in a folder is passed over.
    fn is_usual_file_name(&self, _file_name: &str) -> bool {
        false
    }

    /// Whether `bytes` start with a signature of this format that is too strong to be chance. Such
    /// a file is not taken for a compressed one.
    fn has_signature(&self, _bytes: &[u8]) -> bool {
        false
    }

    /// What makes this file the same source as a copy of it. `None` while it holds too little to
    /// tell. A format whose files grow must give a value that stays the same as they do.
    fn identity(&self, content: &Content, control: &Control) -> Result<Option<u64>, Problem> {
        content.whole_hash(control).map(Some)
    }

    /// The hash that [`Format::read`] would report now. `None` if the file cannot be read.
    fn content_hash(&self, content: &Content, control: &Control) -> Option<u64> {
        content.whole_hash(control).ok()
    }

    /// Whether no other file could have this name, so that it tells a source even when damage has
    /// changed its identity.
    fn is_unique_file_name(&self, _file_name: &str) -> bool {
        false
    }

    /// How to recognise and repair the message, if the format is one protobuf message.
    fn message_schema(&self) -> Option<&protobuf::Schema> {
        None
    }
}

/// How a format was saved. The word goes into `sources.format`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Encoding(pub &'static str);

impl Encoding {
    pub(super) const BINARY: Encoding = Encoding("binary");
    pub(super) const TEXT: Encoding = Encoding("text");
    pub(super) const JSON: Encoding = Encoding("json");
}

/// The start of a file's content, and what else is known before it is read.
pub(crate) struct Head<'a> {
    pub bytes: &'a [u8],
    /// Whether the file ends where `bytes` do.
    pub is_whole: bool,
    pub file_name: &'a str,
    /// Whether the user named this file, rather than a folder that holds it.
    pub is_named: bool,
    /// Whether the user, or the file's name, says that this is a profile.
    pub is_expected: bool,
    /// What several formats ask for, worked out once.
    pub cache: HeadCache<'a>,
}

#[derive(Default)]
pub(crate) struct HeadCache<'a> {
    text: OnceCell<text::Text<'a>>,
    protobuf_guess: OnceCell<Guess>,
}

impl Head<'_> {
    /// The bytes as text, whether or not they are.
    pub(super) fn text(&self) -> &str {
        let decoded = self.cache.text.get_or_init(|| text::decode(self.bytes));
        &decoded.content
    }

    /// Whether the file begins like text.
    pub(super) fn is_text(&self) -> bool {
        self.text().chars().take(1024).all(is_text_character)
    }

    /// The protobuf message that the file is most like. The messages are judged against each
    /// other, so one look serves all their formats.
    pub(super) fn protobuf_guess(&self) -> &Guess {
        let guess = &self.cache.protobuf_guess;
        guess.get_or_init(|| protobuf::guess(self))
    }
}

/// Log lines hold escapes and backspaces for their colours and progress bars. Form feeds and DOS's
/// end-of-file mark occur in text too.
fn is_text_character(character: char) -> bool {
    character >= ' ' || "\t\n\r\u{1b}\u{8}\u{c}\u{1a}".contains(character)
}

/// A format's claim to a file. The surest claim wins.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Claim {
    pub confidence: Confidence,
    pub encoding: Encoding,
    /// Why the file is no profile, although it is in this format. Naming a type overrules it.
    pub objection: Option<&'static str>,
}

impl Claim {
    pub(super) fn new(confidence: Confidence, encoding: Encoding) -> Claim {
        Claim {
            confidence,
            encoding,
            objection: None,
        }
    }
}

/// How sure a format is, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Confidence {
    /// Nothing speaks against it, and nothing sets it apart. The user is asked to name the type.
    Possible,
    /// The structure and the values fit.
    Likely,
    /// The file holds keys or a signature that no other format has.
    Strong,
    /// A checksum or the like proves it. This holds even if the user names another type.
    Certain,
}

/// How much of a file was read.
pub(crate) struct Extent {
    /// The content that made sense. Of two copies of a source, the one with more is kept.
    pub sound_bytes: u64,
    pub content_hash: u64,
    /// The size of a file that was streamed, and counted as progress on the way. It may have grown
    /// since it was found. `None` for a file that was loaded whole.
    pub streamed_bytes: Option<u64>,
}

/// Why reading a file ended early.
pub(crate) enum ReadFailure {
    /// Nothing of this file can be used. The other files are still read.
    Unreadable(Problem),
    /// The whole call has failed, or was cancelled.
    Stopped(Error),
}

impl From<Problem> for ReadFailure {
    fn from(problem: Problem) -> ReadFailure {
        ReadFailure::Unreadable(problem)
    }
}

impl From<Error> for ReadFailure {
    fn from(error: Error) -> ReadFailure {
        ReadFailure::Stopped(error)
    }
}
