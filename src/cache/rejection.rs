//! The cache-related reasons for which a provider refuses a request.

use super::prompt::{PlacedBy, Prompt};
use crate::prompt::Layer;
use crate::rules::{ErrorTopic, Fault, Refusal};
use crate::wire::{Block, Dialect, Flaw, Kind, Marker};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reason {
    TooMany {
        found: usize,
        allowed: usize,
    },
    Flawed(Flaw),
    LongAfterShort,
    /// The top-level breakpoint and the last block's own ask for different lifetimes.
    LifetimeClash,
    TopLevelUnsupported,
    PrewarmConflict,
    BesideStoredPrompt,
    /// The model is older than breakpoints.
    MarkerUnsupported,
    AllToolsDeferred,
    /// A row of the provider's table.
    Listed(&'static Refusal),
    /// Only the recorded error shows it.
    Recorded(ErrorTopic),
}

impl Reason {
    /// The sources disagree on whether this is refused.
    pub(crate) fn is_disputed(self) -> bool {
        self == Self::Flawed(Flaw::InsideToolResult)
            || matches!(self, Self::Listed(refusal) if refusal.doubtful)
    }
}

#[derive(Debug)]
pub(crate) struct Rejection {
    pub reason: Reason,
    pub pointer: String,
}

/// `marked` holds the blocks that markers are written on or after, rendered or not.
pub(super) fn find(prompt: &Prompt, marked: &[Block], is_batched: bool) -> Vec<Rejection> {
    let (provider, parameters) = (prompt.route.provider, &prompt.parameters);

    let mut found = Vec::new();
    let mut reject = |reason, pointer: &str| {
        found.push(Rejection {
            reason,
            pointer: pointer.to_owned(),
        })
    };

    if let Some(pointer) = parameters.stored_conflict {
        reject(Reason::BesideStoredPrompt, pointer);
    }
    if provider.rejects_markers && prompt.route.is_home {
        let mut markers = prompt.blocks().iter().flat_map(|block| {
            block
                .part
                .properties
                .markers
                .iter()
                .map(|marker| block.pointer_to(&marker.field))
        });
        if let Some(pointer) = markers.find(|pointer| pointer.ends_with("breakpoint")) {
            reject(Reason::MarkerUnsupported, &pointer);
        }
    }
    for refusal in &prompt.route.refusals {
        if let Some(pointer) = place_of(refusal.when, prompt, marked) {
            reject(Reason::Listed(refusal), &pointer);
        }
    }
    let Some(allowed) = provider.max_breakpoints else {
        return found;
    };
    let markers: Vec<_> = prompt.markers().collect();
    if let Some(excess) = markers.get(allowed) {
        reject(
            Reason::TooMany {
                found: markers.len(),
                allowed,
            },
            &excess.pointer,
        );
    }
    for marker in &markers {
        if let Some(flaw) = marker.flaw {
            reject(Reason::Flawed(flaw), &marker.pointer);
        }
    }
    let top_level = markers
        .iter()
        .find(|marker| marker.placed_by == PlacedBy::Request);
    let clashing = top_level.filter(|top| {
        markers
            .iter()
            .any(|marker| marker.covers == top.covers && marker.long != top.long)
    });
    if let Some(top) = clashing {
        reject(Reason::LifetimeClash, &top.pointer);
    } else if let Some(late) = markers
        .iter()
        .skip_while(|marker| marker.long)
        .find(|marker| marker.long)
    {
        reject(Reason::LongAfterShort, &late.pointer);
    }
    if let Some(top) = top_level
        .filter(|_| provider.rejects_top_level_marker && parameters.dialect == Dialect::Messages)
    {
        reject(Reason::TopLevelUnsupported, &top.pointer);
    }
    if let Some(pointer) = parameters
        .prewarm_conflict
        .or((parameters.prewarms && is_batched).then_some("/max_tokens"))
    {
        reject(Reason::PrewarmConflict, pointer);
    }
    if let Some(first) = prompt
        .deferred_tools
        .first()
        .filter(|_| prompt.layer(Layer::Tools).is_empty() && !parameters.runs_server_tools)
    {
        reject(Reason::AllToolsDeferred, &first.pointer());
    }
    found
}

/// What a recorded error says, if it is about the cache.
pub(super) fn recorded(prompt: &Prompt, error_message: &str) -> Option<Rejection> {
    let topic = ErrorTopic::of(error_message)?;
    let pointer = match topic {
        ErrorTopic::Key => prompt.cache_key().map(|(field, _)| format!("/{field}")),
        ErrorTopic::Marker => prompt.markers().next_back().map(|it| it.pointer.clone()),
        ErrorTopic::BoundThinking => None,
    };
    Some(Rejection {
        reason: Reason::Recorded(topic),
        pointer: pointer.unwrap_or_default(),
    })
}

/// A pointer to where the request has this fault.
fn place_of(fault: Fault, prompt: &Prompt, marked: &[Block]) -> Option<String> {
    if fault == Fault::LongKey {
        let (field, key) = prompt.cache_key()?;
        let is_long = key.chars().count() > prompt.route.provider.max_key_characters?;
        return is_long.then(|| format!("/{field}"));
    }
    let blocks = match prompt.is_automatic() {
        true => prompt.blocks(),
        false => marked,
    };
    blocks.iter().find_map(|block| {
        let part = &block.part;
        let has_it = |marker: &&Marker| match fault {
            Fault::AnyMarker => true,
            Fault::MarkerOnTool => block.layer == Layer::Tools,
            Fault::MarkerAfterThinking => part.kind == Kind::Thinking && marker.flaw.is_none(),
            Fault::MarkerAfterNonPdf => part.properties.is_non_pdf_document,
            Fault::LongLifetime => marker.long,
            Fault::LongKey => false,
        };
        Some(block.pointer_to(&part.properties.markers.iter().find(has_it)?.field))
    })
}
