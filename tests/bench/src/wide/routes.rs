//! Every route of the API and page of the console, in a tenant with a history.

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::{RUNS, commands, time_views};
use crate::client::Client;
use crate::fill::{self, fill};
use crate::payload::{self, KB};
use crate::provider::Provider;
use crate::receiver::{Manner, Receiver};
use crate::senders::SECRET;
use crate::serve::Serve;
use crate::stopwatch::Stopwatch;
use crate::views::Views;

pub async fn measure(watch: &mut Stopwatch, deliveries: usize) -> Result<Serve> {
    let folder = tempfile::tempdir()?;
    // Enough that each run has a dead letter of its own to resolve.
    fill(folder.path(), deliveries.max(100), (deliveries / 100).max(2)).await?;
    let (serve, receiver) =
        (Serve::start_in(folder, None).await?, Receiver::start(Manner::Prompt)?);
    time_views(watch, &Views::of(&serve.client).await?, Views::paths()).await;
    commands::measure(watch, &serve.client).await?;
    for run in 0..RUNS {
        let mut tour = Tour { watch, client: &serve.client };
        tour.webhooks(&receiver.url(0)).await;
        tour.events().await;
        tour.sources(run).await;
        tour.administration().await?;
    }
    for _ in 0..RUNS {
        Tour { watch, client: &serve.client }.dead_letters().await?;
    }
    note_untimed(watch, &serve.client.get("/api/openapi.json").await?);
    Ok(serve)
}

/// The routes that change things. Each makes what the next one needs.
struct Tour<'a> {
    watch: &'a mut Stopwatch,
    client: &'a Client,
}

impl Tour<'_> {
    /// `route` is a method and a path, whose `{id}` is that of `subject`. A failure gives null.
    async fn call(&mut self, route: &str, subject: &Value, body: impl ToString) -> Value {
        let filled = route.replace("{id}", subject["id"].as_str().unwrap_or("missing"));
        let (method, path) = filled.split_once(' ').unwrap_or_default();
        let answer = self.watch.time(route, self.client.send(method, path, body.to_string())).await;
        answer.and_then(|answer| serde_json::from_slice(&answer).ok()).unwrap_or_default()
    }

    async fn send(&mut self, route: &str, body: impl ToString) -> Value {
        self.call(route, &Value::Null, body).await
    }

    async fn webhooks(&mut self, url: &str) {
        let fields = json!({ "name": "Tour", "url": url, "subscribedEvents": ["tour.*"] });
        let trial = json!({ "filter": "data.total > 1", "data": { "total": 2 } });
        self.send("POST /api/webhooks/preview", trial).await;
        let webhook = self.send("POST /api/webhooks", fields).await;
        self.call("PUT /api/webhooks/{id}", &webhook, json!({ "name": "Renamed" })).await;
        self.call("POST /api/webhooks/{id}/rotate-secret", &webhook, "{}").await;
        let delivery = self.call("POST /api/webhooks/{id}/test", &webhook, "{}").await;
        self.call("POST /api/webhooks/deliveries/{id}/retry", &delivery, "").await;
        self.call("DELETE /api/webhooks/{id}", &webhook, "").await;
    }

    async fn events(&mut self) {
        let event = |number| payload::event("tour.stop", number, KB);
        let published = self.send("POST /api/events", event(0)).await;
        self.call("DELETE /api/events/{id}", &published, "").await;
        self.send("POST /api/events/batch", payload::batch((0..100).map(event))).await;
        let declared = json!({ "id": "tour.declared" });
        self.call("PUT /api/webhooks/events/{id}", &declared, json!({ "example": {} })).await;
        self.call("DELETE /api/webhooks/events/{id}", &declared, "").await;
    }

    async fn sources(&mut self, run: usize) {
        let fields = Provider::source(&format!("tour{run}"), "stripe");
        let source = self.send("POST /api/webhooks/sources", fields).await;
        let limit = json!({ "rateLimitPerMinute": 100 });
        self.call("PUT /api/webhooks/sources/{id}", &source, limit).await;
        let secret = json!({ "secret": format!("{SECRET}2") });
        self.call("POST /api/webhooks/sources/{id}/rotate-secret", &source, secret).await;
        self.call("DELETE /api/webhooks/sources/{id}", &source, "").await;
    }

    async fn administration(&mut self) -> Result<()> {
        let permissions = ["webhooks.view"];
        let fields = json!({ "name": "Tour", "permissions": permissions });
        let key = self.send("POST /api/keys", fields).await;
        self.call("DELETE /api/keys/{id}", &key, "").await;
        let link = self.send("POST /api/portal-links", json!({ "permissions": permissions })).await;
        self.call("DELETE /api/portal-links/{id}", &link, "").await;
        self.send("PUT /api/webhooks/settings", json!({ "notifyOnFailure": true })).await;
        self.send("PUT /api/settings", json!({ "enabled": true })).await;
        self.client.in_tenant("leaving").publish(0, KB).await?;
        self.call("DELETE /api/tenants/{id}", &json!({ "id": "leaving" }), "").await;
        Ok(())
    }

    async fn dead_letters(&mut self) -> Result<()> {
        let dead = self.client.get("/api/webhooks/deliveries?status=failed&limit=1").await?;
        self.call("POST /api/webhooks/deliveries/{id}/resolve", &dead["items"][0], "").await;
        let news = self.client.get("/api/webhooks/notifications?limit=1").await?;
        self.call("POST /api/webhooks/notifications/{id}/read", &news["items"][0], "").await;
        let replay = json!({ "eventType": fill::event_type(0), "dryRun": true });
        let job = self.send("POST /api/webhooks/deliveries/replay", replay).await;
        self.call("GET /api/jobs/{id}", &job, "").await;
        self.call("DELETE /api/jobs/{id}", &job, "").await;
        Ok(())
    }
}

/// A route that is added to the API and not to the tour must not go unnoticed.
fn note_untimed(watch: &mut Stopwatch, openapi: &Value) {
    let shape = |route: &str| -> Vec<String> {
        let parts = route.split('?').next().unwrap_or_default().split('/');
        parts.map(|part| if part.starts_with('{') { "{}" } else { part }.to_lowercase()).collect()
    };
    for (path, methods) in openapi["paths"].as_object().into_iter().flatten() {
        for method in methods.as_object().into_iter().flat_map(|methods| methods.keys()) {
            let route = format!("{} {path}", method.to_uppercase());
            // The providers have a part of their own.
            let timed = path.starts_with("/api/webhooks/inbound/")
                || watch.0.iter().any(|reading| shape(&reading.name) == shape(&route));
            if !timed {
                watch.note(&route, Err(anyhow!("no benchmark calls this route")));
            }
        }
    }
}
