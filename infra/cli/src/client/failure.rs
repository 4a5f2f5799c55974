//! Why a request failed, and what to do about it.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use reqwest::StatusCode;

#[derive(Debug)]
pub enum Failure {
    NoAnswer {
        url: String,
        cause: String,
    },
    Refused {
        status: StatusCode,
        detail: String,
        retry_after: Duration,
    },
    /// Something answered that is not Hookloft's API.
    Stranger {
        url: String,
        answer: String,
    },
}

impl Failure {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(status.as_u16()),
            _ => None,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoAnswer { url, cause } => {
                write!(f, "no answer from {url}: {cause}; check that Hookloft runs at HOOKLOFT_URL")
            }
            Self::Refused { status: StatusCode::UNAUTHORIZED, detail, .. } => {
                write!(f, "{detail}; check HOOKLOFT_API_KEY")
            }
            Self::Refused { detail, .. } => f.write_str(detail),
            Self::Stranger { url, answer } => {
                write!(f, "{url} answered with {answer}; check HOOKLOFT_URL")
            }
        }
    }
}

impl Error for Failure {}
