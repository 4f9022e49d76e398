//! Checks slimmed tools against their originals. It walks both schemas as a validator would, and
//! demands a reason for each difference.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::keywords;
use super::transform::Removal;
use crate::catalog::Tool;
use crate::catalog::schema::{self, DEFINITIONS, Holds};

pub(super) fn verify(originals: &[Tool], slimmed: &[Tool], removals: &[Removal]) -> Result<()> {
    ensure!(
        originals
            .iter()
            .map(Tool::name)
            .eq(slimmed.iter().map(Tool::name)),
        "the tools or their order differ"
    );
    let reworded = removals.iter().flat_map(|removal| {
        let names = removal.tools.iter().map(String::as_str);
        names.zip(std::iter::repeat(removal.parameter.as_str()))
    });
    let mut reworded = reworded.into_group_map();
    for (original, slimmed) in originals.iter().zip(slimmed) {
        let comparison = SchemaComparison {
            original,
            slimmed,
            reworded: reworded.remove(original.name()).unwrap_or_default(),
        };
        comparison
            .run()
            .with_context(|| format!("`{}`", original.name()))?;
    }
    Ok(())
}

struct SchemaComparison<'a> {
    original: &'a Tool,
    slimmed: &'a Tool,
    /// The parameters whose text the report lists as removed.
    reworded: Vec<&'a str>,
}

impl SchemaComparison<'_> {
    fn run(&self) -> Result<()> {
        ensure!(
            self.other_fields(self.original) == self.other_fields(self.slimmed),
            "a field outside its input schema differs"
        );
        let (before, after) = (self.original.schema(), self.slimmed.schema());
        let subschemas = schema::subschemas(before).into_iter();
        let names: rustc_hash::FxHashMap<String, &str> =
            subschemas.map(|each| (each.pointer, each.name)).collect();
        let (mut pending, mut seen) = (vec![String::new()], FxHashSet::default());
        while let Some(pointer) = pending.pop() {
            if !seen.insert(pointer.clone()) {
                continue;
            }
            let name = names.get(&pointer).copied().unwrap_or_default();
            match (before.pointer(&pointer), after.pointer(&pointer)) {
                (Some(old @ Value::Object(_)), Some(new @ Value::Object(_))) => {
                    pending.extend(self.compare(&pointer, name, old, new)?);
                }
                (old, new) => ensure!(old == new, "`{pointer}` differs"),
            }
        }
        Ok(())
    }

    fn other_fields(&self, tool: &Tool) -> Value {
        let mut json = tool.json.clone();
        let description = self
            .reworded
            .contains(&"")
            .then(|| tool.description_pointer());
        for pointer in description
            .into_iter()
            .chain([tool.schema_pointer().to_owned()])
        {
            json.pointer_mut(&pointer).map(Value::take);
        }
        json
    }

    /// Compares the keywords of one schema, and returns the places that they lead to.
    fn compare(&self, pointer: &str, name: &str, old: &Value, new: &Value) -> Result<Vec<String>> {
        let mut next = Vec::new();
        next.extend(old["$ref"].as_str().and_then(schema::local_target));
        for keyword in keys(old).chain(keys(new)).unique() {
            let place = schema::child(pointer, keyword);
            let is_text = matches!(keyword.as_str(), "description" | "examples");
            // A definition matters only where a reference leads to it.
            if DEFINITIONS.contains(&keyword.as_str()) || (is_text && self.reworded.contains(&name))
            {
                continue;
            }
            match (old.get(keyword), new.get(keyword), Holds::of(keyword)) {
                (Some(old), None, _) if self.can_go(pointer, keyword, old) => {}
                (Some(old @ Value::Object(_)), Some(new), Holds::NamedSchemas)
                    if keys(old).eq(keys(new)) =>
                {
                    next.extend(keys(old).map(|key| schema::child(&place, key)));
                }
                (Some(Value::Array(old)), Some(Value::Array(new)), Holds::Schemas)
                    if old.len() == new.len() =>
                {
                    next.extend((0..old.len()).map(|index| format!("{place}/{index}")));
                }
                (Some(_), Some(_), Holds::Schemas) => next.push(place),
                (old, new, _) if old == new => {}
                _ => bail!("`{place}` differs"),
            }
        }
        Ok(next)
    }

    fn tracks_evaluation(&self) -> bool {
        let mut subschemas = schema::subschemas(self.slimmed.schema()).into_iter();
        subschemas.any(|each| each.keywords.contains_key("unevaluatedProperties"))
    }

    /// Whether leaving the keyword out means the same as writing it with this value.
    fn can_go(&self, pointer: &str, keyword: &str, value: &Value) -> bool {
        let implied = match keyword {
            "$schema" => {
                return pointer.is_empty() && keywords::reads_as_2020(self.slimmed.schema(), value);
            }
            "$id" => return pointer.is_empty(),
            "additionalProperties" if self.tracks_evaluation() => return false,
            "$comment" | "title" => return true,
            "description" if pointer.is_empty() => json!(["", self.original.description()]),
            "description" => json!([""]),
            "additionalProperties" | "propertyNames" => {
                let is_any_name = keyword == "propertyNames" && value["type"] == "string";
                let constrains = |key: &&String| {
                    !(self.can_go("/", key, &value[*key]) || (is_any_name && *key == "type"))
                };
                return value == true
                    || (value.is_object() && keys(value).filter(constrains).count() == 0);
            }
            "$defs" | "definitions" => return true,
            "properties" | "patternProperties" => json!([{}]),
            "required" => json!([[]]),
            "minLength" | "minItems" | "minProperties" => json!([0]),
            "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => json!([false]),
            _ => return false,
        };
        implied.as_array().is_some_and(|all| all.contains(value))
    }
}

fn keys(object: &Value) -> impl Iterator<Item = &String> {
    object
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool() -> Tool {
        let schema = json!({
            "properties": {"boat": {"$ref": "#/$defs/boat"}, "title": {"default": 1, "description": "Owner"}},
            "additionalProperties": false,
            "$schema": "http://json-schema.org/draft-07/schema#", "dependencies": {"boat": ["title"]},
            "$defs": {"boat": {"maxLength": 9, "title": "Boat"}, "spare": {"type": "null"}},
        });
        let json = json!({"name": "moor", "annotations": {}, "inputSchema": schema});
        Tool::new(json).unwrap()
    }

    fn accepts_loss_of(pointer: &str) -> bool {
        let (mut slimmed, (holder, key)) = (tool(), pointer.rsplit_once('/').unwrap());
        schema::remove(&mut slimmed.json, holder, key);
        assert_ne!(slimmed.json, tool().json);
        verify(&[tool()], &[slimmed], &[]).is_ok()
    }

    #[test]
    fn only_harmless_losses_pass() {
        assert!(accepts_loss_of("/inputSchema/$defs/spare"));
        assert!(accepts_loss_of("/inputSchema/$defs/boat/title"));
        for harmful in [
            "/annotations",
            "/inputSchema/$schema",
            "/inputSchema/$defs/boat",
            "/inputSchema/$defs/boat/maxLength",
            "/inputSchema/additionalProperties",
            "/inputSchema/properties/title",
            "/inputSchema/properties/title/default",
            "/inputSchema/properties/title/description",
        ] {
            assert!(!accepts_loss_of(harmful), "{harmful}");
        }
    }
}
