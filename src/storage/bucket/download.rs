//! An object as a stream of bytes, which goes on where a broken connection left off.

use std::io::{self, ErrorKind, Read};

use bytes::{Buf, Bytes};
use futures::StreamExt;
use futures::stream::BoxStream;
use object_store::{GetOptions, GetRange, GetResult};

use super::{Object, block_on};

/// Most objects among logs get only a look at their head, so at first no more than that is asked for.
const FIRST_REQUEST_BYTES: u64 = 64 << 10;
/// Pieces that have already arrived are handed over together, which spares a switch of threads for each.
const PIECES_AT_ONCE: usize = 16;

struct Download {
    object: Object,
    size_bytes: u64,
    /// Names the version that is being read, so that a replaced object is never spliced onto it.
    e_tag: Option<String>,
    received_bytes: u64,
    /// Where the current request began.
    requested_from: u64,
    body: Option<BoxStream<'static, Vec<object_store::Result<Bytes>>>>,
    pieces: std::vec::IntoIter<object_store::Result<Bytes>>,
    piece: Bytes,
}

pub(super) fn start(object: &Object) -> io::Result<(impl Read + Send + use<>, u64)> {
    let mut download = Download {
        object: object.clone(),
        size_bytes: 0,
        e_tag: None,
        received_bytes: 0,
        requested_from: 0,
        body: None,
        pieces: Vec::new().into_iter(),
        piece: Bytes::new(),
    };
    let response = match download.get(Some(GetRange::Bounded(0..FIRST_REQUEST_BYTES))) {
        // An empty object has no range, and servers differ in how they say so.
        Err(error) if error.kind() == ErrorKind::InvalidData => download.get(None),
        result => result,
    }?;
    let size_bytes = response.meta.size;
    (download.size_bytes, download.e_tag) = (size_bytes, response.meta.e_tag.clone());
    download.receive(response);
    Ok((download, size_bytes))
}

impl Download {
    fn get(&self, range: Option<GetRange>) -> io::Result<GetResult> {
        self.object.request(|store, key| {
            let options = GetOptions {
                range: range.clone(),
                ..GetOptions::default()
            };
            async move { store.get_opts(&key, options).await }
        })
    }

    fn receive(&mut self, response: GetResult) {
        self.requested_from = self.received_bytes;
        self.body = Some(response.into_stream().ready_chunks(PIECES_AT_ONCE).boxed());
    }

    fn request_rest(&mut self) -> io::Result<()> {
        let response = self.get(Some(GetRange::Offset(self.received_bytes)))?;
        if (&response.meta.e_tag, response.meta.size) != (&self.e_tag, self.size_bytes) {
            return Err(io::Error::other(
                "it was replaced while it was being read. Try again",
            ));
        }
        self.receive(response);
        Ok(())
    }

    /// Takes one step towards the next piece.
    fn advance(&mut self) -> io::Result<()> {
        // Any request that brought something is followed by another, so a long download has no limit on retries.
        let has_progressed = self.received_bytes > self.requested_from;
        match (self.pieces.next(), self.body.take()) {
            (Some(Ok(piece)), body) => {
                self.received_bytes += piece.len() as u64;
                (self.piece, self.body) = (piece, body);
            }
            (Some(Err(error)), _) if !has_progressed => return block_on(async { Err(error) }),
            (Some(Err(_)), _) => self.pieces = Vec::new().into_iter(),
            (None, Some(mut body)) => {
                if let Some((pieces, body)) =
                    block_on(async { Ok(body.next().await.map(|it| (it, body))) })?
                {
                    (self.pieces, self.body) = (pieces.into_iter(), Some(body));
                }
            }
            (None, None) if has_progressed => self.request_rest()?,
            (None, None) => {
                return Err(io::Error::other("the server stopped sending it. Try again"));
            }
        }
        Ok(())
    }
}

impl Read for Download {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() && self.received_bytes < self.size_bytes {
            self.advance()?;
        }
        let count = out.len().min(self.piece.len());
        self.piece.copy_to_slice(&mut out[..count]);
        Ok(count)
    }
}
