//! What the operator chooses for the whole installation.

use std::fmt;
use std::str::FromStr;

use hookloft_domain::retention::Retention;
use hookloft_domain::webhook::Rules;
use hookloft_providers::Providers;
use url::Url;

#[derive(Clone)]
pub struct Config {
    pub retention: Retention,
    pub rules: Rules,
    pub public_url: PublicUrl,
    pub providers: Providers,
    /// The CloudFormation stack that metrics are reported for; `None` outside AWS.
    pub stack: Option<String>,
}

/// The URL that others reach the installation by, with no `/` at its end.
#[derive(Clone, Debug)]
pub struct PublicUrl(String);

impl PublicUrl {
    pub fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// `path` as a browser must ask for it, behind whatever a proxy in front takes off.
    pub fn rooted(&self, path: &str) -> String {
        let prefix = self.0.match_indices('/').nth(2).map_or("", |(start, _)| &self.0[start..]);
        format!("{prefix}{path}")
    }
}

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none()
        };
        let url = Url::parse(text)
            .ok()
            .filter(plain)
            .ok_or("write a URL such as https://hooks.example.com")?;
        Ok(Self(url.as_str().trim_end_matches('/').to_owned()))
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
