//! Paging. A list is one range of sort keys, read from several partitions and merged.

use aws_sdk_dynamodb::operation::query::QueryOutput;
use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use futures_util::future::try_join_all;
use hookloft_domain::id::{SHARDS, time_position};
use hookloft_domain::time::Time;

use crate::item::{Attributes, Item, text};
use crate::{Result, Store};

/// Sorts after every character of a sort key.
const LAST: &str = "~";

/// The part of a list to read.
#[derive(Clone, Debug, Default)]
pub struct Window {
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Start after this position.
    pub after: Option<String>,
    pub oldest_first: bool,
    pub limit: usize,
    /// A person is waiting, so a filtered list looks less far before it gives a short page.
    pub hurried: bool,
}

impl Window {
    pub fn oldest(limit: usize) -> Self {
        Self { limit, oldest_first: true, ..Self::default() }
    }

    pub fn newest(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// This window on a list that is in memory, newest first.
    pub fn page<T>(
        &self,
        all: impl Iterator<Item = T>,
        position: impl Fn(&T) -> String,
    ) -> Page<T> {
        let mut items: Vec<T> = all.filter(|item| self.contains(&position(item))).collect();
        items.sort_by_cached_key(|item| std::cmp::Reverse(position(item)));
        Page { items, next: None }.cut(self.limit, position)
    }

    /// The least and greatest positions, both included.
    fn bounds(&self) -> (String, String) {
        let low = self.since.map_or_else(|| "!".to_owned(), time_position);
        let high = self.until.map_or_else(|| LAST.to_owned(), |until| time_position(until) + LAST);
        match self.after.clone() {
            Some(after) if self.oldest_first => (low.max(after), high),
            Some(after) => (low, high.min(after)),
            None => (low, high),
        }
    }

    pub fn contains(&self, position: &str) -> bool {
        let (low, high) = self.bounds();
        (&*low..=&*high).contains(&position) && self.after.as_deref() != Some(position)
    }
}

/// Part of a list. It may be short, or empty, and still have a next.
#[derive(Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The position to go on after; `None` at the end.
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }

    pub(crate) fn try_map<U>(self, convert: impl FnMut(T) -> Result<U>) -> Result<Page<U>> {
        Ok(Page {
            items: self.items.into_iter().map(convert).collect::<Result<_>>()?,
            next: self.next,
        })
    }

    /// Joins two pages that were read newest first, as far as both are known to be whole.
    pub fn merge(mut self, other: Self, position: impl Fn(&T) -> String) -> Self {
        self.items.extend(other.items);
        self.next = self.next.max(other.next);
        self.items.retain(|item| self.next.as_ref().is_none_or(|stop| position(item) >= *stop));
        self.items.sort_by_cached_key(|item| std::cmp::Reverse(position(item)));
        self
    }

    /// Keeps the first `limit` items, and resumes after the last of them.
    pub fn cut(mut self, limit: usize, position: impl Fn(&T) -> String) -> Self {
        if self.items.len() > limit {
            self.items.truncate(limit);
            self.next = self.items.last().map(position);
        }
        self
    }
}

pub(crate) struct Range<'a> {
    pub table: &'a str,
    /// An index, and its partition attribute.
    pub index: Option<(&'a str, &'a str)>,
    pub partitions: Vec<String>,
}

pub(crate) fn position(item: &Item) -> &str {
    item.text("sk").unwrap_or_default()
}

impl Store {
    pub(crate) fn query(
        &self,
        range: &Range<'_>,
        partition: &str,
        window: &Window,
    ) -> QueryFluentBuilder {
        let (low, high) = window.bounds();
        let query = self.parts.dynamo.query().table_name(range.table);
        query
            .set_index_name(range.index.map(|(name, _)| name.to_owned()))
            .consistent_read(range.index.is_none())
            .key_condition_expression("#partition = :partition AND sk BETWEEN :low AND :high")
            .expression_attribute_names(
                "#partition",
                range.index.map_or("pk", |(_, attribute)| attribute),
            )
            .expression_attribute_values(":partition", text(partition))
            .expression_attribute_values(":low", text(low))
            .expression_attribute_values(":high", text(high))
            .scan_index_forward(window.oldest_first)
    }

    pub(crate) async fn query_each(
        &self,
        range: &Range<'_>,
        window: &Window,
    ) -> Result<Vec<QueryOutput>> {
        let (low, high) = window.bounds();
        if low > high || range.partitions.is_empty() {
            return Ok(Vec::new());
        }
        // Shards fill evenly, so twice a fair share from each nearly always covers the page.
        let share =
            (window.limit * 2 / range.partitions.len().min(SHARDS.into())).min(window.limit) + 3;
        let queries = range.partitions.iter().map(|partition| {
            Box::pin(self.query(range, partition, window).limit(share as i32).send())
        });
        Ok(try_join_all(queries).await?)
    }

    pub(crate) async fn scan(&self, range: Range<'_>, window: &Window) -> Result<Page<Item>> {
        let answers = self.query_each(&range, window).await?;
        // Beyond the first place where a partition stopped early, the merged list has gaps.
        let order = |a: &str, b: &str| if window.oldest_first { a.cmp(b) } else { b.cmp(a) };
        let stops =
            answers.iter().filter_map(|answer| answer.last_evaluated_key.as_ref()).map(position);
        let next = stops.min_by(|a, b| order(a, b)).map(str::to_owned);
        let now = self.now();
        let mut items: Vec<Item> = answers
            .into_iter()
            .flat_map(|answer| answer.items.unwrap_or_default())
            .filter(|item| item.is_live(now) && window.after.as_deref() != Some(position(item)))
            .filter(|item| next.as_deref().is_none_or(|stop| order(position(item), stop).is_le()))
            .collect();
        items.sort_by(|a, b| order(position(a), position(b)));
        Ok(Page { items, next }.cut(window.limit, |item| position(item).to_owned()))
    }
}
