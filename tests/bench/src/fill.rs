//! Fills a data folder with a tenant's history. The real handlers write it; only the receivers are
//! stand-ins, which answer at once with no network.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use async_trait::async_trait;
use hookloft_domain::attempt::Outcome;
use hookloft_domain::time::{Clock, SECOND, SystemClock};
use hookloft_egress::{Request, Transport};
use hookloft_local::Server;
use hookloft_service::App;
use serde_json::json;

use crate::client::Client;
use crate::embedded;
use crate::payload::{self, KB};
use crate::progress::progress;
use crate::provider::Provider;

/// Each type of event goes to this many webhooks.
const FAN: usize = 10;
/// One webhook in this many refuses everything, which makes dead letters.
const REFUSING: usize = 50;
/// For each batch of a hundred published events, so many come from a provider.
const RECEIVED: usize = 2;
/// Publishing further ahead than this would park deliveries, which is slower.
const AHEAD: usize = 2000;

#[derive(Default)]
pub struct Receivers(AtomicUsize);

#[async_trait]
impl Transport for Receivers {
    async fn send(&self, request: Request<'_>) -> Outcome {
        self.0.fetch_add(1, Ordering::Relaxed);
        let refuses = request.target.http().is_some_and(|(url, _)| url.path() == "/refusing");
        Outcome::answered(if refuses { 400 } else { 200 })
    }
}

/// The type of event that the `group`th ten webhooks subscribe to.
pub fn event_type(group: usize) -> String {
    format!("order.kind{group}")
}

/// Stores at least `deliveries`.
pub async fn fill(folder: &Path, deliveries: usize, webhooks: usize) -> Result<()> {
    eprintln!("Storing {deliveries} deliveries to {webhooks} webhooks");
    let config = embedded::config(Default::default());
    let mut server = Server::new(embedded::open(folder, Arc::new(SystemClock))?, config.clone());
    let receivers = Arc::new(Receivers::default());
    server.app = App::new(server.backend.parts.clone(), receivers.clone(), config);
    let attempted = async || Ok(receivers.0.load(Ordering::Relaxed));
    let work = async |client: Client| {
        subscribe(&client, webhooks).await?;
        let provider = Provider::open(&client, "stripe", Some(1_000_000)).await?;
        let groups = webhooks.div_ceil(FAN);
        let fan_of = |number: usize| (webhooks - number % groups * FAN).min(FAN);
        let (mut events, mut caused) = (0, 0);
        while caused < deliveries {
            for number in events..events + RECEIVED {
                provider.send(provider.sign(number, KB, SystemClock.now())).await?;
            }
            let batch = events..events + (deliveries - caused).div_ceil(FAN).min(100);
            caused += RECEIVED * (fan_of(0) - 1) + batch.clone().map(fan_of).sum::<usize>();
            events += 100;
            let batch =
                batch.map(|number| payload::event(&event_type(number % groups), number, KB));
            client.post("/api/events/batch", payload::batch(batch)).await?;
            progress("deliveries", caused.saturating_sub(AHEAD), attempted).await?;
        }
        progress("deliveries", caused, attempted).await?;
        // The last attempts are yet to be recorded, announced and counted.
        tokio::time::sleep(SECOND * 2).await;
        Ok(())
    };
    embedded::serving(server, work).await
}

async fn subscribe(client: &Client, webhooks: usize) -> Result<()> {
    for index in 0..webhooks {
        let mut types = vec![event_type(index / FAN)];
        let refuses = index % REFUSING == 1;
        types.extend((index < FAN && !refuses).then(|| "inbound.*".into()));
        let fields = json!({
            "name": format!("Receiver {index}"),
            "subscribedEvents": types,
            "autoDisableThreshold": 0,
        });
        // If the folder is served later, what it sends goes to a closed port on loopback.
        let path = if refuses { "refusing" } else { "accepting" };
        client.webhook(&format!("http://127.0.0.1:9/{path}"), fields).await?;
    }
    Ok(())
}
