//! An object as a stream of bytes, which goes on from where a broken connection left off.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};

use bytes::{Buf, Bytes};
use futures::StreamExt;
use futures::stream::BoxStream;
use object_store::{GetOptions, GetRange, GetResult};

use super::Object;
use super::failure::to_io_error;

/// Most objects among logs get only a look at their head, so the first request asks for no more.
const FIRST_REQUEST_BYTES: u64 = 64 << 10;
/// Pieces that have already arrived are handed over together, to spare each a switch of threads.
const PIECES_AT_ONCE: usize = 16;

/// A part of a response's body, or the failure that ended it.
type Piece = object_store::Result<Bytes>;

pub(super) struct Download {
    object: Object,
    pub size_bytes: u64,
    /// Names the version that is being read, so that a replaced object is never spliced onto it.
    e_tag: Option<String>,
    received_bytes: u64,
    /// The offset at which the latest request began.
    requested_from: u64,
    /// The rest of the latest response. `None` once it has ended or broken.
    body: Option<BoxStream<'static, Vec<Piece>>>,
    /// What has been taken from `body`, and not yet counted as received.
    waiting: VecDeque<Piece>,
    /// What has been received, and not yet read.
    unread: Bytes,
}

fn get(object: &Object, range: Option<GetRange>) -> io::Result<GetResult> {
    object.request(|store, key| {
        let options = GetOptions {
            range: range.clone(),
            ..GetOptions::default()
        };
        async move { store.get_opts(&key, options).await }
    })
}

impl Download {
    pub(super) fn start(object: &Object) -> io::Result<Download> {
        let response = match get(object, Some(GetRange::Bounded(0..FIRST_REQUEST_BYTES))) {
            // An empty object has no range, and servers differ in how they say so.
            Err(error) if error.kind() == ErrorKind::InvalidData => get(object, None)?,
            result => result?,
        };
        let mut download = Download {
            object: object.clone(),
            size_bytes: response.meta.size,
            e_tag: response.meta.e_tag.clone(),
            received_bytes: 0,
            requested_from: 0,
            body: None,
            waiting: VecDeque::new(),
            unread: Bytes::new(),
        };
        download.continue_with(response);
        Ok(download)
    }

    fn continue_with(&mut self, response: GetResult) {
        self.requested_from = self.received_bytes;
        self.body = Some(response.into_stream().ready_chunks(PIECES_AT_ONCE).boxed());
    }

    /// Whether the latest request has brought anything. One that has is always followed by
    /// another, so a long download has no limit on its retries.
    fn has_progressed(&self) -> bool {
        self.received_bytes > self.requested_from
    }

    /// Takes one step towards having something in `unread`.
    fn advance(&mut self) -> io::Result<()> {
        if let Some(piece) = self.waiting.pop_front() {
            return self.receive(piece);
        }
        if let Some(body) = self.body.take() {
            return self.wait_for_pieces(body);
        }
        if !self.has_progressed() {
            return Err(io::Error::other("the server stopped sending it. Try again"));
        }
        self.request_rest()
    }

    fn receive(&mut self, piece: Piece) -> io::Result<()> {
        match piece {
            Ok(bytes) => {
                self.received_bytes += bytes.len() as u64;
                self.unread = bytes;
            }
            Err(error) => {
                self.body = None;
                self.waiting.clear();
                if !self.has_progressed() {
                    return Err(to_io_error(error));
                }
            }
        }
        Ok(())
    }

    fn wait_for_pieces(&mut self, body: BoxStream<'static, Vec<Piece>>) -> io::Result<()> {
        let (pieces, rest) = self
            .object
            .wait_for(async { Ok(body.into_future().await) })?;
        if let Some(pieces) = pieces {
            self.waiting = pieces.into();
            self.body = Some(rest);
        }
        Ok(())
    }

    fn request_rest(&mut self) -> io::Result<()> {
        let response = get(&self.object, Some(GetRange::Offset(self.received_bytes)))?;
        if response.meta.e_tag != self.e_tag || response.meta.size != self.size_bytes {
            return Err(io::Error::other(
                "it was replaced while it was being read. Try again",
            ));
        }
        self.continue_with(response);
        Ok(())
    }
}

impl Read for Download {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && self.received_bytes < self.size_bytes {
            self.advance()?;
        }
        let count = out.len().min(self.unread.len());
        self.unread.copy_to_slice(&mut out[..count]);
        Ok(count)
    }
}
