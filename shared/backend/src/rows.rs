//! Reading and changing records. Every change is a compare-and-swap on the item's revision, so the
//! rules can be plain functions from the old value to the new.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_dynamodb::types::{Put, TransactWriteItem};
use hookloft_domain::access::Scope;
use hookloft_domain::id::Token;
use hookloft_domain::time::Time;

use crate::error::Tries;
use crate::item::{Attributes, FORMAT, Item, check_format, item, number, text};
use crate::layout::ConfigVersion;
use crate::{Error, Key, Record, Result, Store, timers};

/// What was under a key when it was read.
#[derive(Clone, Debug)]
pub struct Row<T> {
    key: Key<T>,
    /// `None` if nothing was there, or it had expired.
    pub value: Option<T>,
    pub(crate) revision: Option<String>,
    due: Option<i64>,
}

impl<T: Record> Row<T> {
    /// A key that is expected to be free.
    pub fn vacant(key: Key<T>) -> Self {
        Self { key, value: None, revision: None, due: None }
    }

    pub(crate) fn decode(item: &Item, now: Time) -> Result<Self> {
        check_format(item.number("v"))?;
        Ok(Self {
            key: Key::new(item.required("pk")?, item.required("sk")?),
            value: item
                .is_live(now)
                .then_some(item.required("doc")?)
                .map(serde_json::from_str)
                .transpose()?,
            revision: Some(item.required("rev")?.to_owned()),
            due: item.number("due"),
        })
    }
}

/// Keys of any types, to be read in one call.
#[derive(Default)]
pub struct Reads(BTreeSet<(String, String)>);

impl Reads {
    pub fn add<T>(&mut self, key: Key<T>) {
        self.0.insert((key.pk, key.sk));
    }
}

/// The answer to [`Reads`].
pub struct Found {
    items: BTreeMap<(String, String), Item>,
    now: Time,
}

impl Found {
    pub fn row<T: Record>(&self, key: Key<T>) -> Result<Row<T>> {
        match self.items.get(&(key.pk.clone(), key.sk.clone())) {
            Some(item) => Row::decode(item, self.now),
            None => Ok(Row::vacant(key)),
        }
    }
}

pub(crate) fn key_item(pk: &str, sk: &str) -> Item {
    item([("pk", text(pk)), ("sk", text(sk))])
}

