//! Notices the calls that would have been different at the vendor's own address.

use axum::http::header::USER_AGENT;

use super::loopback::Incoming;
use super::table::CLIENTS;
pub(crate) use super::table::OffHost;

/// A call to a host at which `client` behaves differently.
#[derive(Clone, Copy)]
pub(crate) struct OffHostCall {
    pub client: &'static OffHost,
    /// The call says that it comes from that client. Otherwise only the source can tell.
    pub is_certain: bool,
}

pub(super) fn suspects(call: &Incoming) -> impl Iterator<Item = OffHostCall> {
    let agent = call.headers.get(USER_AGENT).and_then(|it| it.to_str().ok());
    let is_named = move |name: &str| agent.is_some_and(|agent| agent.contains(name));
    let clients = CLIENTS.off_host.iter();
    clients
        .filter(|client| call.url.host_str() == Some(&client.host))
        .map(move |client| OffHostCall {
            client,
            is_certain: client.user_agent.as_deref().is_some_and(is_named),
        })
}

#[cfg(test)]
mod tests {
    use axum::http::{HeaderMap, Method};

    use super::*;

    fn certain(url: &str, agent: &str) -> Vec<&'static str> {
        let call = Incoming {
            method: Method::POST,
            url: url.parse().unwrap(),
            headers: HeaderMap::from_iter([(USER_AGENT, agent.parse().unwrap())]),
            body: Default::default(),
        };
        let certain = suspects(&call).filter(|suspect| suspect.is_certain);
        certain.map(|it| &*it.client.notice).collect()
    }

    #[test]
    fn a_client_is_known_by_its_name_and_only_at_its_vendor() {
        let (vendor, agents) = ("https://api.openai.com/v1/responses", "Agents/Python 0.30");
        assert!(certain(vendor, agents)[0].contains("Agents SDK"));
        assert!(certain(vendor, "OpenAI/Python 3.77").is_empty());
        assert!(certain("https://gateway.test/v1/responses", agents).is_empty());
    }
}
