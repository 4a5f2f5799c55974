//! The last 24 hours, against the alert thresholds.

use futures_util::future::try_join3;
use hookloft_domain::access::Permission;
use hookloft_domain::stats::{Counts, Topic};
use hookloft_service::links;
use maud::{Markup, html};

use super::switch_warning;
use crate::Answer;
use crate::ui::chart::{DELIVERED, Day, FAILED_ATTEMPTS, Series};
use crate::ui::{count, count_up_to, empty, millis, tile};
use crate::visit::Visit;

const RECEIVED: Series = ("Received", "deep", |it| it.received);
const DEAD_LETTERS: Series = ("New dead letters", "warn", |it| it.failed);
const DELIVERY_LATENCY: [Series; 2] = [
    ("p50", "cool", |it| it.delivery_latency.percentile(50).unwrap_or(0)),
    ("p99", "deep", |it| it.delivery_latency.percentile(99).unwrap_or(0)),
];
const INBOUND_LATENCY: [Series; 2] = [
    ("p50", "cool", |it| it.inbound_latency.percentile(50).unwrap_or(0)),
    ("p99", "deep", |it| it.inbound_latency.percentile(99).unwrap_or(0)),
];

pub async fn show(visit: Visit) -> Answer<Markup> {
    let (app, tenant) = (&visit.app, &visit.needs(Permission::View)?.tenant);
    let limits = app.settings(tenant).await?.alerts;
    let enough = (limits.dead_letter_depth + 1).max(1000);
    let (mut hours, depth, names) = try_join3(
        app.hours(tenant, &[Topic::Tenant]),
        app.dead_letter_depth(tenant, None, enough),
        app.webhook_names(tenant),
    )
    .await?;
    let day = Day::new(hours.remove(0), app.now());
    let total = day.total();
    let warning = switch_warning(&visit, tenant).await?;

    let or_none = |figure: Option<String>| figure.unwrap_or_else(|| "–".into());
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    let (inbound, rate) = (total.inbound_latency.percentile(99), total.replay_success_rate());
    let Counts { delivered, failed_attempts, received, unrouted, .. } = total;
    let content = html! {
        (warning)
        @if names.is_empty() {
            .card { (empty("Nothing is subscribed yet", super::webhooks::first_step(&visit))) }
        }
        .tiles {
            (tile("Delivered", &count(delivered),
                &format!("Failed attempts: {}", count(failed_attempts)), false))
            (tile("Dead letters", &count_up_to(depth, enough),
                &format!("Alert above {}", count(limits.dead_letter_depth)),
                    depth > limits.dead_letter_depth))
            (tile("Replay success", &or_none(rate.map(percent)),
                &format!("Alert below {}", percent(limits.replay_success_rate)),
                rate.is_some_and(|rate| rate < limits.replay_success_rate)))
            (tile("Delivery p99", &or_none(total.delivery_latency.percentile(99).map(millis)),
                "Retries included", false))
            (tile("Received", &count(received), &format!("{} unrouted", count(unrouted)), false))
            (tile("Inbound p99", &or_none(inbound.map(millis)),
                &format!("Alert above {}", millis(limits.p99_latency_ms)),
                    inbound > Some(limits.p99_latency_ms)))
        }
        .columns {
            (day.chart("Volume", &[DELIVERED, RECEIVED], count, None))
            (day.chart("Failures", &[FAILED_ATTEMPTS, DEAD_LETTERS], count, None))
            (day.chart("Time to deliver", &DELIVERY_LATENCY, millis, None))
            (day.chart("Time to answer providers", &INBOUND_LATENCY, millis,
                Some(limits.p99_latency_ms)))
        }
    };
    let actions = html! {
        span.muted { "The last 24 hours, in UTC" }
        @if depth > 0 { (visit.link_button(links::DEAD_LETTERS, "See the dead letters")) }
    };
    Ok(visit.page(links::OVERVIEW, "Overview", actions, content))
}
