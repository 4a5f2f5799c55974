//! Dead letters, by their cause and then by their webhook.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hookloft_domain::access::Permission;
use hookloft_domain::attempt::Failure;
use hookloft_domain::delivery::Delivery;
use hookloft_domain::id::WebhookId;
use hookloft_service::{DeliveryFilter, Window, links};
use maud::{Markup, html};

use super::{LOGS, Names, replay};
use crate::Answer;
use crate::fields::Fields;
use crate::ui::{card, code, count, empty, relative, table};
use crate::visit::Visit;

const GROUPED: usize = 400;
const WEBHOOKS_SHOWN: usize = 10;

type ByWebhook<'a> = BTreeMap<WebhookId, Vec<&'a Delivery>>;

pub async fn show(visit: Visit) -> Answer<Markup> {
    let tenant = &visit.needs(Permission::View)?.tenant;
    let window = Window { limit: GROUPED, ..visit.window() };
    let page = visit.app.deliveries(tenant, &DeliveryFilter::dead_letters(), window).await?;
    let names = Names(visit.app.webhook_names(tenant).await?);
    let mut causes = BTreeMap::<Failure, ByWebhook<'_>>::new();
    for delivery in page.items.iter().map(|logged| &logged.delivery) {
        if let Some(cause) = delivery.failure() {
            causes.entry(cause).or_default().entry(delivery.id.webhook).or_default().push(delivery);
        }
    }
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, webhooks)| Reverse(size(webhooks)));

    let content = html! {
        @if page.next.is_some() || visit.query.has("after") {
            p.notice.warn {
                "These are " (count(page.items.len() as u64))
                " of more dead letters. A replay takes all that match. "
                @if let Some(next) = &page.next {
                    (visit.link(&links::with(links::DEAD_LETTERS, "after", next),
                        "Group older ones"))
                }
            }
        }
        @for (cause, webhooks) in &causes { (group(&visit, &names, *cause, webhooks)) }
        @if causes.is_empty() {
            .card { (empty("No dead letters", html! {
                p {
                    "A delivery that is refused, or that runs out of retries, waits here until \
                     you replay or dismiss it."
                }
            })) }
        }
    };
    let all = replay::button(
        &visit,
        "Replay all",
        "",
        &Fields::default(),
        "Every dead letter is sent again, except to webhooks that are disabled.",
    );
    Ok(visit.page(
        links::DEAD_LETTERS,
        "Dead letters",
        html! { @if !causes.is_empty() { (all) } },
        content,
    ))
}

fn size(webhooks: &ByWebhook<'_>) -> usize {
    webhooks.values().map(Vec::len).sum()
}

fn group(visit: &Visit, names: &Names, cause: Failure, webhooks: &ByWebhook<'_>) -> Markup {
    let filter = Fields::default().with("failureReason", cause);
    let list = format!("{LOGS}&status=failed&failureReason={cause}");
    let mut worst = Vec::from_iter(webhooks);
    worst.sort_by_key(|(_, deliveries)| Reverse(deliveries.len()));
    let rows = worst.iter().take(WEBHOOKS_SHOWN).map(|(id, deliveries)| {
        let (latest, filter) = (deliveries[0], filter.clone().with("webhookId", id));
        let what = "This webhook's dead letters with this cause are sent again.";
        [
            names.link(visit, **id),
            visit.link(&format!("{list}&webhookId={id}"), count(deliveries.len() as u64)),
            html! {
                (visit.link(&links::delivery(latest.id), latest.event_type.as_str())) " "
                span.muted { (relative(latest.id.created_at, visit.app.now())) }
                span.detail { (latest.error_message().unwrap_or_default()) }
            },
            html! {
                .actions {
                    (replay::button(visit, "Replay", &format!("{cause} {id}"), &filter, what))
                }
            },
        ]
    });
    let actions = html! {
        (visit.link(&list, html! { (count(size(webhooks) as u64)) " × " (code(cause)) }))
        (replay::button(visit, "Replay this cause", &cause.to_string(), &filter,
            "Each dead letter with this cause is sent again."))
    };
    card(
        cause.explanation(),
        actions,
        html! {
            (table(["Webhook", "Count", "Latest error", "Actions"], rows))
            @if worst.len() > WEBHOOKS_SHOWN {
                p.muted { "And " (worst.len() - WEBHOOKS_SHOWN) " more webhooks." }
            }
        },
    )
}
