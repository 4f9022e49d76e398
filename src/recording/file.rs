//! Reads one file: decompresses and decodes it, cuts it into records and hands them to the readers.

use std::io::{self, Read};

use super::collector::{Collector, ReadResult};
use super::compression::unpack;
use super::formats::{self, Dispatcher};
use super::json::{Piece, Splitter};
use super::limits::{RECORD_BYTES, ReadError};
use super::yaml;
use crate::text;

const HEAD_BYTES: u64 = 64 << 10;
const READ_BYTES: usize = 512 << 10;

/// A file's text, of which the start has been looked at.
pub(super) struct Opened<'a> {
    head: Vec<u8>,
    rest: Box<dyn Read + 'a>,
}

impl<'a> Opened<'a> {
    pub(super) fn new(bytes: impl Read + 'a) -> io::Result<Self> {
        let mut text = text::decode(unpack(bytes)?);
        let mut head = Vec::new();
        let rest: Box<dyn Read> = match text.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
            Ok(_) => Box::new(text),
            // What came before the error is still worth reading.
            Err(error) => Box::new(Failing(Some(error))),
        };
        Ok(Self { head, rest })
    }

    pub(super) fn head(&self) -> &str {
        // The text is valid, but the head may end inside a character.
        let whole = str::from_utf8(&self.head)
            .or_else(|cut| str::from_utf8(&self.head[..cut.valid_up_to()]));
        whole.unwrap_or_default()
    }

    pub(super) fn has_more(&self) -> bool {
        self.head.len() as u64 == HEAD_BYTES
    }

    pub(super) fn read_into(
        self,
        dispatcher: &mut Dispatcher,
        collector: &mut Collector,
    ) -> ReadResult {
        let is_yaml = yaml::is_cassette(self.head());
        let text = self.into_reader();
        let result = if is_yaml {
            whole(text).and_then(|text| read_yaml(&text, dispatcher, collector))
        } else {
            read_json(text, dispatcher, collector)
        };
        result.and(dispatcher.finish(collector))
    }

    pub(super) fn into_records(self) -> Splitter<impl Read + 'a> {
        Splitter::new(self.into_reader(), READ_BYTES)
    }

    fn into_reader(self) -> impl Read + 'a {
        io::Cursor::new(self.head).chain(self.rest)
    }

    /// For a file that is known to be one record.
    pub(super) fn into_text(self) -> Result<String, ReadError> {
        whole(self.into_reader())
    }
}

struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

fn whole(text: impl Read) -> Result<String, ReadError> {
    let text = io::read_to_string(text.take(RECORD_BYTES as u64 + 1))?;
    if text.len() > RECORD_BYTES {
        return Err(ReadError::TooLarge(1));
    }
    Ok(text)
}

fn read_yaml(text: &str, dispatcher: &mut Dispatcher, collector: &mut Collector) -> ReadResult {
    yaml::for_each_document(text, &mut |document| {
        dispatcher.read(&document.root().object(), collector)
    })
}

fn read_json(
    text: impl Read,
    dispatcher: &mut Dispatcher,
    collector: &mut Collector,
) -> ReadResult {
    let mut splitter = Splitter::new(text, READ_BYTES);
    while let Some(piece) = splitter.next_piece()? {
        match piece {
            Piece::Record(record) if record.text.root().is_string() => {
                let inside = record.text.root().structure();
                match inside.root().present() {
                    Some(inside) => dispatcher.read(&inside.object(), collector)?,
                    None => collector.foreign(record.text.root())?,
                }
            }
            Piece::Record(record) => dispatcher.read(&record.object(), collector)?,
            Piece::Damage {
                record,
                cut_off,
                error_at,
            } => {
                let tally = &mut collector.tally;
                tally.records += 1;
                tally.lost_a_call = tally.lost_a_call || formats::began_a_call(&record.object());
                let first = record.text.locate(0).line;
                let last = record.text.locate(record.text.text().trim_end().len()).line;
                let error = error_at.map(|offset| record.text.locate(offset));
                tally.first_error = tally.first_error.or(error);
                if cut_off {
                    tally.cut_off_at = Some(last);
                } else {
                    collector.damaged(first..=last)?;
                }
            }
        }
        if collector.has_enough() {
            return Ok(());
        }
    }
    collector.tally.cut_off_at = collector.tally.cut_off_at.or(splitter.early_end());
    Ok(())
}
