//! Errors as RFC 9457 problem documents. This is the one place that gives an error its status.

use std::fmt::Display;

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use hookloft_domain::access::Denied;
use hookloft_domain::input::{Invalid, JsonError};
use hookloft_service::{Error, Refused};
use serde::Serialize;
use utoipa::ToSchema;

/// Why a request was refused.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: `code` tells problems apart.
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// Stable, for programs.
    #[schema(example = "invalid_value")]
    code: &'static str,
    /// For people: the field, and how to mend it.
    detail: String,
    #[serde(skip)]
    retry_after_seconds: u64,
}

impl Problem {
    pub const CONTENT_TYPE: &str = "application/problem+json";

    pub fn new(status: StatusCode, code: &'static str, detail: impl Display) -> Self {
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code,
            detail: detail.to_string(),
            retry_after_seconds: 1,
        }
    }

    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// The handler for a path that no route has.
    pub async fn no_route() -> Self {
        let detail = "no such route; /api/openapi.json lists them, and the console is at /backend";
        Self::new(StatusCode::NOT_FOUND, "not_found", detail)
    }

    /// The handler for a method that a route lacks.
    pub async fn wrong_method() -> Self {
        let detail = "this route does not take that method; the Allow header lists those it does";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, code) = match &error {
            Error::Unauthenticated(_) => (StatusCode::UNAUTHORIZED, "unauthenticated"),
            Error::Denied(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Error::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Error::Conflict { code, .. } => (StatusCode::CONFLICT, *code),
            Error::Invalid(_) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_value"),
            Error::Refused(Refused::Unverified(_)) => (StatusCode::UNAUTHORIZED, "unverified"),
            Error::Refused(Refused::SwitchedOff) => {
                (StatusCode::SERVICE_UNAVAILABLE, "switched_off")
            }
            Error::Refused(Refused::TooManyEvents) => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Error::Refused(Refused::WrongMethod) => {
                (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed")
            }
            Error::Refused(Refused::RateLimited { retry_after, .. }) => {
                let problem = Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", &error);
                return Self {
                    retry_after_seconds: retry_after.as_secs_f64().ceil() as u64,
                    ..problem
                };
            }
            Error::Backend(_) => {
                tracing::error!(%error, "a request failed");
                let detail = "storage is unavailable, and the operator's log says why; try again";
                return Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", detail);
            }
        };
        Self::new(status, code, error)
    }
}

impl From<Invalid> for Problem {
    fn from(invalid: Invalid) -> Self {
        Error::from(invalid).into()
    }
}

impl From<Denied> for Problem {
    fn from(denied: Denied) -> Self {
        Error::from(denied).into()
    }
}

impl From<JsonError> for Problem {
    fn from(error: JsonError) -> Self {
        match error {
            JsonError::Invalid(invalid) => invalid.into(),
            JsonError::Unreadable(_) => Self::new(StatusCode::BAD_REQUEST, "unreadable", error),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).expect("it was made from a status");
        let advice = match status {
            StatusCode::UNAUTHORIZED if self.code == "unauthenticated" => {
                Some([(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))])
            }
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some([(RETRY_AFTER, self.retry_after_seconds.into())])
            }
            _ => None,
        };
        // The console finds it among the extensions, and shows it as a page.
        let head = (advice, [(CONTENT_TYPE, Self::CONTENT_TYPE)], Extension(self.clone()));
        (status, head, Json(self)).into_response()
    }
}
