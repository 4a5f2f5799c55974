//! Every operation in the OpenAPI document, against every way of not being allowed to call it.

use std::collections::BTreeSet;

use crate::inbound::Inbox;
use crate::rig::*;

pub const PERMISSIONS: [&str; 7] = [
    "webhooks.view",
    "webhooks.manage",
    "webhooks.secrets",
    "webhooks.test",
    "webhooks.admin",
    "events.publish",
    "keys.manage",
];

#[derive(Clone, Copy, PartialEq)]
enum Who {
    Anyone,
    /// It takes a signature, and no key will do.
    Provider,
    Holder(&'static str),
    PlatformHolder(&'static str),
}

/// An operation, who may call it, the ID for its path, and a body that it accepts.
type Case = (&'static str, Who, String, Value);

/// Stores one of everything in the tenant `acme`. What destroys a thing comes after what needs it.
async fn cases(rig: &Rig) -> Vec<Case> {
    let api = rig.tenant("acme");
    let hook = api.webhook(json!({})).await;
    hook.answer(400);
    let event = api.emit().await;
    let id = |value: &Value| value["id"].text().to_owned();
    let delivery = id(&api.delivery(&event).await);
    let notification = id(&api.all("/api/webhooks/notifications").await[0]);
    let job = id(&api
        .post("/api/webhooks/deliveries/replay", json!({ "dryRun": true }))
        .await
        .expect(202));
    let new_key = json!({ "name": "k", "permissions": ["keys.manage"] });
    let key = id(&api.post("/api/keys", new_key.clone()).await.expect(201));
    let new_link = json!({ "permissions": ["keys.manage"] });
    let link = id(&api.post("/api/portal-links", new_link.clone()).await.expect(201));
    let inbox = Inbox::open(api.clone(), "hmac", json!({})).await;
    inbox.post(json!({})).await.expect(200);
    let (source, new_source) =
        (&inbox.id, json!({ "name": "s", "provider": "hmac", "secret": "s" }));
    let new_event = json!({ "type": "a", "data": 1 });
    let new_webhook = json!({ "name": "w", "url": hook.url, "subscribedEvents": ["*"] });

    let [view, manage, secrets, test, admin, publish, keys] = PERMISSIONS.map(Who::Holder);
    let operator = Who::PlatformHolder("webhooks.admin");
    let case = |operation, who, id: &str| (operation, who, id.to_owned(), json!({}));
    let sending = |operation, who, body| (operation, who, String::new(), body);
    vec![
        case("GET /healthz", Who::Anyone, ""),
        case("GET /api/openapi.json", Who::Anyone, ""),
        sending("POST /api/events", publish, new_event.clone()),
        sending("POST /api/events/batch", publish, json!({ "events": [new_event] })),
        case("GET /api/events", view, ""),
        case("GET /api/events/{id}", view, &event),
        case("GET /api/webhooks/events", view, ""),
        case("PUT /api/webhooks/events/{type}", operator, "a.b"),
        case("DELETE /api/webhooks/events/{type}", operator, "a.b"),
        case("POST /api/webhooks/preview", manage, ""),
        case("GET /api/webhooks", view, ""),
        sending("POST /api/webhooks", manage, new_webhook),
        case("GET /api/webhooks/{id}", view, &hook.id),
        case("PUT /api/webhooks/{id}", manage, &hook.id),
        case("POST /api/webhooks/{id}/rotate-secret", secrets, &hook.id),
        case("POST /api/webhooks/{id}/test", test, &hook.id),
        case("GET /api/webhooks/deliveries", view, ""),
        case("GET /api/webhooks/deliveries/{id}", view, &delivery),
        case("POST /api/webhooks/deliveries/{id}/retry", manage, &delivery),
        case("POST /api/webhooks/deliveries/{id}/resolve", manage, &delivery),
        case("POST /api/webhooks/deliveries/replay", manage, ""),
        case("GET /api/jobs/{id}", view, &job),
        case("DELETE /api/jobs/{id}", manage, &job),
        case("GET /api/webhooks/notifications", admin, ""),
        case("POST /api/webhooks/notifications/{id}/read", admin, &notification),
        case("GET /api/webhooks/settings", admin, ""),
        case("PUT /api/webhooks/settings", admin, ""),
        case("GET /api/settings", operator, ""),
        case("PUT /api/settings", operator, ""),
        case("POST /api/webhooks/inbound/{endpointId}", Who::Provider, source),
        case("GET /api/webhooks/inbound/{endpointId}", Who::Provider, source),
        case("GET /api/webhooks/sources", admin, ""),
        sending("POST /api/webhooks/sources", admin, new_source),
        case("GET /api/webhooks/sources/{id}", admin, source),
        case("PUT /api/webhooks/sources/{id}", admin, source),
        (
            "POST /api/webhooks/sources/{id}/rotate-secret",
            admin,
            source.clone(),
            json!({ "secret": "new" }),
        ),
        case("DELETE /api/webhooks/sources/{id}", admin, source),
        case("GET /api/webhooks/receipts", view, ""),
        case("GET /api/webhooks/stats", view, ""),
        case("GET /api/audit", admin, ""),
        case("GET /api/tenants", operator, ""),
        case("DELETE /api/tenants/{id}", operator, "other"),
        case("GET /api/keys", keys, ""),
        sending("POST /api/keys", keys, new_key),
        case("DELETE /api/keys/{id}", keys, &key),
        case("GET /api/portal-links", keys, ""),
        sending("POST /api/portal-links", keys, new_link),
        case("DELETE /api/portal-links/{id}", keys, &link),
        case("DELETE /api/events/{id}", admin, &event),
        case("DELETE /api/webhooks/{id}", manage, &hook.id),
    ]
}

async fn document(rig: &Rig) -> Value {
    rig.stranger().get("/api/openapi.json").await.expect(200)
}

#[tokio::test(start_paused = true)]
async fn every_operation_has_a_case() {
    let rig = Rig::new();
    let mut documented = BTreeSet::new();
    for (path, operations) in document(&rig).await["paths"].as_object().unwrap() {
        documented.extend(
            operations
                .as_object()
                .unwrap()
                .keys()
                .map(|method| format!("{} {path}", method.to_uppercase())),
        );
    }
    assert_eq!(documented, cases(&rig).await.iter().map(|case| case.0.to_owned()).collect());
}

#[tokio::test(start_paused = true)]
async fn each_operation_needs_its_permission_in_its_tenant() {
    let rig = Rig::new();
    let (document, acme) = (document(&rig).await, rig.tenant("acme"));
    let stranger = rig.stranger();
    let outsider = rig.tenant("globex").limited_to(&PERMISSIONS).await;
    for (operation, who, id, body) in cases(&rig).await {
        let (method, template) = operation.split_once(' ').unwrap();
        let described = &document["paths"][template][method.to_lowercase()];
        let call = async |api: &Api<'_>| {
            api.send(
                method,
                &template.replace("{id}", &id).replace("{endpointId}", &id).replace("{type}", &id),
                body.to_string(),
            )
            .await
        };
        let (Who::Holder(permission) | Who::PlatformHolder(permission)) = who else {
            let status = call(if who == Who::Anyone { &stranger } else { &acme }).await.status;
            assert!(
                described.get("security").is_none() && (status == 200) == (who == Who::Anyone),
                "{operation}"
            );
            continue;
        };
        println!("{operation}");
        assert_eq!(described["security"], json!([{ "key": [permission] }]));
        call(&rig.stranger()).await.problem(401, "Authorization");
        call(&rig.stranger().key("hl_wrong")).await.problem(401, "not known");
        let others: Vec<&str> =
            PERMISSIONS.into_iter().filter(|other| *other != permission).collect();
        call(&acme.limited_to(&others).await).await.problem(403, permission);
        call(&outsider.header("hookloft-tenant", "acme")).await.problem(403, "another tenant");

        let mut holder = acme.limited_to(&[permission]).await;
        if who == Who::PlatformHolder(permission) {
            call(&holder).await.problem(403, "platform key");
            let key = acme
                .post(
                    "/api/keys",
                    json!({ "name": "p", "permissions": [permission], "platform": true }),
                )
                .await;
            holder = acme.key(key["key"].text());
        } else if !id.is_empty() {
            call(&outsider).await.problem(404, "no such");
            call(&rig.api()).await.problem(404, "no such");
        }
        let reply = call(&holder).await;
        assert!(
            reply.status < 300 && described["responses"].get(reply.status.to_string()).is_some(),
            "{reply:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn no_list_shows_another_tenant() {
    let rig = Rig::new();
    for (operation, ..) in
        cases(&rig).await.into_iter().filter(|case| matches!(case.1, Who::Holder(_)))
    {
        let Some(path) = operation.strip_prefix("GET ").filter(|path| !path.contains('{')) else {
            continue;
        };
        if rig.tenant("acme").get(path).await["items"]
            .as_array()
            .is_some_and(|items| !items.is_empty())
        {
            for other in ["acm", "acme2", "ACME", "default"] {
                assert_eq!(
                    rig.tenant(other).all(path).await,
                    [] as [Value; 0],
                    "{path} in {other}"
                );
            }
        } else {
            assert!(
                rig.tenant("acme").get(path).await.json.get("items").is_none(),
                "{path} has nothing to hide"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn tenants_share_no_events_and_no_idempotency_keys() {
    let rig = Rig::new();
    let event = json!({ "type": "a", "data": 1, "idempotencyKey": "same" });
    let mut sent = Vec::new();
    for tenant in ["acme", "globex"] {
        sent.push((
            rig.tenant(tenant).webhook(json!({})).await,
            rig.tenant(tenant).post("/api/events", event.clone()).await.expect(202),
        ));
    }
    rig.settle().await;
    assert_ne!(sent[0].1["id"], sent[1].1["id"]);
    for (hook, published) in &sent {
        assert_eq!(
            (hook.only().id(), &published["duplicate"]),
            (published["id"].text(), &json!(false))
        );
    }
    let filter = format!("webhookId={}&eventId={}", sent[0].0.id, sent[0].1["id"].text());
    assert!(rig.tenant("globex").deliveries(&filter).await.is_empty());
    rig.tenant("globex")
        .post("/api/webhooks/deliveries/replay", json!({ "webhookId": sent[0].0.id }))
        .await
        .problem(404, "webhook");
}

#[tokio::test(start_paused = true)]
async fn a_tenant_id_is_checked() {
    let rig = Rig::new();
    for bad in ["", "a#b", "a b", "żółć", &"x".repeat(129)] {
        rig.tenant(bad).get("/api/webhooks").await.problem(422, "Hookloft-Tenant");
    }
    rig.tenant("org:1@eu-west_1.a").get("/api/webhooks").await.expect(200);
}

#[tokio::test(start_paused = true)]
async fn the_document_has_no_dangling_reference() {
    let document = document(&Rig::new()).await;
    let text = document.to_string();
    for reference in
        text.split(r##""$ref":"#"##).skip(1).map(|rest| rest.split('"').next().unwrap())
    {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
}

#[tokio::test(start_paused = true)]
async fn unknown_routes_and_ids_get_problem_documents() {
    let rig = Rig::new();
    rig.api().get("/api/nothing").await.problem(404, "no such route");
    rig.api().get("/api/webhooks/nonsense").await.problem(404, "not the ID of a webhook");
    rig.api().get("/api/events/%ff").await.problem(404, "not the ID of an event");
    let reply = rig.api().send("PATCH", "/api/events", "").await;
    reply.problem(405, "method");
    assert!(reply.headers["allow"].to_str().unwrap().contains("POST"));
}
