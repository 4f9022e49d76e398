//! The one HTTP client set-up.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Client, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const MOST_REDIRECTS: usize = 5;

/// An `http` or `https` address. The error does not repeat it, since an address can hold a key.
pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).context("the URL is not valid")?;
    ensure!(
        matches!(url.scheme(), "http" | "https"),
        "the URL must start with http:// or https://"
    );
    Ok(url)
}

/// The scheme, host and port: the part of an address that is safe to show.
pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// A client for requests to the origin of `url`. It follows no redirect to another origin, which
/// would be sent the user's headers, and sets no limit on how long a reply may stream.
pub(crate) fn client(url: &Url) -> Result<Client> {
    // This fails only when the provider is already installed.
    #[expect(
        deprecated,
        reason = "the alternative, aws-lc, needs far more than a C compiler on some targets"
    )]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    let home = url.origin();
    let redirects = redirect::Policy::custom(move |attempt| {
        if attempt.url().origin() == home && attempt.previous().len() <= MOST_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let mut builder = Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirects);
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            // Loading the system's certificates is slow, and fails in a container that has none.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().context("cannot set up the HTTP client")
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_told_by_address_or_name() {
        let loopback = |text| is_loopback(&parse_url(text).unwrap());
        assert!(loopback("http://127.0.0.2:8/mcp"));
        assert!(loopback("http://[::1]/"));
        assert!(loopback("http://LOCALHOST:3000"));
        assert!(!loopback("https://localhost.example.com"));
    }

    #[test]
    fn the_origin_leaves_out_what_could_be_a_key() {
        let url = parse_url("https://me:pass@example.com:8443/s/abc?key=def").unwrap();
        assert_eq!(origin(&url), "https://example.com:8443");
    }
}
