//! The one type that every check returns and every report prints.

mod excerpt;

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub(crate) use self::excerpt::Excerpt;
use crate::prompt::Layer;
use crate::rules::{Provider, Rule, Severity};
use crate::text::humanize;

/// The path that stands for a probe's requests, each of which is one line of it.
pub(crate) const PROBE: &str = "<probe>";

/// A place in a file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Location {
    pub path: PathBuf,
    pub line: usize,
    pub column: usize,
}

impl Location {
    pub(crate) fn is_in_probe(&self) -> bool {
        self.path == Path::new(PROBE)
    }

    /// The place of byte `offset` in `text`, the whole content of the file at `path`.
    pub(crate) fn at_offset(path: &Path, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            path: path.to_owned(),
            line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
            column: before[line_start..].chars().count() + 1,
        }
    }

    /// The reverse of `at_offset`. A place past the end of its line is at that end.
    pub(crate) fn offset_in(&self, text: &str) -> usize {
        let earlier = text.split_inclusive('\n').take(self.line.saturating_sub(1));
        let start: usize = earlier.map(str::len).sum();
        let line = text[start..].lines().next().unwrap_or_default();
        let before = line.chars().take(self.column.saturating_sub(1));
        start + before.map(char::len_utf8).sum::<usize>()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_in_probe() {
            return write!(formatter, "request {}", self.line);
        }
        write!(
            formatter,
            "{}:{}:{}",
            self.path.display(),
            self.line,
            self.column
        )
    }
}

/// Another place that explains a finding: the earlier request, or a step towards the model call.
#[derive(Clone, Debug)]
pub(crate) struct Related {
    pub location: Location,
    pub message: String,
    pub excerpt: Option<Excerpt>,
}

/// A change to the finding's file that removes its cause.
#[derive(Clone, Debug)]
pub(crate) struct Fix {
    /// What the change does, such as ``add `sort_keys=True` ``.
    pub title: String,
    /// An unsafe fix could change behaviour, so it is offered and never applied.
    pub safe: bool,
    pub edits: Vec<Edit>,
}

/// Replaces a range of bytes of the file's decoded text.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// What a cause cost in a recording.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    /// How many requests the recording holds; 0 for the one cold start that an edit causes.
    pub requests: usize,
    pub tokens: u64,
    /// `None` when a price is not known.
    pub usd: Option<f64>,
    /// The provider's hits are best effort, so a fix may save less.
    pub upper_bound: bool,
}

/// What a cause in source costs in each request that it spoils.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stake {
    pub tokens: u64,
    /// `None` when the model or its price is not known.
    pub usd_per_thousand: Option<f64>,
    /// Text of unknown size, such as a history, is lost too.
    pub is_lower_bound: bool,
}

/// The breakpoints that recorded requests are advised to have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AdvisedBreakpoints {
    pub provider: &'static Provider,
    /// One of them moves on as a conversation grows.
    pub is_rolling: bool,
}

/// One cause of lost caching. Only excerpts may hold prompt text, so that a report can leave it out.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub help: String,
    /// The first layer lost; `None` for a rejected request and for advice.
    pub layer: Option<Layer>,
    pub location: Location,
    pub excerpt: Option<Excerpt>,
    /// What to say under the excerpt's focus.
    pub label: String,
    pub related: Vec<Related>,
    /// In source: how many of those, from the first, are its way to the model call.
    pub steps: usize,
    /// Further facts, a sentence each.
    pub details: Vec<String>,
    /// The place in its file of the first request affected, from 1.
    pub request: Option<usize>,
    /// A JSON pointer into that request's body, or into a catalog.
    pub pointer: Option<String>,
    pub occurrences: usize,
    pub cost: Option<Cost>,
    /// That cost at the user's own volume.
    pub usd_a_month: Option<f64>,
    pub stake: Option<Stake>,
    /// In source: the function that sends the request which it spoils.
    pub call: Option<String>,
    /// That function of each model call that it reaches.
    pub senders: Vec<String>,
    pub fix: Option<Fix>,
    pub advised: Option<AdvisedBreakpoints>,
    /// What tells this cause from others of its rule and layer. It holds no path, line number or
    /// volatile text, so that it outlives moves, renames and reformatting.
    pub identity: String,
    /// A digest that tells apart the applications of a recording whose findings share an identity.
    pub application: Option<String>,
    /// The fingerprints of other rules' findings that this one explains, and stands for in a baseline.
    pub supersedes: Vec<String>,
    /// When recordings confirm a source finding: that one and then theirs, each as it was alone.
    pub merged_from: Vec<Finding>,
}

