//! What the forms do.

use super::{Browser, between};
use crate::rig::*;

const CREATE: &str = "/backend/webhooks/create";

/// What a browser would send for the page's last form, untouched.
fn untouched(page: &str) -> Vec<(String, String)> {
    let unescaped = |text: &str| {
        text.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    };
    let form = page.rsplit_once("<form").unwrap().1;
    let field = |tag: &str, rest: &str| {
        let attributes = rest.split_once('>').unwrap().0;
        let value = match tag {
            "<textarea" => between(rest, ">", "</textarea>"),
            "<select" => {
                let options = between(rest, ">", "</select>");
                between(
                    options.split("<option").find(|it| it.contains(" selected")).unwrap_or(options),
                    "value=\"",
                    "\"",
                )
            }
            _ if attributes.contains("checkbox") && !attributes.contains(" checked") => {
                return None;
            }
            _ if attributes.contains("value=") => between(attributes, "value=\"", "\""),
            _ => "on",
        };
        Some((between(attributes, "name=\"", "\"").to_owned(), unescaped(value)))
    };
    let fields = ["<input", "<select", "<textarea"]
        .map(|tag| form.split(tag).skip(1).filter_map(move |rest| field(tag, rest)));
    fields.into_iter().flatten().collect()
}

fn borrowed(fields: &[(String, String)]) -> Vec<(&str, &str)> {
    fields.iter().map(|(name, value)| (&**name, &**value)).collect()
}

