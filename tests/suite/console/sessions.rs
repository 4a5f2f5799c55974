//! Signing in, portal links, and what guards a session.

use super::{Browser, encoded};
use crate::rig::*;

const HOME: &str = "/backend/webhooks";

#[tokio::test(start_paused = true)]
async fn signing_in_sets_a_hardened_cookie_and_leads_only_to_the_console() {
    let rig = Rig::new();
    let browser = Browser::new(rig.stranger());
    let sign_in = async |key: &str, next: &str| {
        browser.send("POST", "/backend/sign-in", encoded(&[("key", key), ("next", next)])).await
    };
    let refused = sign_in("hl_wrong", HOME).await;
    assert!(
        refused.status == 401
            && refused.text.contains("not known")
            && !refused.text.contains("hl_wrong")
    );

    for (next, led_to) in
        [(HOME, HOME), ("//example.com", "/backend"), ("https://example.com/backend", "/backend")]
    {
        let reply = sign_in(&format!(" {ADMIN_KEY}\r\n"), next).await;
        let cookie = reply.headers["set-cookie"].to_str().unwrap();
        assert_eq!(reply.headers["location"], led_to);
        assert!(
            cookie.starts_with("__Host-")
                && cookie.ends_with("; HttpOnly; SameSite=Lax; Secure; Path=/"),
            "{cookie}"
        );
        assert!(!cookie.contains(ADMIN_KEY));
    }
    browser.post("/backend/sign-out", &[]).await;
    assert_eq!(browser.get(HOME).await.status, 303);
}

#[tokio::test(start_paused = true)]
async fn a_session_ends_with_its_link_or_after_twelve_hours() {
    let rig = Rig::new();
    let (revoked, link) = Browser::portal(&rig.api(), &["webhooks.view"]).await;
    let (expiring, _) = Browser::portal(&rig.api(), &["webhooks.view"]).await;
    let operator = Browser::operator(&rig).await;
    let statuses = async || {
        [
            revoked.get(HOME).await.status,
            expiring.get(HOME).await.status,
            operator.get(HOME).await.status,
        ]
    };
    assert_eq!(statuses().await, [200, 200, 200]);

    rig.api().delete(&format!("/api/portal-links/{}", link["id"].text())).await.expect(204);
    rig.pass(SECOND * 5).await;
    assert_eq!(statuses().await, [303, 200, 200]);
    assert_eq!(revoked.get(link["url"].text().strip_prefix(PUBLIC_URL).unwrap()).await.status, 401);
    rig.pass(HOUR).await;
    assert_eq!(statuses().await, [303, 303, 200]);
    rig.pass(HOUR * 11).await;
    assert_eq!(statuses().await, [303, 303, 303]);
}

#[tokio::test(start_paused = true)]
async fn a_link_is_no_key_and_a_key_is_no_link() {
    let rig = Rig::new();
    let (browser, link) = Browser::portal(&rig.api(), &["webhooks.view"]).await;
    let token = link["url"].text().split_once("token=").unwrap().1;
    rig.stranger().key(token).get("/api/webhooks").await.problem(401, "portal link");
    assert_eq!(browser.get(&format!("/backend/enter?token={ADMIN_KEY}")).await.status, 401);
    assert!(rig.api().all("/api/keys").await.is_empty() && !rig.stored().contains(token));

    let maker = rig.api().limited_to(&["keys.manage"]).await;
    maker
        .post("/api/portal-links", json!({ "permissions": ["webhooks.view"] }))
        .await
        .problem(403, "webhooks.view");
}

#[tokio::test(start_paused = true)]
async fn another_site_cannot_send_a_form() {
    let rig = Rig::new();
    let hook = rig.api().webhook(json!({})).await;
    let (mut browser, delete) =
        (Browser::operator(&rig).await, format!("{HOME}/{}/delete", hook.id));
    assert_eq!(browser.send("POST", &delete, "token=guess".into()).await.status, 403);
    assert_eq!(browser.get(&delete).await.status, 405);
    for (name, value) in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "https://example.com"),
        ("origin", "null"),
    ] {
        browser.client = rig.stranger().header("host", "hooks.example.com").header(name, value);
        assert_eq!(browser.post(&delete, &[]).await.status, 403, "{value}");
        assert_eq!(browser.post("/backend/sign-in", &[("key", ADMIN_KEY)]).await.status, 403);
    }
    rig.api().get(&hook.path).await.expect(200);
}

#[tokio::test(start_paused = true)]
async fn only_a_portal_can_be_framed_and_only_by_listed_sites() {
    let rig = Rig::new();
    let set = async |origin: &str| {
        rig.api().put("/api/settings", json!({ "portalOrigins": [origin] })).await
    };
    for bad in ["*", "https://*.example.com", "https://a;b.example.com", "data:text/html,"] {
        set(bad).await.problem(422, "portalOrigins[0]");
    }
    set("https://App.example.com/settings").await.expect(200);

    let (portal, _) = Browser::portal(&rig.api(), &["webhooks.view"]).await;
    for (browser, framers) in
        [(portal, "https://app.example.com"), (Browser::operator(&rig).await, "'none'")]
    {
        let reply = browser.get(HOME).await;
        assert!(
            reply.headers["content-security-policy"]
                .to_str()
                .unwrap()
                .ends_with(&format!("frame-ancestors {framers}"))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn behind_a_proxy_every_address_has_its_path() {
    let mut rig = Rig::new();
    rig.config.public_url = "https://example.com/hooks/".parse().unwrap();
    let page = Browser::operator(&rig).await.page(HOME).await;
    assert!(
        page.contains("\"/hooks/backend/webhooks/create")
            && !page.contains("=\"/backend/assets")
            && !page.contains("href=\"/backend")
    );
}
