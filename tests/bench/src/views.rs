//! Everything that can be read in a filled folder: the API's GET routes and the console's pages.

use anyhow::{Result, anyhow};
use bytes::Bytes;
use hookloft_service::links;

use crate::client::{Client, TENANT, text};

/// `{name}` stands for something that is stored.
const PATHS: &[&str] = &[
    "/healthz",
    "/api/openapi.json",
    "/api/events",
    "/api/events?type={type}",
    "/api/events?type=never.seen",
    "/api/events/{event}",
    "/api/webhooks",
    "/api/webhooks?search=nothing",
    "/api/webhooks/{webhook}",
    "/api/webhooks/events",
    "/api/webhooks/deliveries",
    "/api/webhooks/deliveries?webhookId={webhook}",
    "/api/webhooks/deliveries?eventId={event}",
    "/api/webhooks/deliveries?eventType={type}",
    "/api/webhooks/deliveries?status=delivered",
    "/api/webhooks/deliveries?status=failed",
    "/api/webhooks/deliveries?status=failed&eventType=never.seen",
    "/api/webhooks/deliveries?status=pending",
    "/api/webhooks/deliveries/{delivery}",
    "/api/webhooks/sources",
    "/api/webhooks/sources/{source}",
    "/api/webhooks/receipts",
    "/api/webhooks/receipts?sourceId={source}",
    "/api/webhooks/receipts?status=failed",
    "/api/webhooks/stats",
    "/api/webhooks/stats?webhookId={webhook}",
    "/api/webhooks/notifications",
    "/api/webhooks/settings",
    "/api/settings",
    "/api/keys",
    "/api/portal-links",
    "/api/portal-links",
    "/api/audit",
    "/api/tenants",
    "/backend",
    "/backend/webhooks",
    "/backend/webhooks/create",
    "/backend/webhooks/{webhook}",
    "/backend/webhooks/{webhook}/edit",
    "/backend/deliveries/{delivery}",
    "/backend/integrations/webhook_custom",
    "/backend/integrations/webhook_custom?tab=logs",
    "/backend/integrations/webhook_custom?tab=logs&status=failed",
    "/backend/dead-letters",
    "/backend/events",
    "/backend/events/{event}",
    "/backend/catalog",
    "/backend/sources",
    "/backend/sources/{source}",
    "/backend/receipts",
    "/backend/receipts?status=failed",
    "/backend/events?eventType=never.seen",
    "/backend/integrations/webhook_custom?tab=logs&status=failed&eventType=never.seen",
    "/backend/notifications",
    "/backend/keys",
    "/backend/portal-links",
    "/backend/installation",
    "/backend/catalog/declare",
    "/backend/sources/create",
    "/backend/sources/{source}/edit",
    "/backend/audit",
    "/backend/tenants",
];

pub struct Views {
    client: Client,
    /// If signing in failed, every page fails for that reason.
    browser: Result<Client>,
    names: Vec<(&'static str, String)>,
}

impl Views {
    pub fn paths() -> impl Iterator<Item = &'static str> {
        PATHS.iter().copied()
    }

    /// Picks the newest delivery that succeeded, and the newest source.
    pub async fn of(client: &Client) -> Result<Self> {
        let deliveries = client.get("/api/webhooks/deliveries?status=delivered&limit=1").await?;
        let sources = client.get("/api/webhooks/sources?limit=1").await?;
        let delivery = &deliveries["items"][0];
        let names = [
            ("{delivery}", &delivery["id"]),
            ("{webhook}", &delivery["webhookId"]),
            ("{event}", &delivery["eventId"]),
            ("{type}", &delivery["eventType"]),
            ("{source}", &sources["items"][0]["id"]),
        ];
        let names = names.iter().filter_map(|(name, id)| Some((*name, text(id).ok()?))).collect();
        Ok(Self { client: client.clone(), browser: client.browser().await, names })
    }

    fn fill_in(&self, path: &str) -> String {
        self.names.iter().fold(path.to_owned(), |path, (name, id)| path.replace(name, id))
    }

    pub async fn open(&self, path: &str) -> Result<Bytes> {
        let path = self.fill_in(path);
        if !path.starts_with("/backend") {
            return self.client.send("GET", &path, "").await;
        }
        let browser = self.browser.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        browser.send("GET", &links::with(&path, "tenant", TENANT), "").await
    }
}
