//! `catalog-too-large` in a recording, which also shows the tools that are used most.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cache::{Precision, Simulated};
use crate::catalog::table::TABLE;
use crate::checks::catalog::too_large;
use crate::finding::Finding;
use crate::prompt::Layer;
use crate::rules::Rule;
use crate::text::humanize;
use crate::wire::Kind;

#[derive(Default)]
pub(crate) struct ToolList {
    largest: Option<Largest>,
    /// How many requests carried a large list.
    requests: usize,
    /// A call is repeated in each later request, and counted once.
    counted: FxHashSet<u64>,
    calls: FxHashMap<Box<str>, usize>,
}

struct Largest {
    finding: Finding,
    bytes: u64,
    names: Vec<Box<str>>,
}

impl ToolList {
    pub(crate) fn observe(&mut self, request: &Simulated) {
        let prompt = request.prompt();
        let tools = prompt.layer(Layer::Tools);
        let Some(first) = tools.first().filter(|_| prompt.deferred_tools.is_empty()) else {
            return;
        };
        let bytes: u64 = tools.iter().map(|tool| tool.part.text_bytes()).sum();
        let tokens = || tools.iter().map(|tool| tool.part.tokens()).sum();
        if !too_large::is_large(tools.len(), bytes, tokens) {
            return;
        }
        self.requests += 1;
        // A list that only grew by a longer timestamp is the same list.
        if self
            .largest
            .as_ref()
            .is_none_or(|largest| bytes > largest.bytes + largest.bytes / 100)
        {
            let mut finding =
                super::finding_at(Rule::CatalogTooLarge, request, first.list().to_owned());
            // Most agents' logs get this note, and it is not worth loading the tokenizer for.
            let size = |precision| {
                (0..tools.len())
                    .map(|index| prompt.block_tokens(index, precision))
                    .sum::<f64>()
            };
            let is_many = tools.len() >= TABLE.budget.defer_from_tools;
            let tokens = size(if is_many {
                Precision::Rough
            } else {
                Precision::Counted
            });
            too_large::describe(&mut finding, tools.len(), tokens as u64);
            let names = tools
                .iter()
                .filter_map(|tool| tool.part.properties.name.clone())
                .collect();
            self.largest = Some(Largest {
                finding,
                bytes,
                names,
            });
        }
        for block in prompt.layer(Layer::Messages) {
            if block.part.kind == Kind::ToolCall && self.counted.insert(block.part.hash) {
                *self
                    .calls
                    .entry(block.part.properties.name.clone().unwrap_or_default())
                    .or_default() += 1;
            }
        }
    }

    pub(crate) fn finding(self) -> Option<Finding> {
        let Largest {
            mut finding, names, ..
        } = self.largest?;
        finding.occurrences = self.requests;
        let used = names
            .iter()
            .filter_map(|name| Some((name, *self.calls.get(name)?)));
        let used = used
            .sorted_by_key(|(_, calls)| Reverse(*calls))
            .collect_vec();
        let kept = &used[..used.len().min(TABLE.budget.keep_loaded)];
        if !kept.is_empty() {
            let most_used = humanize::quoted_list(kept.iter().map(|(name, _)| name));
            finding.help = format!(
                "use tool search, and set `defer_loading` on all but the most used: {most_used}"
            );
            let calls = |tools: &[(_, usize)]| tools.iter().map(|(_, calls)| calls).sum::<usize>();
            finding.details.push(format!(
                "those account for {} of {} here, and {} went unused",
                humanize::grouped(calls(kept) as u64),
                humanize::count(calls(&used), "call"),
                humanize::count(names.len() - used.len(), "tool")
            ));
        }
        Some(finding)
    }
}
