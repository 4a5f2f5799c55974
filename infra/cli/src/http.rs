//! HTTP from this machine, to the API or to a receiver.

use std::error::Error;
use std::time::Duration;

use anyhow::Context;
use hookloft_domain::time::SECOND;
use url::{Host, Url};

pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// An HTTP client for the one origin of `url`.
pub fn http_client(url: &Url, timeout: Duration) -> anyhow::Result<reqwest::Client> {
    hookloft_egress::install_tls();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("Hookloft/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(10 * SECOND)
        .timeout(timeout);
    // Loading the system's roots takes time, and fails on a machine that has none.
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    let on_this_machine = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    if on_this_machine {
        builder = builder.no_proxy();
    }
    builder.build().context("cannot set up TLS; install this system's CA certificates")
}

/// The outer errors only repeat the URL.
pub fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    causes.last().unwrap_or(error).to_string()
}
