//! A request's body, within the limits of size and time.

use std::fmt::Display;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use bytes::Bytes;
use hookloft_domain::input::{MAX_REQUEST_BYTES, read_json};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::Deserialize;
use tokio::time::timeout;

use crate::Problem;

/// As long as API Gateway waits.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Body(pub Bytes);

impl Body {
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Problem> {
        read_json(&self.0).map_err(|error| match misreading(&self.0) {
            Some(cause) => unreadable(format_args!("{error}; {cause}")),
            None => error.into(),
        })
    }

    /// For a route whose every field is optional, where no body is the same as `{}`.
    pub fn optional_json<'a, T: Deserialize<'a> + Default>(&'a self) -> Result<T, Problem> {
        if is_blank(&self.0) { Ok(T::default()) } else { self.json() }
    }
}

fn is_blank(body: &[u8]) -> bool {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii().is_empty()
}

/// Why a body is not JSON, where the parser gives only a line and a column.
fn misreading(body: &[u8]) -> Option<&'static str> {
    Some(match body {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
            "it is UTF-16, so save it as UTF-8"
        }
        [0x1f, 0x8b, ..] => "it is gzip, so send it uncompressed",
        [b'\'', ..] => "the shell has left its ' quotes in, so send it from a file",
        _ if is_blank(body) => "it is empty",
        _ if str::from_utf8(body).is_err() => "it is in another encoding, so save it as UTF-8",
        _ => return None,
    })
}

fn unreadable(why: impl Display) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, "unreadable", why)
}

impl<S: Sync> FromRequest<S> for Body {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let mut body = request.into_body();
        if body.size_hint().lower() <= MAX_REQUEST_BYTES as u64 {
            match timeout(PATIENCE, Limited::new(&mut body, MAX_REQUEST_BYTES).collect()).await {
                Ok(Ok(whole)) => return Ok(Self(whole.to_bytes())),
                Ok(Err(error)) if error.is::<LengthLimitError>() => {}
                Ok(Err(_)) => return Err(unreadable("the body was cut off")),
                Err(_) => return Err(unreadable("the body did not arrive within 30 s")),
            }
        }
        // A client that is still sending would see a reset connection, and never the answer.
        tokio::spawn(timeout(
            PATIENCE,
            async move { while let Some(Ok(_)) = body.frame().await {} },
        ));
        let detail =
            format_args!("body: a request may be {MAX_REQUEST_BYTES} bytes (4 MiB) at most");
        Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail))
    }
}
