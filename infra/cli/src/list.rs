//! The API's lists: reading their pages, and showing them.

use reqwest::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use crate::client::{Answer, Client, Failure};
use crate::json::Object;
use crate::output::{self, Format, note};

pub const LARGEST_PAGE: usize = 200;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List<T> {
    pub items: Vec<T>,
    next_cursor: Option<String>,
}

#[derive(Default, PartialEq, clap::Args)]
pub struct Paging {
    /// How many to show at most [default: 50]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Go on from where an earlier list stopped
    #[arg(long)]
    cursor: Option<String>,
}

impl Paging {
    pub async fn read(
        self,
        client: &Client,
        path: &str,
        filter: Object,
    ) -> Result<List<Object>, Failure> {
        let limit = self.limit.unwrap_or(50) as usize;
        Ok(read(client, path, filter.with("cursor", self.cursor), limit).await?.body)
    }
}

/// Reads pages until the list ends or `limit` items are there. The date is the first page's.
pub async fn read<T: DeserializeOwned>(
    client: &Client,
    path: &str,
    mut query: Object,
    limit: usize,
) -> Result<Answer<List<T>>, Failure> {
    let (mut items, mut first_date) = (Vec::new(), None);
    loop {
        query = query.with("limit", Some(LARGEST_PAGE.min(limit - items.len())));
        let path = format!("{path}?{}", encoded(&query));
        let Answer { body: page, date } =
            client.insist::<List<T>>(Method::GET, &path, None).await?;
        let date = *first_date.get_or_insert(date);
        items.extend(page.items);
        if page.next_cursor.is_none() || items.len() >= limit {
            return Ok(Answer { body: List { items, ..page }, date });
        }
        query = query.with("cursor", page.next_cursor);
    }
}

fn encoded(query: &Object) -> String {
    let pairs = query.names().map(|name| (name, query.cell(name)));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

impl List<Object> {
    /// `if_empty` teaches the next step.
    pub fn show(
        &self,
        format: Format,
        headings: &[&str],
        row: impl Fn(&Object) -> Vec<String>,
        if_empty: &str,
    ) {
        format.show(self, || {
            match self.items.is_empty() {
                true => note(if_empty),
                false => output::table(headings, self.items.iter().map(row)),
            }
            if let Some(cursor) = &self.next_cursor {
                note(format_args!("There may be more: raise --limit, or add --cursor '{cursor}'"));
            }
        });
    }
}
