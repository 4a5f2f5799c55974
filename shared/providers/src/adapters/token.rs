//! Senders that sign nothing, such as Zapier and n8n, and present the secret itself.

use super::generic;
use crate::{Account, Adapter, Invalid, Processed, Refusal, Request, check};

pub struct Token;

impl Adapter for Token {
    fn key(&self) -> &'static str {
        "token"
    }

    fn settings(&self) -> &'static [&'static str] {
        &["header", "idHeader", "idField", "typeHeader", "typeField"]
    }

    fn validate(&self, source: Account<'_>) -> Result<(), Invalid> {
        generic::validate(source)
    }

    fn verify(&self, request: &Request<'_>, source: Account<'_>) -> Result<(), Refusal> {
        let header = source.setting("header").unwrap_or("X-Webhook-Token");
        let mut offered: Vec<Vec<u8>> = request.header(header).into_iter().map(Vec::from).collect();
        offered.extend(request.query("token").map(|token| token.as_bytes().to_vec()));
        match request.header("Authorization").and_then(|value| value.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                offered.push(token.trim().into())
            }
            // The secret is the password, or `user:password`.
            Some((scheme, pair)) if scheme.eq_ignore_ascii_case("basic") => {
                let pair = check::base64(pair).unwrap_or_default();
                offered.extend(pair.splitn(2, |byte| *byte == b':').nth(1).map(Vec::from));
                offered.push(pair);
            }
            _ => {}
        }
        if offered.iter().any(|token| check::same(token, source.secret)) {
            return Ok(());
        }
        Err(Refusal(format!(
            "nothing in Authorization, {header} or ?token= matches the source's secret"
        )))
    }

    fn process<'a>(&self, request: &Request<'a>, source: Account<'_>) -> Processed<'a> {
        generic::process(request, source)
    }
}
