//! Lists: their query strings, their cursors and their answers.

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use hookloft_domain::id::{base32, digest};
use hookloft_domain::input::{Invalid, in_range};
use hookloft_service::{Page, Window};
use hookloft_web::Problem;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::form_urlencoded;
use utoipa::{IntoParams, ToSchema};

/// DynamoDB fails a query that names a longer one.
const MAX_SORT_KEY_BYTES: usize = 1024;

/// Part of a list. It may be short or empty and still go on: only a null `nextCursor` ends it.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct List<T> {
    items: Vec<T>,
    #[schema(required)]
    next_cursor: Option<String>,
}

pub fn list<T, U: From<T>>(page: Page<T>) -> Json<List<U>> {
    let items = page.items.into_iter().map(U::from).collect();
    Json(List { items, next_cursor: page.next.as_deref().map(cursor) })
}

/// A position, and a check that tells a damaged cursor from a place in the list.
fn cursor(position: &str) -> String {
    format!("{position}.{}", base32(&digest(&[position.as_bytes()])[..5]))
}

fn position(text: &str) -> Result<String, Invalid> {
    let position = text.rsplit_once('.').map(|(position, _)| position);
    let could_be_a_key =
        |position: &&str| position.is_ascii() && position.len() <= MAX_SORT_KEY_BYTES;
    let position = position.filter(could_be_a_key).filter(|position| cursor(position) == text);
    position
        .map(str::to_owned)
        .ok_or_else(|| Invalid::new("cursor", "must be a `nextCursor`, unchanged"))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// How many items to give at most.
    #[param(value_type = Option<u8>, minimum = 1, maximum = 200, default = 50)]
    limit: Option<String>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

/// The filter of a list that has none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Everything {}

/// A list's query string: its filter, and the page that is wanted.
pub struct Listing<F>(pub F, pub Window);

impl<F: DeserializeOwned, S: Sync> FromRequestParts<S> for Listing<F> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let [mut paging, mut filter] =
            [(); 2].map(|()| form_urlencoded::Serializer::new(String::new()));
        let pairs = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
        // A form sends the fields that were left blank.
        for (name, value) in pairs.filter(|(_, value)| !value.is_empty()) {
            match &*name {
                "limit" | "cursor" => paging.append_pair(&name, &value),
                "since" | "until" => filter.append_pair(&name, &with_offset_sign(&value)),
                _ => filter.append_pair(&name, &value),
            };
        }
        let Paging { limit, cursor } = read(&paging.finish())?;
        let window = Window {
            limit: in_range("limit", limit.map_or(50, |text| text.parse().unwrap_or(0)), 1..=200)?,
            after: cursor.as_deref().map(position).transpose()?,
            ..Window::default()
        };
        Ok(Self(read(&filter.finish())?, window))
    }
}

/// The `+` of a time's offset, typed into a URL, arrives as a space.
fn with_offset_sign(time: &str) -> String {
    match time.rsplit_once(' ') {
        Some((local, offset)) if local.contains(':') => format!("{local}+{offset}"),
        _ => time.to_owned(),
    }
}

fn read<T: DeserializeOwned>(query: &str) -> Result<T, Invalid> {
    let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(pairs).map_err(|error| Invalid::at(&error, "query"))
}
