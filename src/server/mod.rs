//! The language server. One thread reads messages, one analyses, and the main one answers, so that
//! no answer waits for an analysis.

mod actions;
mod client;
mod diagnostics;
mod document;
mod session;
mod settings;
mod shifts;
mod worker;
mod workspace;

use std::io;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use lsp_server::Message;

use session::Session;
pub(crate) use settings::ConfigSource;

/// What the main thread of a command has on Linux.
const WORKER_STACK: usize = 8 << 20;

enum Event {
    Message(Message),
    /// Bytes that were no message.
    Garbled,
    Disconnected,
    Checked(worker::Report),
}

/// Serves one client on standard input and output, until it leaves.
pub(crate) fn serve(config: ConfigSource) -> Result<ExitCode> {
    let (events, inbox) = mpsc::channel();
    let (jobs, queue) = mpsc::channel();
    let reports = events.clone();
    let report = move |report| reports.send(Event::Checked(report)).is_ok();
    // Neither thread is joined: a read cannot be cancelled, and an analysis has nothing to save.
    thread::Builder::new()
        .name("analysis".to_owned())
        .stack_size(WORKER_STACK)
        .spawn(move || worker::run(&config, &queue, report))?;
    thread::Builder::new().spawn(move || read_messages(&events))?;
    answer(Session::new(jobs), &inbox).context("cannot write to the editor")
}

fn read_messages(events: &Sender<Event>) {
    let mut input = io::stdin().lock();
    loop {
        let event = match Message::read(&mut input) {
            Ok(Some(message)) => Event::Message(message),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Event::Garbled,
            Ok(None) | Err(_) => break,
        };
        events.send(event).ok();
    }
    events.send(Event::Disconnected).ok();
}

fn answer(mut session: Session, inbox: &Receiver<Event>) -> io::Result<ExitCode> {
    loop {
        let event = match session.deadline() {
            Some(deadline) => {
                inbox.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            }
            None => inbox.recv().map_err(Into::into),
        };
        match event {
            Ok(Event::Message(message)) => {
                if session.receive(message)? == ControlFlow::Break(()) {
                    break;
                }
            }
            Ok(Event::Checked(report)) => session.accept(report)?,
            // The error quotes the message, which may hold a key.
            Ok(Event::Garbled) => client::log("passed over a message that is not valid JSON-RPC")?,
            Err(RecvTimeoutError::Timeout) => session.answer_waiting()?,
            Ok(Event::Disconnected) | Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Ok(session.exit_code())
}
