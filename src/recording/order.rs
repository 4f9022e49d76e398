//! Puts exchanges in the order that they were sent, in bounded memory.
//!
//! The first exchanges are held back to see how the log runs. One that is in order is then passed
//! straight through. One that is written as calls finish is sorted within a window. One that runs
//! backwards, or several merged, is sorted whole, with the bodies waiting in a temporary file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::{Exchange, time};

const WINDOW_BYTES: usize = 32 << 20;

pub(super) type Visit<'v> = &'v mut dyn FnMut(&Path, Exchange<'_>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strategy {
    Undecided,
    PassThrough,
    Window,
    Whole,
}

struct Held {
    path: Rc<Path>,
    exchange: Exchange<'static>,
    /// Where the body's text is in the temporary file.
    spilled: Option<Range<u64>>,
}

pub(super) struct Sorter<'v> {
    visit: Visit<'v>,
    strategy: Strategy,
    /// By time, then by arrival.
    held: BTreeMap<(i64, usize), Held>,
    held_bytes: usize,
    spill: Option<File>,
    arrived: usize,
    last_time: i64,
    steps_forward: usize,
    steps_back: usize,
}

impl<'v> Sorter<'v> {
    pub(super) fn new(visit: Visit<'v>, strategy: Strategy) -> Self {
        Self {
            visit,
            strategy,
            held: BTreeMap::new(),
            held_bytes: 0,
            spill: None,
            arrived: 0,
            last_time: i64::MIN,
            steps_forward: 0,
            steps_back: 0,
        }
    }

    pub(super) fn push(&mut self, path: &Rc<Path>, exchange: Exchange) -> io::Result<()> {
        // An exchange with no time stays behind the one that it followed.
        let time = exchange.time_ms.filter(|time| time::is_date(*time));
        let time = time.unwrap_or(self.last_time);
        if self.last_time != i64::MIN {
            self.steps_forward += usize::from(time > self.last_time);
            self.steps_back += usize::from(time < self.last_time);
        }
        self.last_time = time;
        if self.strategy == Strategy::PassThrough {
            if self.steps_back == 0 {
                (self.visit)(path, exchange);
                return Ok(());
            }
            self.strategy = Strategy::Window;
        }
        let mut held = Held {
            path: Rc::clone(path),
            exchange: exchange.into_owned(),
            spilled: None,
        };
        if self.strategy == Strategy::Whole && self.held_bytes > WINDOW_BYTES {
            held.spilled = self.spill_body(&mut held.exchange)?;
        }
        self.held_bytes += held.exchange.footprint();
        self.held.insert((time, self.arrived), held);
        self.arrived += 1;
        if self.held_bytes > WINDOW_BYTES {
            self.make_room()?;
        }
        Ok(())
    }

    fn make_room(&mut self) -> io::Result<()> {
        if self.strategy == Strategy::Undecided {
            self.strategy = match self.steps_back {
                0 => Strategy::PassThrough,
                // A log written as calls finish steps back at up to half of its lines.
                back if back > 2 * self.steps_forward => Strategy::Whole,
                _ => Strategy::Window,
            };
        }
        match self.strategy {
            Strategy::PassThrough => self.release_down_to(0),
            Strategy::Window => self.release_down_to(WINDOW_BYTES),
            Strategy::Undecided | Strategy::Whole => Ok(()),
        }
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        if self.steps_forward == 0 && self.steps_back > 0 {
            // In a log that is newest first, so are the requests that share a time.
            let held = std::mem::take(&mut self.held).into_iter();
            let flipped = held.map(|((time, arrival), held)| ((time, usize::MAX - arrival), held));
            self.held = flipped.collect();
        }
        self.release_down_to(0)
    }

    fn release_down_to(&mut self, bytes: usize) -> io::Result<()> {
        while self.held_bytes > bytes
            && let Some((_, mut held)) = self.held.pop_first()
        {
            self.held_bytes -= held.exchange.footprint();
            if let (Some(range), Some(file), Some(body)) =
                (held.spilled, &mut self.spill, &mut held.exchange.body)
            {
                file.seek(SeekFrom::Start(range.start))?;
                body.replace_text(io::read_to_string(file.take(range.end - range.start))?);
            }
            (self.visit)(&held.path, held.exchange);
        }
        Ok(())
    }

    fn spill_body(&mut self, exchange: &mut Exchange) -> io::Result<Option<Range<u64>>> {
        let Some(body) = &mut exchange.body else {
            return Ok(None);
        };
        let file = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let start = file.stream_position()?;
        file.write_all(body.replace_text(String::new()).as_bytes())?;
        Ok(Some(start..file.stream_position()?))
    }
}
