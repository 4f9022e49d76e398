//! Makes a catalog smaller without changing what its tools accept.

mod definitions;
mod equivalence;
mod hoist;
mod keywords;
mod text;
mod transform;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub(crate) use transform::{Removal, Size, Transform};

use super::provenance::Provenance;
use super::{Catalog, Tool, overlay};

/// The transforms that can lose meaning, and so must be asked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    pub trim_text: bool,
    pub hoist: bool,
}

pub(crate) struct Slimmed {
    pub catalog: Catalog,
    pub before: Size,
    pub after: Size,
    /// What each transform saved, after those before it.
    pub savings: Vec<(Transform, Size)>,
    pub removals: Vec<Removal>,
    provenance: Provenance,
}

impl Slimmed {
    pub(crate) fn overlay(&self) -> Value {
        overlay::to_json(&self.catalog, &self.provenance)
    }
}

pub(crate) fn slim(original: &Catalog, options: Options) -> Result<Slimmed> {
    original.require_unique_names()?;
    ensure!(
        !original.is_overlay(),
        "this is already an overlay: slim the server, or the catalog that it was made from"
    );
    let lossy = [
        (Transform::TrimText, options.trim_text),
        (Transform::Hoist, options.hoist),
    ];
    let lossy = lossy.into_iter().filter(|(_, asked)| *asked);
    let lossy: Vec<Transform> = lossy.map(|(transform, _)| transform).collect();
    let lossless = [
        Transform::UnusedDefs,
        Transform::Annotations,
        Transform::NoOpKeywords,
    ];

    let mut catalog = original.clone();
    let before = Size::of_tools(&catalog.tools, None);
    let (mut size, mut savings, mut removals, mut hoisted) = (before, Vec::new(), Vec::new(), None);
    for &transform in lossless.iter().chain(&lossy) {
        let tools = catalog.tools.iter_mut();
        match transform {
            Transform::UnusedDefs => tools
                .filter_map(Tool::schema_mut)
                .for_each(definitions::prune),
            Transform::Annotations => tools.for_each(keywords::drop_annotations),
            Transform::NoOpKeywords => tools
                .filter_map(Tool::schema_mut)
                .for_each(keywords::drop_no_ops),
            Transform::TrimText => removals.extend(tools.flat_map(text::trim)),
            Transform::Hoist => hoisted = hoist::hoist(&mut catalog, &mut removals),
        }
        let now = Size::of_tools(&catalog.tools, hoisted.as_ref());
        savings.push((transform, size.less(now)));
        size = now;
    }
    equivalence::verify(&original.tools, &catalog.tools, &removals)
        .context("slimming would change what a tool means, which is a bug in prefixlint")?;
    let flags = lossy.iter().map(|name| format!("--{name}")).collect();
    Ok(Slimmed {
        catalog,
        before,
        after: size,
        savings,
        removals,
        provenance: Provenance::new(&original.tools, flags, hoisted),
    })
}
