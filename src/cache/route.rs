//! Which cache a request meets, and what is known about its model.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::recording::Exchange;
use crate::rules::{self, Fault, Model, Models, Provider, Refusal, Terms, Tier};
use crate::wire::{Dialect, Marker, Request, reply};

#[derive(Debug)]
pub(crate) struct Route {
    pub provider: &'static Provider,
    /// At the prices of the request's tier. It holds only its id where the model has no row.
    pub model: Arc<Model>,
    pub is_known: bool,
    pub terms: &'static Terms,
    /// The same for every spelling of the model.
    pub plain_id: String,
    /// The URL shows the host for which the provider's facts are documented.
    pub is_home: bool,
    pub ignores_billing_line: bool,
    /// What its provider refuses for this model, and what the platform that hosts it does.
    pub refusals: Vec<&'static Refusal>,
}

impl Route {
    pub(super) fn refuses(&self, fault: Fault) -> bool {
        self.refusals.iter().any(|refusal| refusal.when == fault)
    }

    /// The fewest tokens that may be cached.
    pub(crate) fn minimum(&self) -> u64 {
        let minimum = self.model.min_tokens;
        minimum.unwrap_or(self.provider.lowest_minimum).max(1)
    }
}

/// What a recorded call says about its route.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Address {
    id: String,
    url: String,
    shaped_for: Option<&'static str>,
    has_markers: bool,
    tier: Option<Tier>,
}

pub(super) struct Routes<'a> {
    models: &'a Models,
    found: FxHashMap<Address, Rc<Route>>,
}

impl<'a> Routes<'a> {
    pub(super) fn new(models: &'a Models) -> Self {
        Self {
            models,
            found: FxHashMap::default(),
        }
    }

    /// With a `substitute`, the route that the call would take to that model.
    pub(super) fn find(
        &mut self,
        exchange: &Exchange,
        request: Option<&Request>,
        substitute: Option<&str>,
    ) -> Rc<Route> {
        let model = request
            .map(|request| &request.parameters.model)
            .or(exchange.model.as_ref());
        let tier = reply::tier(
            &exchange.reply,
            request.and_then(|request| request.parameters.tier),
        );
        let address = Address {
            id: substitute
                .or(model.map(String::as_str))
                .unwrap_or_default()
                .to_owned(),
            url: exchange.url.clone().unwrap_or_default(),
            shaped_for: request.and_then(provider_by_shape),
            has_markers: request.and_then(first_marker).is_some(),
            tier: tier.filter(|_| substitute.is_none()),
        };
        let route = self.found.entry(address);
        route
            .or_insert_with_key(|address| Rc::new(resolve(self.models, address)))
            .clone()
    }
}

fn first_marker(request: &Request) -> Option<&Marker> {
    let mut markers = request
        .blocks
        .iter()
        .flat_map(|block| &block.part.properties.markers);
    markers
        .next()
        .or(request.parameters.automatic_marker.as_ref())
}

/// The provider that a body's own shape points to.
fn provider_by_shape(request: &Request) -> Option<&'static str> {
    match (request.parameters.dialect, first_marker(request)) {
        (Dialect::Converse, _) => Some("bedrock"),
        (Dialect::Gemini | Dialect::Interactions, _) => Some("gemini"),
        (Dialect::Messages, _) => Some("anthropic"),
        (_, Some(marker)) if marker.field.ends_with("cache_control") => Some("anthropic"),
        (_, Some(_)) => Some("openai"),
        (_, None) => None,
    }
}

fn resolve(models: &Models, address: &Address) -> Route {
    let (id, url, shaped_for) = (address.id.as_str(), &address.url, address.shaped_for);
    let row = models.find(id);
    let hinted = Provider::hinted_by(id);
    let maker = row
        .and_then(|row| row.provider.as_deref())
        .or(hinted)
        .or(shaped_for);
    let reached = || {
        let hosts = Provider::all().filter(|(_, host)| !host.serves.is_empty());
        hosts.filter_map(|(name, host)| {
            let is_reached = shaped_for == Some(name)
                || host.urls.iter().any(|part| url.contains(part))
                || host.chosen_by_markers && address.has_markers;
            is_reached.then_some(host)
        })
    };
    let host = reached().find(|host| host.serves.iter().any(|served| maker == Some(served)));
    let provider = host
        .or_else(|| Provider::named(maker?))
        .unwrap_or_else(Provider::generic);

    let mut model = row.cloned().unwrap_or_else(|| Model {
        id: id.to_owned(),
        ..Model::default()
    });
    model.tokenizer = model.tokenizer.or_else(|| provider.tokenizer.clone());
    if let Some(tier) = address.tier.or(row.and_then(|row| row.tier_named_by(id))) {
        model = model.at_tier(tier);
    }
    if let Some(rates) = provider.rates {
        model.read_rate = model.read_rate.map(|usual| usual.min(rates.read));
        model.write_rate = Some(rates.write);
    }
    let is_home = provider
        .home
        .as_ref()
        .is_some_and(|home| url.contains(home));
    // A server of one's own may speak Anthropic's dialect too.
    let is_surely_its_own =
        row.is_some() || hinted.is_some() || is_home || url.is_empty() || host.is_some();
    let refusals = reached().chain([provider]).flat_map(|host| &host.refuses);
    Route {
        provider,
        is_known: row.is_some(),
        terms: Terms::of(&model),
        plain_id: rules::plain_id(&model.id),
        is_home,
        ignores_billing_line: provider.ignores_billing_line && is_surely_its_own,
        refusals: refusals
            .filter(|refusal| refusal.concerns(id))
            .unique()
            .collect(),
        model: Arc::new(model),
    }
}