#[tokio::test(start_paused = true)]
async fn saving_an_untouched_form_changes_nothing() {
    let rig = Rig::new();
    let (api, browser) = (rig.api(), Browser::operator(&rig).await);
    api.put("/api/webhooks/events/a.b", json!({})).await.expect(200);
    let oauth = json!({ "type": "oauth2", "tokenUrl": "https://example.com/t", "clientId": "i", "clientSecret": "hidden-1", "scope": "s" });
    let queue = json!({ "queueArn": "arn:aws:sqs:us-east-1:123456789012:q", "roleArn": "arn:aws:iam::123456789012:role/r" });
    for fields in [
        json!({ "retrySchedule": [], "subscribedEvents": ["c.*", "a.b"], "description": "Two\nlines" }),
        json!({ "auth": oauth, "customHeaders": { "X-A": "hidden-2" }, "httpMethod": "PUT", "headerPrefix": "svix", "signatureScheme": "v2a" }),
        json!({ "auth": { "type": "basic", "username": "u", "password": "hidden-3" }, "payloadFormat": "slack", "status": "paused" }),
        json!({ "retrySchedule": [0, 90, 7200], "retryStatuses": [404], "timeoutMs": 1234, "rateLimitPerMinute": 5, "autoDisableThreshold": 0 }),
        json!({ "deliveryStrategy": "sqs", "url": null, "strategyConfig": queue, "filter": "data < 1", "transform": "[\n{{ \"&\" }}]" }),
    ] {
        let mut before = api.try_webhook(fields).await.expect(201);
        let id = before["id"].text().to_owned();
        let edit = format!("/backend/webhooks/{id}/edit");
        let page = browser.page(&edit).await;
        assert!(!page.contains("hidden-") && !page.contains(before["secret"].text()));
        let sent = untouched(&page);
        browser.submit(&edit, &borrowed(&sent)).await;

        let mut after = api.get(&format!("/api/webhooks/{id}")).await.expect(200);
        for webhook in [&mut before, &mut after] {
            (webhook["secret"], webhook["updatedAt"]) = (Value::Null, Value::Null);
        }
        assert_eq!(before, after);
        assert_eq!(api.get("/api/audit").await["items"][0]["fields"], json!([]));
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_stands_beside_its_field_and_what_was_typed_stays() {
    let rig = Rig::new();
    let browser = Browser::operator(&rig).await;
    let good = [("name", "Kept name"), ("url", "https://example.com/"), ("subscribedEvents", "*")];
    for (field, typed, words) in [
        ("url", "https://10.0.0.1/", "private"),
        ("subscribedEvents", "a.*.b", "last segment"),
        ("timeoutMs", "soon", "whole number"),
        ("retrySchedule", "5s, later", "each wait"),
        ("retrySchedule", "5s 5m", "each wait"),
        ("retrySchedule", "1,800", "each wait"),
        ("customHeaders", "A: ********new", "mask"),
        ("retryStatuses", "500", "400 to 499"),
        ("customHeaders", "A: 1\nno colon", "Line 2"),
        ("customHeaders", "Webhook-Id: 1", "cannot be replaced"),
        ("filter", "data +", "Syntax error"),
    ] {
        let reply = browser.post(CREATE, &[&[(field, typed)], &good[..]].concat()).await;
        assert_eq!(reply.status, 422);
        assert!(
            between(&reply.text, &format!("id=\"{field}-notes\""), "</div>").contains(words),
            "{field}: {}",
            reply.text
        );
        assert!(reply.text.contains(typed) && reply.text.contains("Kept name"));
    }
    assert!(rig.api().all("/api/webhooks").await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_shown_once_and_signs() {
    let rig = Rig::new();
    let (browser, receiver) = (Browser::operator(&rig).await, rig.receiver().await);
    let fields = [
        ("name", "a"),
        ("url", &receiver.url),
        ("subscribedEvents", "*"),
        ("retrySchedule", "1M, 1h 30 m,"),
        ("customHeaders", "A: 1\r\n\r\nB: x:y"),
    ];
    let created = browser.submit(&format!("{CREATE}?tenant=acme"), &fields).await;
    let webhook = rig.tenant("acme").all("/api/webhooks").await.remove(0);
    assert_eq!(webhook["retrySchedule"], json!([60, 5400]));

    let path =
        |action: &str| format!("/backend/webhooks/{}{action}?tenant=acme", webhook["id"].text());
    let rotated = browser.submit(&path("/rotate"), &[]).await;
    rig.tenant("acme").emit().await;
    assert_eq!(receiver.only().header("b"), Some("x:y"));
    for page in [created, rotated] {
        let secret = between(between(&page, "id=\"secret\"", "</p>"), "<code>", "<");
        assert!(
            receiver.only().is_signed_by(secret) && !browser.page(&path("")).await.contains(secret)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn dead_letters_are_grouped_and_replayed_by_cause() {
    let rig = Rig::new();
    let (api, browser) = (rig.api(), Browser::operator(&rig).await);
    let hook = api.webhook(json!({ "retrySchedule": [] })).await;
    for status in [500, 400, 500] {
        hook.answer(status);
        api.emit().await;
    }
    let page = browser.page("/backend/dead-letters").await;
    assert!(
        page.find("2 × <code>server_error").unwrap() < page.find("1 × <code>client_error").unwrap()
    );

    hook.answer(200);
    let job = browser
        .post(
            "/backend/replay",
            &[("failureReason", "server_error"), ("since", "2030-01-01T00:00")],
        )
        .await;
    rig.pass(MINUTE).await;
    assert!(browser.page(job.headers["location"].to_str().unwrap()).await.contains("2 of 2"));
    assert_eq!(hook.accepted().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn any_id_opens_its_page_and_a_payload_keeps_its_digits() {
    let rig = Rig::new();
    let (api, browser) = (rig.api(), Browser::operator(&rig).await);
    let hook = api.webhook(json!({})).await;
    let event = api
        .send("POST", "/api/events", r#"{"type":"a","data":{"n":9007199254740993,"p":1.10}}"#)
        .await;
    rig.settle().await;
    let delivery = api.delivery(event["id"].text()).await;

    let found = async |text: &str| {
        let reply = browser.get(&format!("/backend/search?q=+{text}%0A")).await;
        browser.page(reply.headers["location"].to_str().unwrap()).await
    };
    for id in [&event["id"], &delivery["id"]] {
        let page = found(id.text()).await;
        assert!(page.contains(": 9007199254740993,") && page.contains(": 1.10"));
    }
    assert!(
        found(&hook.id).await.contains("Signing secret")
            && found("receiver-0").await.contains(&hook.id)
    );
}

#[tokio::test(start_paused = true)]
async fn paging_stays_still_while_events_arrive() {
    let rig = Rig::new();
    let browser = Browser::operator(&rig).await;
    let events = rig.api().publish_many(30).await;
    let first = browser.page("/backend/events").await;
    rig.pass(SECOND).await;
    rig.api().publish_many(30).await;
    let second = browser
        .page(between(between(&first, "aria-label=\"Pages\"", "</nav>"), "href=\"", "\""))
        .await;
    assert!(events.iter().all(|id| first.contains(id) != second.contains(id)));
}

#[tokio::test(start_paused = true)]
async fn a_form_does_not_undo_what_it_has_not_seen() {
    let rig = Rig::new();
    let (api, browser) = (rig.api(), Browser::operator(&rig).await);
    let hook = api.webhook(json!({})).await;
    let edit = format!("/backend/webhooks/{}/edit", hook.id);
    let stale = untouched(&browser.page(&edit).await);
    api.put(&hook.path, json!({ "filter": "data" })).await.expect(200);
    let reply = browser.post(&edit, &borrowed(&stale)).await;
    assert!(
        reply.text.contains("has changed since") && api.get(&hook.path).await["filter"] == "data"
    );

    browser.submit("/backend/catalog/declare", &[("type", "a"), ("example", "1.10")]).await;
    assert_eq!(browser.post("/backend/catalog/declare", &[("type", "a")]).await.status, 422);
    assert!(api.get("/api/webhooks/events").await.text.contains(r#""example":1.10"#));
}

#[tokio::test(start_paused = true)]
async fn replaying_the_log_sends_only_what_it_shows() {
    let rig = Rig::new();
    let (api, browser) = (rig.api(), Browser::operator(&rig).await);
    api.emit().await;
    rig.pass(MINUTE).await;
    let hook = api.webhook(json!({})).await;
    let shown = api.emit().await;

    let page =
        browser.page("/backend/integrations/webhook_custom?tab=logs&since=2030-01-01T00:00").await;
    let sent =
        untouched(&format!("<form{}", between(&page, r#"action="/backend/replay""#, "</form>")));
    browser.submit("/backend/replay", &borrowed(&sent)).await;
    rig.pass(MINUTE).await;
    assert_eq!(hook.accepted(), [&*shown, &shown]);
}
