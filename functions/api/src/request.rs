//! The headers that handlers take.

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::request::Parts;
use hookloft_domain::event::check_key;
use hookloft_domain::input::{Invalid, ensure};
use hookloft_web::Problem;
use utoipa::IntoParams;

/// A header that may be sent once.
pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, Invalid> {
    let mut values = headers.get_all(name).iter();
    let text = values.next().map(|value| str::from_utf8(value.as_bytes())).transpose();
    ensure(values.next().is_none(), name, "must be sent once")?;
    text.map_err(|_| Invalid::new(name, "must be UTF-8"))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header, names("Idempotency-Key"))]
pub struct IdempotencyKey(
    /// Any text of up to 255 bytes. A request that is repeated with it takes effect once.
    #[param(min_length = 1, max_length = 255)]
    pub Option<String>,
);

impl IdempotencyKey {
    pub const HEADER: &str = "Idempotency-Key";
}

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let key = header(&request.headers, Self::HEADER)?;
        key.map(|key| check_key(Self::HEADER, key)).transpose()?;
        Ok(Self(key.map(str::to_owned)))
    }
}
