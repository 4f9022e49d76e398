//! Places in notebooks. Analysis counts the lines of all code cells together; reports name the cell.

use serde_json::Value;

use crate::finding::Location;
use crate::outcome::{Notebooks, Outcome};

/// For people: `plan.ipynb:cell 3:2:5`.
pub(crate) fn name_cells(outcome: &mut Outcome) {
    each_place(outcome, |notebooks, place| {
        if let Some((cell, line)) = cell_at(notebooks, place) {
            let path = place.path.as_mut_os_string();
            path.push(format!(":cell {cell}"));
            place.line = line;
        }
    });
}

/// For a code host, which shows a notebook as JSON: the place there, and the cell in a note.
pub(crate) fn point_into_json(outcome: &mut Outcome) {
    for finding in &mut outcome.findings {
        if let Some((cell, line)) = cell_at(&outcome.notebooks, &finding.location) {
            let note = format!("this is line {line} of cell {cell}");
            finding.details.insert(0, note);
        }
    }
    each_place(outcome, |notebooks, place| {
        let notebook = notebooks.get(&place.path);
        if let Some(in_file) = notebook.and_then(|notebook| notebook.in_file(place)) {
            *place = in_file;
        }
    });
}

/// For programs: each object with a notebook's `path` gains `cell`, and its `line` counts from there.
pub(super) fn add_cell_fields(value: &mut Value, notebooks: &Notebooks) {
    let path = value["path"].as_str();
    let notebook = path.and_then(|path| notebooks.get(std::path::Path::new(path)));
    let line = || usize::try_from(value["line"].as_u64()?).ok();
    if let Some((cell, line)) = notebook.and_then(|notebook| notebook.cell_at(line()?)) {
        (value["cell"], value["line"]) = (cell.into(), line.into());
    }
    let add = |inner| add_cell_fields(inner, notebooks);
    match value {
        Value::Array(items) => items.iter_mut().for_each(add),
        Value::Object(fields) => fields.values_mut().for_each(add),
        _ => {}
    }
}

fn cell_at(notebooks: &Notebooks, place: &Location) -> Option<(usize, usize)> {
    notebooks.get(&place.path)?.cell_at(place.line)
}

fn each_place(outcome: &mut Outcome, change: impl Fn(&Notebooks, &mut Location)) {
    let of_findings = outcome.findings.iter_mut().flat_map(|finding| {
        let steps = finding.related.iter_mut().map(|step| &mut step.location);
        steps.chain([&mut finding.location])
    });
    let of_calls = outcome.model_calls.iter_mut().flat_map(|call| {
        let parts = call.parts.iter_mut().map(|part| &mut part.location);
        let parts = parts.chain(call.alternatives.iter_mut().map(|it| &mut it.location));
        parts
            .chain(&mut call.also_at)
            .chain([&mut call.location, &mut call.sink])
    });
    let of_changes = outcome.reuse_changes.iter_mut().map(|it| &mut it.location);
    for place in of_findings.chain(of_calls).chain(of_changes) {
        change(&outcome.notebooks, place);
    }
}
