//! Prompts and tools that code takes from a JSON, YAML or TOML file of the project.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::{Map, Value as Data};

use super::{Call, Evaluator};
use crate::rules::source::{API, same_key};
use crate::source::resolve::{ClassRef, Site};
use crate::source::shape::{
    Demand, Depth, Flags, Kind, Mode, Part, Spot, Step, Text, Value, Values,
};

impl<'p> dyn Evaluator<'p> + '_ {
    /// What a parser gives for a file, if that is text or tools. Other values may be a user's to set.
    pub(super) fn parsed(&self, call: Call<'p>, demand: Demand<'p>) -> Option<Value<'p>> {
        let is_prompt = match demand.mode {
            Mode::Content | Mode::Text => matches!(demand.depth, Depth::Full | Depth::Definition),
            mode => matches!(mode, Mode::Tools | Mode::Tool),
        };
        let source = call.subject.filter(|_| is_prompt)?;
        let texts = self.settle(self.value(source, Demand::printed()));
        if let Some(files) = texts.iter().find_map(|it| self.namesakes(*it)) {
            let found = files
                .iter()
                .filter_map(|it| self.in_file(call, *it.atom.spot?, demand));
            let found = match demand.depth {
                Depth::Definition => found.flatten().collect(),
                _ => self.shapes().any(found, call.site, false),
            };
            return Some(found.with(Flags::GUESS | Flags::OPTIONAL)).filter(|it| !it.is_empty());
        }
        let files = texts
            .iter()
            .filter(|it| !matches!(it.kind(), Kind::Otherwise(_)));
        let found = files.map(|it| self.in_file(call, *it.atom.spot?, demand));
        let found = found
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())?;
        let are_alternatives = texts.iter().any(|it| it.has(Flags::OPTIONAL));
        Some(match are_alternatives {
            true => self.shapes().any(found, call.site, false),
            false => found.concat(),
        })
    }

    /// The text that the project's settings give a field, in each table whose keys are all fields of its class.
    pub fn configured(&self, class: ClassRef<'p>, field: &str, site: Site<'p>) -> Vec<Value<'p>> {
        let (files, fields) = (
            self.resolver().program.files,
            self.resolver().declared_fields(class),
        );
        let is_field = |key: &String| fields.iter().any(|it| same_key(it, key));
        let in_file = |path: &PathBuf| {
            let root = files.data(path);
            let tables = tables_in(&root)
                .into_iter()
                .filter(|it| it.keys().all(is_field));
            let mut texts = tables.flatten().filter(|(key, _)| same_key(key, field));
            let (_, found) =
                texts.find(|(_, it)| it.as_str().is_some_and(|it| !it.trim().is_empty()))?;
            let file = *self.text_of(site, path)?.first()?.atom.spot?;
            Some(vec![self.data_text(
                found.as_str()?,
                site,
                place_of(found, file),
            )])
        };
        let near = files.settings_near(&class.unit.module.path);
        let named = self.resolver().program.named_settings(class.unit.module);
        let all = near.iter().chain(&*named).unique();
        let found = all.filter_map(|path| Some((in_file(path)?, named.contains(path))));
        let found = found.collect_vec();
        let is_any_named = found.iter().any(|(_, is_named)| *is_named);
        let ranked = |(text, is_named): (Value<'p>, bool)| {
            text.with(Flags::PRESET.when(is_any_named && !is_named))
        };
        found.into_iter().map(ranked).collect()
    }

    fn in_file(&self, call: Call<'p>, file: Spot<'p>, demand: Demand<'p>) -> Option<Value<'p>> {
        let root = self.resolver().program.files.data(file.document.path);
        let (steps, wants_keys) = match &*demand.path {
            [steps @ .., Step::Keys] => (steps, true),
            steps => (steps, false),
        };
        let found = steps.iter().fold(vec![&*root], |all, &step| {
            all.into_iter().flat_map(|it| members(it, step)).collect()
        });
        let tables = found.iter().filter_map(|it| it.as_object());
        let keys = tables.flat_map(Map::keys).filter(|_| wants_keys);
        let keys = keys.map(|it| Data::from(it.as_str())).collect_vec();
        let found = if wants_keys {
            keys.iter().collect()
        } else {
            found
        };
        let tool = |tool: &Data| {
            let spot = place_of(tool, file);
            let start = self.shapes().part_at(Kind::Tool, call.site, Some(spot));
            [start, self.data_text(&tool.to_string(), call.site, spot)]
        };
        let value = |found: &Data| match (found, demand.mode) {
            (Data::Array(tools), Mode::Tools) => Some(tools.iter().flat_map(tool).collect()),
            (Data::Object(_), Mode::Tool) => Some(tool(found).to_vec()),
            (Data::String(text), Mode::Content | Mode::Text) if !text.trim().is_empty() => {
                Some(vec![self.data_text(text, call.site, place_of(found, file))])
            }
            _ => None,
        };
        let values = found
            .into_iter()
            .map(value)
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())?;
        Some(match demand.mode {
            Mode::Tool => values.concat(),
            _ if demand.depth == Depth::Definition => values.concat(),
            _ => self.shapes().any(values, call.site, false),
        })
    }

    fn data_text(&self, text: &str, site: Site<'p>, spot: Spot<'p>) -> Part<'p> {
        let text = Text(self.shapes().arena.alloc_str(text));
        self.shapes().part_at(Kind::Text(text), site, Some(spot))
    }
}

fn tables_in(root: &Data) -> Vec<&Map<String, Data>> {
    let (mut pending, mut tables) = (vec![root], Vec::new());
    while let Some(data) = pending.pop() {
        pending.extend(data.as_array().into_iter().flatten());
        pending.extend(data.as_object().into_iter().flat_map(Map::values));
        tables.extend(data.as_object());
    }
    tables
}

fn members<'d>(data: &'d Data, step: Step) -> Vec<&'d Data> {
    match (data, step) {
        (Data::Array(items), Step::At(at)) => Vec::from_iter(items.get(at)),
        (Data::Array(items), Step::Each | Step::Values) => items.iter().collect(),
        (Data::Object(members), Step::Values) => members.values().collect(),
        (Data::Object(members), step) => Vec::from_iter(
            members
                .iter()
                .find_map(|(key, value)| step.names(key).then_some(value)),
        ),
        _ => Vec::new(),
    }
}

/// From where a text's first line, or a tool's name, is written. The parsers give no positions.
fn place_of<'p>(data: &Data, file: Spot<'p>) -> Spot<'p> {
    let mut members = data.as_object().into_iter().flatten();
    if let Some((_, inner)) = members.find(|(key, _)| *key == "name" || API.tool_wrappers.has(key))
    {
        return place_of(inner, file);
    }
    let text = data.as_str().unwrap_or_default().trim_start();
    let opening = text
        .split(['\n', '"', '\'', '\\'])
        .next()
        .unwrap_or_default();
    Spot {
        start: file.document.text.0.find(opening).unwrap_or(file.start),
        ..file
    }
}
