//! Large payloads, many webhooks and many tenants.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use hookloft_domain::time::{Clock, SECOND, SystemClock};
use hookloft_providers::Providers;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{RUNS, time_views};
use crate::client::Client;
use crate::payload::{self, KB};
use crate::provider::Provider;
use crate::receiver::{Manner, Receiver};
use crate::serve::Serve;
use crate::stopwatch::{Stopwatch, ms};
use crate::views::Views;

/// Times events of `bytes` until they are accepted, and until they reach all of `webhooks`.
pub async fn publish(
    watch: &mut Stopwatch,
    client: &Client,
    receiver: &Receiver,
    webhooks: usize,
    bytes: usize,
) {
    for number in 0..RUNS {
        let (event, start) = (payload::event(payload::TYPE, number, bytes), Instant::now());
        if watch.time("POST /api/events", client.send("POST", "/api/events", event)).await.is_some()
        {
            let took = receiver.time_until(webhooks, start).await;
            watch.note("from a publish to its last arrival", took.map(ms));
        }
    }
}

/// Times views of what was just delivered, once that has been recorded.
async fn look(watch: &mut Stopwatch, client: &Client, paths: &[&str]) -> Result<()> {
    sleep(SECOND).await;
    time_views(watch, &Views::of(client).await?, paths.iter().copied()).await;
    Ok(())
}

pub async fn payloads(watch: &mut Stopwatch, bytes: usize) -> Result<Serve> {
    let (serve, receiver) = (Serve::start().await?, Receiver::start(Manner::Prompt)?);
    serve.client.webhook(&receiver.url(0), json!({})).await?;
    publish(watch, &serve.client, &receiver, 1, bytes).await;
    let paths = [
        "/api/events",
        "/api/events/{event}",
        "/api/webhooks/deliveries/{delivery}",
        "/backend/events/{event}",
        "/backend/deliveries/{delivery}",
    ];
    look(watch, &serve.client, &paths).await?;
    Ok(serve)
}

pub async fn providers(watch: &mut Stopwatch, bytes: usize) -> Result<Serve> {
    let serve = Serve::start().await?;
    for name in Providers::built_in().all().map(|adapter| adapter.key()) {
        let provider = Provider::open(&serve.client, name, None).await?;
        for number in 0..RUNS {
            let request = provider.sign(number, bytes, SystemClock.now());
            watch.time(name, provider.send(request)).await;
        }
    }
    Ok(serve)
}

pub async fn webhooks(watch: &mut Stopwatch, count: usize) -> Result<Serve> {
    let (serve, receiver) = (Serve::start().await?, Receiver::start(Manner::Prompt)?);
    for index in 0..count {
        let url = receiver.url(index);
        watch.time("POST /api/webhooks", serve.client.webhook(&url, json!({}))).await;
    }
    publish(watch, &serve.client, &receiver, count, KB).await;
    let paths = [
        "/api/webhooks",
        "/api/webhooks/deliveries",
        "/api/events/{event}",
        "/backend/webhooks",
        "/backend/events/{event}",
    ];
    look(watch, &serve.client, &paths).await?;
    Ok(serve)
}

pub async fn tenants(watch: &mut Stopwatch, count: usize) -> Result<Serve> {
    let (serve, receiver) = (Serve::start().await?, Receiver::start(Manner::Prompt)?);
    let tenant = |index: usize| serve.client.in_tenant(&format!("tenant-{index}"));
    let subscribe = async |index| tenant(index).webhook(&receiver.url(index), json!({})).await;
    watch.time("a webhook for each tenant", for_each(count, subscribe)).await;
    let start = Instant::now();
    for_each(count, async |index| tenant(index).publish(index, KB).await).await?;
    watch.note("an event for each tenant", receiver.time_until(count, start).await.map(ms));
    publish(watch, &tenant(0), &receiver, 1, KB).await;
    look(watch, &serve.client, &["/api/tenants", "/backend/tenants", "/backend"]).await?;
    Ok(serve)
}

async fn for_each<F>(count: usize, request: impl Fn(usize) -> F) -> Result<Vec<String>>
where
    F: Future<Output = Result<String>>,
{
    stream::iter(0..count).map(request).buffer_unordered(16).try_collect().await
}