impl Finding {
    /// A finding with the rule's usual severity and advice, to be completed with `..`.
    pub(crate) fn new(rule: Rule, location: Location, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.about().severity,
            message: message.into(),
            help: rule.about().help.clone(),
            layer: None,
            location,
            excerpt: None,
            label: String::new(),
            related: Vec::new(),
            steps: 0,
            details: Vec::new(),
            request: None,
            pointer: None,
            occurrences: 1,
            cost: None,
            usd_a_month: None,
            stake: None,
            call: None,
            senders: Vec::new(),
            fix: None,
            advised: None,
            identity: String::new(),
            application: None,
            supersedes: Vec::new(),
            merged_from: Vec::new(),
        }
    }

    /// The layers that go cold: the first one lost, and all after it.
    pub(crate) fn invalidates(&self) -> &'static [Layer] {
        self.layer.map_or(&[], Layer::and_later)
    }

    /// The findings that were merged into this one, the source finding first; or else just this
    /// one.
    pub(crate) fn parts(&self) -> &[Self] {
        match self.merged_from.as_slice() {
            [] => std::slice::from_ref(self),
            parts => parts,
        }
    }

    /// The one of its `parts` at whose place it is reported.
    pub(crate) fn own_part(&self) -> &Self {
        let mut parts = self.parts().iter();
        parts
            .find(|part| part.location == self.location)
            .unwrap_or(self)
    }

    /// Its place as people are told it. Nobody can open a probe's requests, so the part is named.
    pub(crate) fn place(&self) -> String {
        match self.part().filter(|_| self.location.is_in_probe()) {
            Some(part) => format!("{}, {part}", self.location),
            None => self.location.to_string(),
        }
    }

    /// The part of the request that it points at, in words.
    pub(crate) fn part(&self) -> Option<String> {
        let pointer = self.pointer.as_deref()?;
        let steps: Vec<_> = pointer.split('/').skip(1).collect();
        let numbered =
            |noun, index: &str| Some(format!("{noun} {}", index.parse::<usize>().ok()? + 1));
        let part = match steps[..] {
            ["tools", _, "functionDeclarations", index, ..]
            | ["tools", index, ..]
            | ["toolConfig", "tools", index, ..] => numbered("tool", index),
            ["tools"] | ["toolConfig", "tools"] => Some("the tools".to_owned()),
            [
                "system" | "instructions" | "systemInstruction" | "system_instruction",
                ..,
            ] => Some("the system prompt".to_owned()),
            ["messages" | "input" | "contents", "0", ..] if self.layer == Some(Layer::System) => {
                Some("the system prompt".to_owned())
            }
            ["messages" | "input" | "contents", index, ..] => numbered("message", index),
            _ => None,
        };
        part.or_else(|| Some(format!("`{}`", humanize::field_path(pointer))))
    }

    /// Its own place, and those that explain it.
    pub(crate) fn places(&self) -> impl Iterator<Item = &Location> {
        let related = self.related.iter().map(|step| &step.location);
        std::iter::once(&self.location).chain(related)
    }

    /// Drops all prompt text.
    pub(crate) fn redact(&mut self) {
        self.excerpt = None;
        self.merged_from.iter_mut().for_each(Self::redact);
        self.related
            .iter_mut()
            .for_each(|related| related.excerpt = None);
    }

    /// Baselines store this, so it must come out the same in every release.
    pub(crate) fn fingerprint(&self) -> String {
        let layer = self.layer.map_or("", Into::into);
        let covered = format!("{}\0{layer}\0{}", self.rule, self.identity);
        format!("{:016x}", xxh3_64(covered.as_bytes()))
    }
}
