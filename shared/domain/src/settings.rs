//! The settings of a tenant and of the installation.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::access::Scope;
use crate::alert::Thresholds;
use crate::input::{Invalid, ensure};
use crate::sealed::Sealed;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TenantSettings {
    pub tenant: Scope,
    pub enabled: bool,
    pub notify_on_failure: bool,
    pub slack_url: Option<Sealed>,
    pub alerts: Thresholds,
}

impl TenantSettings {
    pub fn new(tenant: &Scope) -> Self {
        Self {
            tenant: tenant.clone(),
            enabled: true,
            notify_on_failure: true,
            slack_url: None,
            alerts: Thresholds::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installation {
    pub enabled: bool,
    /// Nothing falls back to the tenant `default`.
    pub require_tenant: bool,
    /// The sites that may show a portal in a frame.
    #[serde(default)]
    pub portal_origins: Vec<String>,
    pub slack_url: Option<Sealed>,
}

impl Default for Installation {
    fn default() -> Self {
        Self { enabled: true, require_tenant: false, portal_origins: Vec::new(), slack_url: None }
    }
}

/// Each URL as its origin, which is safe to write into a content security policy.
pub fn portal_origins(urls: &[String]) -> Result<Vec<String>, Invalid> {
    ensure(urls.len() <= 20, "portalOrigins", "may hold 20 origins at most")?;
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._:/".contains(&byte);
    let origin = |(index, text): (usize, &String)| {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url.map(|url| url.origin().ascii_serialization());
        origin.filter(|origin| origin.len() <= 255 && origin.bytes().all(plain)).ok_or_else(|| {
            Invalid::new(
                format!("portalOrigins[{index}]"),
                "write one such as https://app.example.com",
            )
        })
    };
    urls.iter().enumerate().map(origin).collect()
}