fn encode<T: Record>(record: &T, revision: &str, due: Option<i64>) -> Result<Item> {
    let Key { pk, sk, .. } = record.key();
    let mut encoded = item([
        ("pk", text(pk)),
        ("sk", text(sk)),
        ("v", number(FORMAT)),
        ("rev", text(revision)),
        ("doc", text(serde_json::to_string(record)?)),
    ]);
    let optional = [
        ("expires", record.expires_at().map(|time| number(time.seconds()))),
        ("list", record.list().map(text)),
        ("sublist", record.sublist().map(text)),
    ];
    encoded
        .extend(optional.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
    if let (Some(timer), Some(due)) = (record.timer(), due) {
        encoded.extend(timers::attributes(timer, due));
    }
    Ok(encoded)
}

/// Whether a write went through. Losing a race is not an error.
pub(crate) fn won<T, E, R>(answer: Result<T, SdkError<E, R>>) -> Result<bool>
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
    R: std::fmt::Debug,
{
    const LOST: [&str; 3] = [
        "ConditionalCheckFailedException",
        "TransactionCanceledException",
        "TransactionConflictException",
    ];
    match answer {
        Ok(_) => Ok(true),
        Err(error) if error.code().is_some_and(|code| LOST.contains(&code)) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

impl Store {
    pub async fn read(&self, reads: Reads) -> Result<Found> {
        let keys = reads.0.iter().map(|(pk, sk)| key_item(pk, sk)).collect();
        let mut items = BTreeMap::new();
        for item in self.get_items(&self.parts.state_table, keys).await? {
            items.insert((item.required("pk")?.to_owned(), item.required("sk")?.to_owned()), item);
        }
        Ok(Found { items, now: self.now() })
    }

    /// One row for each key, in order.
    pub async fn rows<T: Record>(&self, keys: Vec<Key<T>>) -> Result<Vec<Row<T>>> {
        let mut reads = Reads::default();
        keys.iter().for_each(|key| reads.add(key.clone()));
        let found = self.read(reads).await?;
        keys.into_iter().map(|key| found.row(key)).collect()
    }

    /// The records that exist, in the order of their keys.
    pub async fn get_all<T: Record>(&self, keys: Vec<Key<T>>) -> Result<Vec<T>> {
        Ok(self.rows(keys).await?.into_iter().filter_map(|row| row.value).collect())
    }

    pub async fn row<T: Record>(&self, key: Key<T>) -> Result<Row<T>> {
        Ok(self.rows(vec![key]).await?.remove(0))
    }

    pub async fn get<T: Record>(&self, key: Key<T>) -> Result<Option<T>> {
        Ok(self.row(key).await?.value)
    }

    /// Writes records over whatever is there, 25 to a call. None may have a timer.
    pub async fn put_all<T: Record>(&self, records: &[T]) -> Result<()> {
        debug_assert!(records.iter().all(|record| record.timer().is_none()));
        let revision = Token::random().to_string();
        let items =
            records.iter().map(|record| encode(record, &revision, None)).collect::<Result<_>>()?;
        self.put_items(&self.parts.state_table, items).await
    }

    /// Stores a record under a key that nothing else can have taken.
    pub async fn insert<T: Record>(&self, record: &T) -> Result<()> {
        let mut row = Row::vacant(record.key());
        self.update(&mut row, |slot| _ = slot.get_or_insert_with(|| record.clone())).await
    }

    /// [`Self::try_update`] for a change that cannot fail.
    pub async fn update<T: Record, R>(
        &self,
        row: &mut Row<T>,
        mut change: impl FnMut(&mut Option<T>) -> R,
    ) -> Result<R> {
        self.try_update(row, |slot| Ok::<R, Error>(change(slot))).await
    }

    /// Changes the record if it exists.
    pub async fn edit<T: Record>(
        &self,
        row: &mut Row<T>,
        mut change: impl FnMut(&mut T),
    ) -> Result<()> {
        self.update(row, |slot| slot.iter_mut().for_each(&mut change)).await
    }

    /// Applies `change` to the row and stores the result, unless nothing changed. If another writer
    /// came first, `change` runs again on what that wrote. A new timer gets its message.
    pub async fn try_update<T: Record, R, E: From<Error>>(
        &self,
        row: &mut Row<T>,
        mut change: impl FnMut(&mut Option<T>) -> Result<R, E>,
    ) -> Result<R, E> {
        let mut tries = Tries::default();
        loop {
            let mut value = row.value.clone();
            let result = change(&mut value)?;
            if value == row.value || Box::pin(self.swap(row, value)).await? {
                return Ok(result);
            } else if !tries.again().await {
                return Err(Error::Contended.into());
            }
            *row = self.row(row.key.clone()).await?;
        }
    }

    async fn swap<T: Record>(&self, row: &mut Row<T>, value: Option<T>) -> Result<bool> {
        let old = row.revision.clone().unwrap_or_else(|| "none".to_owned());
        let Some(record) = value else { return self.delete(row, old).await };

        let timer = record.timer().map(|(_, _, timer)| timer);
        let new_timer = timer != row.value.as_ref().and_then(|old| Some(old.timer()?.2));
        let now = self.now();
        let due = if new_timer { timer.map(|timer| timers::due(timer.at, now)) } else { row.due };
        let revision = Token::random().to_string();
        // The SDK repeats a write whose answer was lost, so meeting our own revision is success.
        let condition = match row.revision {
            Some(_) => "rev = :old OR rev = :new",
            None => "attribute_not_exists(pk) OR rev = :old OR rev = :new",
        };
        let put = Put::builder()
            .table_name(&self.parts.state_table)
            .set_item(Some(encode(&record, &revision, due)?))
            .condition_expression(condition)
            .set_expression_attribute_values(Some(item([
                (":old", text(old)),
                (":new", text(&revision)),
            ])))
            .build()
            .map_err(Error::unavailable)?;
        let written = match record.configures() {
            Some(tenant) => Box::pin(self.put_configuration(put, tenant)).await?,
            None => self.put(put).await?,
        };
        if written {
            if new_timer {
                self.arm(&record, now).await;
            }
            (row.value, row.revision, row.due) = (Some(record), Some(revision), due);
        }
        Ok(written)
    }

    async fn put(&self, put: Put) -> Result<bool> {
        let call = self.parts.dynamo.put_item().table_name(put.table_name).set_item(Some(put.item));
        let call = call
            .set_condition_expression(put.condition_expression)
            .set_expression_attribute_values(put.expression_attribute_values);
        won(Box::pin(call.send()).await)
    }

    /// Writes a record and its tenant's version together, so that no crash leaves caches behind.
    async fn put_configuration(&self, put: Put, tenant: &Scope) -> Result<bool> {
        let writes = [put, self.new_version(tenant)?]
            .map(|put| TransactWriteItem::builder().put(put).build());
        let call = self.parts.dynamo.transact_write_items().set_transact_items(Some(writes.into()));
        if !won(call.send().await)? {
            return Ok(false);
        }
        // While a transaction commits, a plain read can pair the new version with the old record.
        // A second version, written after it, outdates whatever was cached in that moment.
        self.outdate(tenant).await.map(|()| true)
    }

    /// Has every process read a tenant's configuration again.
    pub async fn outdate(&self, tenant: &Scope) -> Result<()> {
        let mut tries = Tries::default();
        while !self.put(self.new_version(tenant)?).await? {
            if !tries.again().await {
                return Err(Error::Contended);
            }
        }
        Ok(())
    }

    fn new_version(&self, tenant: &Scope) -> Result<Put> {
        let version =
            encode(&ConfigVersion { tenant: tenant.clone() }, &Token::random().to_string(), None)?;
        Put::builder()
            .table_name(&self.parts.state_table)
            .set_item(Some(version))
            .build()
            .map_err(Error::unavailable)
    }

    /// Deletes whatever is under a key.
    pub async fn remove<T: Record>(&self, key: Key<T>) -> Result<()> {
        self.delete_items(&self.parts.state_table, vec![key_item(&key.pk, &key.sk)]).await
    }

    async fn delete<T: Record>(&self, row: &mut Row<T>, revision: String) -> Result<bool> {
        let call = self.parts.dynamo.delete_item().table_name(&self.parts.state_table);
        let call = call
            .set_key(Some(key_item(&row.key.pk, &row.key.sk)))
            .condition_expression("attribute_not_exists(pk) OR rev = :old")
            .expression_attribute_values(":old", text(revision));
        let deleted = won(Box::pin(call.send()).await)?;
        if deleted {
            *row = Row::vacant(row.key.clone());
        }
        Ok(deleted)
    }
}
