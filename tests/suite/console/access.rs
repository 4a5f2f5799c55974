//! Every page and action, against each way of not being allowed it, with hostile text throughout.

use super::Browser;
use crate::access::PERMISSIONS;
use crate::inbound::Inbox;
use crate::rig::*;

const HOSTILE: &str = r#""'></textarea></pre><script>alert(1)</script>"#;
const OPERATOR: &str = "operator";

/// A method, a path, the permission that it needs, and whether the path names something of the
/// tenant's. What destroys a thing comes after what needs it.
async fn cases(rig: &Rig) -> Vec<(&'static str, String, &'static str, bool)> {
    let api = rig.tenant("acme");
    let declared =
        json!({ "description": HOSTILE, "example": HOSTILE, "schema": { "title": HOSTILE } });
    api.put("/api/webhooks/events/order.paid", declared).await.expect(200);
    let (filter, transform) =
        (format!("data != {}", json!(format!("{HOSTILE}."))), json!(HOSTILE).to_string());
    let hook = api.webhook(json!({ "name": HOSTILE, "description": HOSTILE, "filter": filter, "transform": transform })).await;
    hook.answer(Answer::with_body(400, HOSTILE));
    let event = api.publish("order.paid", json!(HOSTILE)).await;
    let source =
        Inbox::open(api.clone(), "hmac", json!({ "config": { "idField": HOSTILE } })).await;
    source.post(json!({ "type": HOSTILE })).await.expect(200);
    rig.pass(MINUTE).await;

    let id = |value: Value| value["id"].text().to_owned();
    let made = async |path: &str, body: Value| id(api.post(path, body).await.json);
    let ids = [
        ("{webhook}", hook.id.clone()),
        ("{delivery}", id(api.delivery(&event).await)),
        ("{event}", event),
        ("{source}", source.id.clone()),
        ("{notification}", id(api.all("/api/webhooks/notifications").await.remove(0))),
        ("{job}", made("/api/webhooks/deliveries/replay", json!({ "dryRun": true })).await),
        (
            "{key}",
            made("/api/keys", json!({ "name": HOSTILE, "permissions": ["webhooks.view"] })).await,
        ),
        ("{link}", made("/api/portal-links", json!({ "permissions": ["webhooks.view"] })).await),
    ];
    let [view, manage, secrets, test, admin, _, keys] = PERMISSIONS;
    let cases = [
        (
            view,
            "GET",
            "/ /webhooks /webhooks/{webhook} /deliveries/{delivery} /deliveries/{delivery}/payload /dead-letters /jobs/{job}",
        ),
        (
            view,
            "GET",
            "/events /events/{event} /events/{event}/payload /catalog /receipts /integrations/webhook_custom?tab=logs",
        ),
        (manage, "GET", "/webhooks/create /webhooks/{webhook}/edit"),
        (
            admin,
            "GET",
            "/integrations/webhook_custom /sources /sources/create /sources/{source} /sources/{source}/edit",
        ),
        (admin, "GET", "/notifications /audit"),
        (keys, "GET", "/keys /portal-links"),
        (OPERATOR, "GET", "/tenants /installation /catalog/declare?type=order.paid"),
        (test, "POST", "/webhooks/{webhook}/test"),
        (secrets, "POST", "/webhooks/{webhook}/rotate"),
        (
            manage,
            "POST",
            "/webhooks/create /webhooks/preview /webhooks/{webhook}/edit /webhooks/{webhook}/status /replay",
        ),
        (
            manage,
            "POST",
            "/deliveries/{delivery}/retry /deliveries/{delivery}/resolve /jobs/{job}/cancel /webhooks/{webhook}/delete",
        ),
        (
            admin,
            "POST",
            "/sources/create /sources/{source}/edit /sources/{source}/rotate /sources/{source}/delete",
        ),
        (admin, "POST", "/notifications/{notification}/read /events/{event}/erase"),
        (admin, "POST", "/integrations/webhook_custom /integrations/webhook_custom/switch"),
        (keys, "POST", "/keys /keys/{key}/revoke /portal-links /portal-links/{link}/revoke"),
        (
            OPERATOR,
            "POST",
            "/installation /catalog/declare /catalog/order.paid/remove /tenants/other/erase",
        ),
    ];
    let case = |permission, method, path: &str| {
        let filled =
            ids.iter().fold(format!("/backend{path}"), |path, (name, id)| path.replace(name, id));
        (method, filled, permission, path.contains('{'))
    };
    cases
        .into_iter()
        .flat_map(|(permission, method, paths)| {
            paths.split(' ').map(move |path| case(permission, method, path))
        })
        .collect()
}

#[tokio::test(start_paused = true)]
async fn each_page_and_action_needs_its_permission_in_its_tenant_and_shows_text_as_text() {
    let rig = Rig::new();
    let (cases, acme) = (cases(&rig).await, rig.tenant("acme"));
    let (outsider, _) = Browser::portal(&rig.tenant("globex"), &PERMISSIONS).await;
    let (stranger, operator) = (Browser::new(rig.stranger()), Browser::operator(&rig).await);

    for (method, path, permission, names_something) in cases {
        let in_acme = &format!("{path}{}tenant=acme", if path.contains('?') { '&' } else { '?' });
        let call = async |browser: &Browser<'_>, path: &str| match method {
            "GET" => browser.get(path).await,
            _ if path.contains("/sources") => {
                browser.post(path, &[("name", HOSTILE), ("secret", HOSTILE)]).await
            }
            _ => browser.post(path, &[("name", HOSTILE), ("description", HOSTILE)]).await,
        };
        println!("{method} {path}");
        let unsigned = stranger.send(method, &path, String::new()).await;
        assert!(unsigned.headers["location"].to_str().unwrap().starts_with("/backend/sign-in"));
        assert_eq!(call(&outsider, in_acme).await.status, 403);
        if names_something {
            assert_eq!(call(&outsider, &path).await.status, 404);
        }
        let others: Vec<&str> =
            PERMISSIONS.into_iter().filter(|other| *other != permission).collect();
        assert_eq!(call(&Browser::portal(&acme, &others).await.0, &path).await.status, 403);

        let reply = match permission {
            OPERATOR => call(&operator, in_acme).await,
            _ => call(&Browser::portal(&acme, &[permission, "webhooks.view"]).await.0, &path).await,
        };
        let allowed: &[u16] = if method == "GET" { &[200] } else { &[200, 303, 422] };
        assert!(allowed.contains(&reply.status), "{} {}", reply.status, reply.text);
        assert!(path.ends_with("payload") || !reply.text.contains("<script>"), "{}", reply.text);
        assert!(
            reply.headers["content-security-policy"]
                .to_str()
                .unwrap()
                .ends_with("frame-ancestors 'none'")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn controls_follow_permissions() {
    let rig = Rig::new();
    let hook = rig.api().webhook(json!({})).await;
    let controls = [
        ("webhooks.manage", "/delete"),
        ("webhooks.test", "/test"),
        ("webhooks.secrets", "/rotate"),
        ("webhooks.admin", "/audit"),
        ("keys.manage", "/keys"),
    ];
    for (held, _) in controls {
        let (browser, _) = Browser::portal(&rig.api(), &["webhooks.view", held]).await;
        let page = browser.page(&format!("/backend/webhooks/{}", hook.id)).await;
        for (needed, control) in controls {
            assert_eq!(
                page.contains(&format!("{control}\"")),
                needed == held,
                "{control} with {held}"
            );
        }
    }
}
