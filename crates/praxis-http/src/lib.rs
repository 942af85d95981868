//! The one way that Praxis sets up an HTTP client.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

pub use ureq;
use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Settings for a client of `url`: the platform's certificates, and the user's proxy unless the host
/// is this machine. A status is never an error, and no redirect is followed, since it would lead to
/// a host that the user did not choose.
pub fn config(url: &str) -> ConfigBuilder<AgentScope> {
    let url = url.parse::<Uri>().unwrap_or_default();
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    #[expect(deprecated, reason = "the other provider is a large C build, which every user would wait for")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
        .user_agent(concat!("praxis/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(CONNECT_TIMEOUT))
}
