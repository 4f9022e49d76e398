//! Counts once a call that a trace holds twice: in a framework's span, and in the SDK's inside it.

use std::collections::{HashMap, VecDeque};

use super::Exchange;
use super::json::Node;

/// Calls wait for their parents and children within this much of the file.
const WINDOW_BYTES: usize = 16 << 20;

/// A span's own id and its parent's, each with its trace's.
pub(super) struct Lineage {
    id: Option<String>,
    parent: Option<String>,
}

impl Lineage {
    pub(super) fn new(trace: Node, id: Node, parent: Node) -> Self {
        let within_trace = |id: Node| Some(format!("{}/{}", trace.text(), id.name()?));
        Self {
            id: within_trace(id),
            parent: within_trace(parent),
        }
    }
}

/// The calls directly inside a span.
struct Children {
    count: usize,
    first_sent_ms: Option<i64>,
}

#[derive(Default)]
pub(super) struct Spans {
    held: VecDeque<(Lineage, Exchange<'static>)>,
    held_bytes: usize,
    children: HashMap<String, Children>,
}

impl Spans {
    /// Takes a span that is a model call, and returns the calls that have left the window.
    pub(super) fn add(
        &mut self,
        lineage: Lineage,
        span: Exchange<'static>,
    ) -> Vec<Exchange<'static>> {
        if let Some(parent) = &lineage.parent {
            let children = self.children.entry(parent.clone()).or_insert(Children {
                count: 0,
                first_sent_ms: span.time_ms,
            });
            children.count += 1;
            children.first_sent_ms = children.first_sent_ms.min(span.time_ms);
        }
        self.held_bytes += span.footprint();
        self.held.push_back((lineage, span));
        match self.held_bytes > 2 * WINDOW_BYTES {
            true => self.release_down_to(WINDOW_BYTES),
            false => Vec::new(),
        }
    }

    pub(super) fn take_calls(&mut self) -> Vec<Exchange<'static>> {
        self.release_down_to(0)
    }

    fn release_down_to(&mut self, bytes: usize) -> Vec<Exchange<'static>> {
        self.fill_only_children();
        let mut calls = Vec::new();
        while self.held_bytes > bytes
            && let Some((lineage, span)) = self.held.pop_front()
        {
            self.held_bytes -= span.footprint();
            if self.calls_within(&lineage, &span) == 0 {
                calls.push(span);
            }
        }
        calls
    }

    /// A child that starts after its parent has ended merely follows from it.
    fn calls_within(&self, lineage: &Lineage, span: &Exchange) -> usize {
        let timed = span.time_ms.zip(span.duration_ms);
        let end = timed.map(|(start, duration)| start.saturating_add_unsigned(duration));
        let children = lineage.id.as_ref().and_then(|id| self.children.get(id));
        children
            .filter(|children| end.is_none() || children.first_sent_ms < end)
            .map_or(0, |children| children.count)
    }

    /// Often only the outer span has the prompt, or only it the usage.
    fn fill_only_children(&mut self) {
        /// Frameworks wrap a call a few times at most.
        const DEEPEST: usize = 4;
        let held = self.held.iter().enumerate();
        let wrappers: HashMap<String, usize> = held
            .filter(|(_, (lineage, span))| self.calls_within(lineage, span) == 1)
            .filter_map(|(place, (lineage, _))| Some((lineage.id.clone()?, place)))
            .collect();
        for child in 0..self.held.len() {
            let wrapper_of =
                |place: &usize| wrappers.get(self.held[*place].0.parent.as_ref()?).copied();
            let outer = std::iter::successors(wrapper_of(&child), wrapper_of).take(DEEPEST);
            for wrapper in outer.collect::<Vec<_>>() {
                let (inner, outer) = (&self.held[child].1, &self.held[wrapper].1);
                let has_usage = inner.usage.is_some() || !inner.reply.is_empty();
                let usage = (!has_usage).then(|| (outer.usage, outer.reply.clone()));
                let prompt = inner
                    .body
                    .is_none()
                    .then(|| (outer.body.clone(), outer.dropped));
                let inner = &mut self.held[child].1;
                self.held_bytes -= inner.footprint();
                if let Some(usage) = usage {
                    (inner.usage, inner.reply) = usage;
                }
                if let Some(prompt) = prompt {
                    (inner.body, inner.dropped) = prompt;
                }
                self.held_bytes += inner.footprint();
            }
        }
    }
}
