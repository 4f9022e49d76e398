//! Cache breakpoints, as code sets them.

use itertools::Itertools;

use super::{Evaluator, Record};
use crate::rules::source::{API, Sdk, same_key};

use crate::source::resolve::{Site, dotted_path};
use crate::source::shape::{Flaw, Kind, Marker, Part, Position, Step, Unmarkable, Value, Values};

impl<'p> dyn Evaluator<'p> + '_ {
    /// The markers that a record's own entries set.
    pub fn markers_on(&self, record: &Record<'p>, is_message: bool) -> Value<'p> {
        let entry = |(name, value)| self.markers_under(&[name], value, Position::Here);
        let markers: Value = record.names().flat_map(entry).collect();
        if markers.is_empty() {
            return markers;
        }
        let block_type = record
            .find(&API.type_keys)
            .and_then(|it| self.known_text(it));
        let is_empty = |(name, text)| same_key(name, "text") && self.known_text(text) == Some("");
        let unmarkable = match () {
            _ if self.is_deferred(record) => Unmarkable::DeferredTool,
            _ if block_type.is_some_and(|it| API.unmarkable_blocks.has(it)) => Unmarkable::Thinking,
            _ if record.names().any(is_empty) => Unmarkable::EmptyText,
            _ if is_message
                && record
                    .names()
                    .any(|(name, _)| same_key(name, "cache_control")) =>
            {
                Unmarkable::Message
            }
            _ => return markers,
        };
        self.edit_markers(markers, |marker| Marker {
            flaw: marker.flaw.or(Some(Flaw::On(unmarkable))),
            ..marker
        })
    }

    pub fn edit_markers(
        &self,
        value: Value<'p>,
        edit: impl Fn(Marker<'p>) -> Marker<'p>,
    ) -> Value<'p> {
        value.each(|part| match part.kind() {
            Kind::Marker(marker) => Part {
                atom: self
                    .shapes()
                    .part(Kind::Marker(edit(marker)), part.atom.site)
                    .atom,
                ..part
            },
            _ => part,
        })
    }

    /// The markers that `value` sets when it is put under these keys of a block or a request.
    pub fn markers_under(
        &self,
        keys: &[&'p str],
        value: Site<'p>,
        position: Position,
    ) -> Value<'p> {
        let paths = API
            .marker_paths
            .iter()
            .filter(|path| path.iter().zip(keys).all(|(own, key)| same_key(own, key)));
        let marker = |path: &'static Vec<String>| {
            let rest = path
                .get(keys.len()..)?
                .iter()
                .map(|key| Step::Key(key))
                .collect_vec();
            // The place to point at is the marker itself, where it is written in place.
            let inner = |site: Site<'p>, step: &Step| {
                Record::at(site)
                    .names()
                    .find(|(name, _)| step.names(name))
                    .map(|it| it.1)
            };
            let site = rest.iter().try_fold(value, inner).unwrap_or(value);
            let is_removed = rest.is_empty() && value.is_empty();
            Some(match is_removed {
                true => self.shapes().one(Kind::Unmark, site),
                false => {
                    self.settle(self.at(value, &rest, self.shapes().marker_at(site, position)))
                }
            })
        };
        let found: Value = paths.filter_map(marker).flatten().collect();
        found.only(|part| {
            matches!(
                part.kind(),
                Kind::Marker(_) | Kind::Unmark | Kind::Parameter(..) | Kind::Captured(_)
            )
        })
    }

    /// A marker whose value is this record, or with none, something that a library made.
    pub fn marker(
        &self,
        record: Option<&Record<'p>>,
        site: Site<'p>,
        position: Position,
    ) -> Value<'p> {
        let text = |key: &str| {
            let (_, value) = record?.names().find(|(name, _)| same_key(name, key))?;
            Some(self.known_text(value))
        };
        let lifetime = match text("ttl") {
            Some(Some(ttl)) => API.marker_lifetimes.iter().position(|known| known == ttl),
            Some(None) => None,
            None => record.map(|_| API.marker_lifetimes.iter().count() - 1),
        };
        let flaw = match (text("type").flatten(), text("ttl").flatten()) {
            (Some(kind), _) if !API.marker_types.has(kind) => Some(Flaw::UnknownType),
            (Some(_), Some(_)) if lifetime.is_none() => Some(Flaw::UnknownLifetime),
            _ => None,
        };
        let site = record
            .filter(|_| flaw.is_some())
            .map_or(site, |record| record.site);
        self.shapes().one(
            Kind::Marker(Marker {
                position,
                lifetime,
                flaw,
                call: None,
            }),
            site,
        )
    }

    /// A marker that an SDK's class stands for, such as `CachePoint()`.
    pub fn marker_made_by(&self, site: Site<'p>) -> Option<Value<'p>> {
        let maker = site.named()?;
        Sdk::makes_marker(maker.last_name()?, || dotted_path(maker))
            .then(|| self.marker(None, site, Position::Here))
    }
}
