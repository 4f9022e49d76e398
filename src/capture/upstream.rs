//! Where a program's model calls would go if nothing stood in between.

use anyhow::{Context, Result};
use axum::http::Uri;
use reqwest::Url;

use super::dotenv::Variable;
use super::table::{CLIENTS, Provider};
use crate::os::http;

const VERSION: &str = "/v1";

/// A base URL, and the variables by which SDKs learn of it.
#[derive(Clone)]
pub(super) struct Upstream {
    pub provider: &'static Provider,
    pub base: Url,
    pub variables: Vec<&'static str>,
    /// Neither the user nor the environment named it.
    pub is_default: bool,
    /// What a client is to put before every path, and the upstream is not to see.
    pub mount: String,
}

impl Upstream {
    /// Every variable's upstream under `record`: `chosen`, or else the environment's, or else the
    /// provider's own.
    pub(super) fn to_record(chosen: Option<&Url>, kept: &[String]) -> Result<Vec<Self>> {
        Self::all(chosen, kept, |provider| {
            provider.url.clone().filter(|_| provider.recorded)
        })
    }

    /// Every variable's upstream under `probe`, which calls none of them and only records their
    /// addresses.
    pub(super) fn to_probe(dotenv: &[Variable], kept: &[String]) -> Result<Vec<Self>> {
        Self::all(None, kept, |provider| {
            let loaded = dotenv.iter().find(|setting| {
                provider.url_variables.contains(&setting.name)
                    && http::parse_url(&setting.value).is_ok()
            });
            let loaded = loaded.map(|setting| setting.value.clone());
            provider.url.clone().or(loaded)
        })
    }

    fn all(
        chosen: Option<&Url>,
        kept: &[String],
        default_of: impl Fn(&Provider) -> Option<String>,
    ) -> Result<Vec<Self>> {
        let mut upstreams = Vec::<Self>::new();
        for provider in &CLIENTS.providers {
            let variables = &provider.url_variables;
            let mut read = variables.iter().chain(&provider.general_variable);
            let configured = read.find_map(|name| setting(name));
            for variable in variables.iter().filter(|name| !kept.contains(name)) {
                let configured = setting(variable).or(configured.clone());
                let base = match (chosen, &configured, default_of(provider)) {
                    (_, None, None) => continue,
                    (Some(chosen), ..) => as_base_of(provider, chosen),
                    (None, Some((name, url)), _) => http::parse_url(url).with_context(|| {
                        format!("cannot use {name}, which `--keep-env {name}` would leave alone")
                    })?,
                    (None, None, Some(url)) => http::parse_url(&url)?,
                };
                let is_same = |known: &&mut Self| {
                    std::ptr::eq(known.provider, provider) && known.base == base
                };
                match upstreams.iter_mut().find(is_same) {
                    Some(known) => known.variables.push(variable),
                    None => upstreams.push(Self {
                        provider,
                        base,
                        variables: vec![variable],
                        is_default: chosen.is_none() && configured.is_none(),
                        mount: provider.mount.clone(),
                    }),
                }
            }
        }
        Ok(upstreams)
    }

    /// The path of the base URL that clients are given.
    pub(super) fn local_path(&self) -> String {
        format!("{}{}", self.base_path(), self.mount)
    }

    fn base_path(&self) -> &str {
        self.base.path().trim_end_matches('/')
    }

    /// Where a request for `uri` goes, if it is below the mount. Nothing in `uri` can change the host.
    pub(super) fn address_of(&self, uri: &Uri) -> Option<Url> {
        let path = match self.mount.as_str() {
            "" => uri.path().to_owned(),
            _ => self.base_path().to_owned() + uri.path().strip_prefix(&self.local_path())?,
        };
        let mut url = self.base.clone();
        match path.as_str() {
            // Some SDKs expect the version in Anthropic's base URL, and add only this.
            "/messages" if self.is_default => url.set_path(&format!("{VERSION}{path}")),
            _ => url.set_path(&path),
        }
        let queries: Vec<_> = self.base.query().into_iter().chain(uri.query()).collect();
        url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
        Some(url)
    }
}

pub(super) fn setting(name: &str) -> Option<(&str, String)> {
    let value = std::env::var(name).ok()?;
    (!value.trim().is_empty()).then_some((name, value))
}

/// One `--upstream` serves every SDK, whether or not it was written with the version.
fn as_base_of(provider: &Provider, chosen: &Url) -> Url {
    let own = provider.url.as_deref().and_then(|url| Url::parse(url).ok());
    let mut base = chosen.clone();
    let path = chosen.path().trim_end_matches('/');
    base.set_path(match path {
        _ if provider.adds_version => path.strip_suffix(VERSION).unwrap_or(path),
        "" => own.as_ref().map_or(VERSION, Url::path),
        _ => path,
    });
    base
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(base: &str, is_default: bool, mount: &str, uri: &str) -> Option<String> {
        let upstream = Upstream {
            provider: &CLIENTS.providers[0],
            base: base.parse().unwrap(),
            variables: Vec::new(),
            is_default,
            mount: mount.to_owned(),
        };
        upstream.address_of(&uri.parse().unwrap()).map(Into::into)
    }

    #[test]
    fn a_path_cannot_change_the_host() {
        for uri in ["//b.test/x", "/@b.test/x", "/../b.test", "http://b.test/x"] {
            let address = address("https://a.test", false, "", uri).unwrap();
            assert!(address.starts_with("https://a.test/"));
        }
    }

    #[test]
    fn only_a_default_upstream_is_given_its_missing_version() {
        let of = |is_default| address("https://a.test", is_default, "", "/messages").unwrap();
        assert_eq!(of(true), "https://a.test/v1/messages");
        assert_eq!(of(false), "https://a.test/messages");
    }

    #[test]
    fn the_mount_is_required_and_not_passed_on() {
        let of = |uri| address("https://a.test/gateway/", false, "/m", uri);
        assert_eq!(of("/gateway/m/x").unwrap(), "https://a.test/gateway/x");
        assert_eq!(of("/gateway/x"), None);
    }
}
