//! Deleting all that a tenant has in the state table.

use hookloft_domain::access::{ApiKey, Scope};
use hookloft_domain::delivery::Delivery;
use hookloft_domain::id::{SHARDS, SourceId, WebhookId};
use hookloft_domain::stats::Topic;

use crate::item::Attributes;
use crate::paging::Range;
use crate::rows::key_item;
use crate::{Key, Page, Result, Row, Store, Window, layout};

/// A part of a tenant's data that can be found from its name alone.
#[derive(Clone, Copy)]
pub enum Holding {
    /// Webhooks, sources and settings.
    Configuration,
    /// Its deliveries, their responses, and its health.
    Webhook(WebhookId),
    Source(SourceId),
    /// Receipts, notifications, jobs, the catalog, statistics and the audit log.
    Rest,
}

fn partitions(tenant: &Scope, holding: Holding) -> Vec<String> {
    match holding {
        Holding::Configuration => vec![layout::configuration(tenant)],
        Holding::Webhook(id) => (0..SHARDS)
            .flat_map(|shard| {
                [layout::deliveries(tenant, id, shard), layout::excluded(tenant, id, shard)]
            })
            .chain([
                Key::health(tenant, id).pk,
                Key::slots(tenant, id).pk,
                Key::backlog(tenant, id).pk,
            ])
            .chain([layout::stats(tenant, Topic::Webhook(id))])
            .collect(),
        Holding::Source(id) => vec![Key::endpoint(id).pk, layout::stats(tenant, Topic::Source(id))],
        Holding::Rest => (0..SHARDS)
            .map(|shard| layout::unrouted(tenant, shard))
            .chain(
                [
                    layout::rejections,
                    layout::notifications,
                    layout::jobs,
                    layout::seen_types,
                    layout::audit,
                ]
                .map(|name| name(tenant)),
            )
            .chain([layout::stats(tenant, Topic::Tenant), Key::watch(tenant).pk])
            .collect(),
    }
}

impl Store {
    /// Deletes some of a holding. Says whether there may be more.
    pub async fn purge(&self, tenant: &Scope, holding: Holding) -> Result<bool> {
        let table = &*self.parts.state_table;
        let range = Range { table, index: None, partitions: partitions(tenant, holding) };
        let answers = self.query_each(&range, &Window::oldest(1000)).await?;
        let more = answers.iter().any(|answer| answer.last_evaluated_key.is_some());

        let (mut keys, mut responses) = (Vec::new(), Vec::new());
        for item in answers.iter().flat_map(|answer| answer.items()) {
            keys.push(key_item(item.required("pk")?, item.required("sk")?));
            if item.required("pk")?.starts_with("d#")
                && let Some(delivery) = Row::<Delivery>::decode(item, Default::default())?.value
            {
                let long = delivery.attempts.iter().filter(|attempt| attempt.long);
                let long = long.map(|attempt| Key::response(tenant, delivery.id, attempt.token));
                responses.extend(long.map(|key| key_item(&key.pk, &key.sk)));
            }
        }
        // A response is found only through its delivery, so it goes first.
        self.delete_items(table, responses).await?;
        self.delete_items(table, keys).await?;
        if let Holding::Configuration = holding {
            self.outdate(tenant).await?;
        }
        Ok(more)
    }

    /// Deletes a tenant's keys and portal links, a page at a time. Says whether there may be more.
    pub async fn purge_keys(&self, tenant: &Scope) -> Result<bool> {
        let lists =
            vec![layout::api_keys(Some(tenant.tenant())), layout::portal_links(tenant.tenant())];
        let Page { items, next } = self.listed::<ApiKey>(lists, &Window::oldest(200)).await?;
        let keys = items.iter().map(|key| key_item(&key.pk, &key.sk)).collect();
        self.delete_items(&self.parts.state_table, keys).await?;
        Ok(next.is_some())
    }
}
