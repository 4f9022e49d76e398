//! The tokens and dollars of a whole stream.

use super::size::Precision;
use super::step::Step;
use crate::outcome::Bill;
use crate::prompt::Usage;

/// Totals over requests. Dollars cover only the requests whose prices are known.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ledger {
    pub requests: usize,
    pub usage: Usage,
    /// The part of that which providers reported, and the part that is predicted.
    pub observed: Bill,
    pub predicted: Bill,
    /// Requests with neither usage nor a prediction, which the other totals leave out.
    pub unbilled: usize,
    pub priced: usize,
    pub unpriced: usize,
    pub cost: f64,
    pub cost_without_caching: f64,
    /// What the requests whose provider has two lifetimes would cost with only the shorter, and
    /// with only the longer.
    pub cost_by_lifetime: [f64; 2],
    pub lifetime_names: Option<[&'static str; 2]>,
}

impl Ledger {
    pub(crate) fn enter(&mut self, step: &Step, precision: Precision) {
        self.requests += 1;
        let Some(billed) = step.billed(precision) else {
            self.unbilled += usize::from(!step.failed());
            return;
        };
        let model = &step.route.model;
        self.usage = self.usage + billed;
        let bill = Bill::of(billed, model.cost(billed));
        match step.observed {
            Some(_) => self.observed = self.observed + bill,
            None => self.predicted = self.predicted + bill,
        }
        let Some((cost, plain)) = model
            .cost(billed)
            .zip(model.cost(Usage::plain(billed.total)))
        else {
            self.unpriced += 1;
            return;
        };
        self.priced += 1;
        self.cost += cost;
        self.cost_without_caching += plain;
        let Some((request, served)) = step
            .simulated()
            .and_then(|request| Some((request, request.by_lifetime?)))
        else {
            return;
        };
        let costs = served.map(|served| {
            let usage = served.usage(request.prompt(), precision);
            Some(model.cost(usage)? * billed.total as f64 / usage.total.max(1) as f64)
        });
        if let [Some(short), Some(long)] = costs {
            self.cost_by_lifetime[0] += short;
            self.cost_by_lifetime[1] += long;
            let provider = step.route.provider;
            let names = provider
                .lifetime
                .as_ref()
                .zip(provider.long_lifetime.as_ref());
            self.name_lifetimes(names.map(|(short, long)| [short.name.as_str(), &long.name]));
        }
    }

    /// Providers name their lifetimes differently, so a mix has only general names.
    fn name_lifetimes(&mut self, names: Option<[&'static str; 2]>) {
        self.lifetime_names = match (self.lifetime_names, names) {
            (Some(known), Some(names)) if known != names => Some(["the shorter", "the longer"]),
            (known, names) => known.or(names),
        };
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.name_lifetimes(other.lifetime_names);
        self.requests += other.requests;
        self.usage = self.usage + other.usage;
        self.observed = self.observed + other.observed;
        self.predicted = self.predicted + other.predicted;
        self.unbilled += other.unbilled;
        self.priced += other.priced;
        self.unpriced += other.unpriced;
        self.cost += other.cost;
        self.cost_without_caching += other.cost_without_caching;
        self.cost_by_lifetime =
            [0, 1].map(|choice| self.cost_by_lifetime[choice] + other.cost_by_lifetime[choice]);
    }
}
