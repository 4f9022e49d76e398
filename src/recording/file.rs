//! Reads one file: decompresses and decodes it, cuts it into records and hands them to the readers.

use std::io::{self, Read};
use std::path::Path;

use super::compression::decompress;
use super::json::{Object, Piece, Splitter};
use super::limits::{RECORD_BYTES, Refusal};
use super::sink::{Progress, Sink, Tally};
use super::{formats, yaml};
use crate::outcome::Skipped;
use crate::{text, words};

const HEAD_BYTES: u64 = 64 << 10;

/// A file's text, of which the start has been looked at.
pub(super) struct Opened<'a> {
    head: Vec<u8>,
    rest: Box<dyn Read + 'a>,
}

impl<'a> Opened<'a> {
    pub(super) fn new(bytes: impl Read + 'a) -> io::Result<Self> {
        let mut text = text::decode(decompress(bytes)?);
        let mut head = Vec::new();
        let rest: Box<dyn Read> = match text.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
            Ok(_) => Box::new(text),
            // What came before the error is still worth reading.
            Err(error) => Box::new(Failing(Some(error))),
        };
        Ok(Self { head, rest })
    }

    pub(super) fn head(&self) -> &str {
        self.head.utf8_chunks().next().map_or("", |it| it.valid())
    }

    pub(super) fn has_more(&self) -> bool {
        self.head.len() as u64 == HEAD_BYTES
    }

    pub(super) fn read_into(self, sink: &mut Sink) -> Progress {
        let is_yaml = yaml::is_cassette(self.head());
        let text = io::Cursor::new(self.head).chain(self.rest);
        let progress = if is_yaml {
            whole(text).and_then(|text| read_yaml(&text, sink))
        } else {
            read_json(text, sink)
        };
        progress.and(formats::finish(sink))
    }

    /// For a file that is known to be one record.
    pub(super) fn into_text(self) -> Result<String, Refusal> {
        whole(io::Cursor::new(self.head).chain(self.rest))
    }
}

struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

fn whole(text: impl Read) -> Result<String, Refusal> {
    let text = io::read_to_string(text.take(RECORD_BYTES as u64 + 1))?;
    if text.len() > RECORD_BYTES {
        return Err(Refusal::TooLarge(1));
    }
    Ok(text)
}

fn read_yaml(text: &str, sink: &mut Sink) -> Progress {
    yaml::for_each_document(text, &mut |document| {
        formats::read(&document.root().object(), sink)
    })
}

fn read_json(text: impl Read, sink: &mut Sink) -> Progress {
    let mut splitter = Splitter::new(text);
    while let Some(piece) = splitter.next_piece()? {
        match piece {
            Piece::Record(record) if record.text.root().is_string() => {
                let inside = record.text.root().structure();
                match inside.root().present() {
                    Some(inside) => formats::read(&inside.object(), sink)?,
                    None => sink.foreign(record.text.root())?,
                }
            }
            Piece::Record(record) => formats::read(&record.object(), sink)?,
            Piece::Damage { record, cut_off } => {
                let tally = &mut sink.tally;
                tally.records += 1;
                tally.lost_a_call = tally.lost_a_call || holds_a_call(&record.object());
                let first = record.text.locate(0).line;
                let last = record.text.locate(record.text.text().trim_end().len()).line;
                if cut_off {
                    tally.cut_off_at = Some(last);
                } else {
                    tally.damaged.add(first..=last)?;
                }
            }
        }
        if sink.has_enough() {
            return Ok(());
        }
    }
    sink.tally.cut_off_at = sink.tally.cut_off_at.or(splitter.early_end());
    Ok(())
}

/// Whether a record, which may be damaged or incomplete, holds a model call as far as it goes.
pub(super) fn holds_a_call(record: &Object) -> bool {
    let mut found = false;
    let mut notice = |exchange: super::Exchange| {
        found |= formats::is_surely_a_model_call(&exchange);
        Ok(())
    };
    let mut sink = Sink::new(&mut notice);
    let progress = formats::read(record, &mut sink).and(formats::finish(&mut sink));
    progress.is_err() || sink.tally.lost_a_call || found
}

/// What the user must be told about a file that was read to its end.
pub(super) fn problem(path: &Path, tally: &Tally) -> Option<Skipped> {
    let mut reasons = Vec::new();
    for (lines, fault) in [
        (&tally.damaged, "damaged"),
        (&tally.foreign, "no request that prefixlint knows"),
    ] {
        if lines.count > 0 {
            let (count, numbers) = (words::count(lines.count, "line"), lines.numbers());
            reasons.push(format!("{count} skipped, {fault}: {numbers}"));
        }
    }
    reasons.extend(
        tally
            .cut_off_at
            .map(|line| format!("cut off at line {line}")),
    );
    let reasons = reasons.join("; ");
    let is_damaged = tally.damaged.count > 0 || tally.cut_off_at.is_some();
    Some(match tally {
        Tally { calls: 1.., .. } if reasons.is_empty() => return None,
        Tally { calls: 1.., .. } => Skipped::warning(path, reasons),
        Tally { records: 0, .. } if !is_damaged => Skipped::failure(path, "it holds no records"),
        _ if is_damaged && (tally.lost_a_call || tally.recognised || tally.records == 0) => {
            Skipped::failure(path, format!("no request in it can be read: {reasons}"))
        }
        _ if tally.recognised => Skipped::warning(path, "it holds no model call"),
        _ => Skipped::failure(path, UNKNOWN_KIND),
    })
}

const UNKNOWN_KIND: &str = "not a kind of file that prefixlint reads. It takes source code, tool \
    catalogs and recordings (request bodies with a `model`, JSON Lines with a `request`, cassettes, \
    HAR, batch files, and logs from claude-trace, LiteLLM, Langfuse, OpenTelemetry, Bedrock, Claude \
    Code and Codex), in UTF-8 or in UTF-16 with a byte-order mark";
