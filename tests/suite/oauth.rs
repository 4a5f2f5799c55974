//! OAuth2 client credentials.

use crate::rig::*;

const CLIENT_SECRET: &str = "s3cret with+marks";

/// A token URL that gives `token-number-1`, `token-number-2` and so on, and a webhook behind it.
async fn behind_oauth(rig: &Rig) -> (Receiver, Hook) {
    let (issuer, mut issued) = (rig.receiver().await, 0);
    issuer.answer_with(move |_| {
        issued += 1;
        let grant =
            json!({ "access_token": format!("token-number-{issued}"), "expires_in": "600" });
        Answer::with_body(200, grant.to_string())
    });
    let auth = json!({ "type": "oauth2", "tokenUrl": issuer.url, "clientId": "me", "clientSecret": CLIENT_SECRET, "scope": "a b" });
    let hook = rig.api().webhook(json!({ "auth": auth })).await;
    (issuer, hook)
}

/// A process keeps its tokens to itself.
fn one_process() -> Rig {
    let mut rig = Rig::new();
    rig.processes = 1;
    rig
}

#[tokio::test]
async fn a_token_is_asked_for_as_the_standard_says() {
    let rig = Rig::on_network();
    let (issuer, hook) = behind_oauth(&rig).await;
    rig.api().emit().await;

    let asked = issuer.only();
    assert_eq!(asked.text(), "grant_type=client_credentials&scope=a+b");
    assert_eq!(asked.header("content-type"), Some("application/x-www-form-urlencoded"));
    assert_eq!(asked.header("authorization"), Some("Basic bWU6czNjcmV0K3dpdGglMkJtYXJrcw=="));
    assert_eq!(hook.only().header("authorization"), Some("Bearer token-number-1"));
    assert_eq!(rig.api().get(&hook.path).await["auth"]["clientSecret"], "********");
}

#[tokio::test(start_paused = true)]
async fn a_token_is_shared_until_it_expires() {
    let rig = one_process();
    let (issuer, hook) = behind_oauth(&rig).await;
    rig.api().publish_many(10).await;
    rig.pass(MINUTE * 9).await;
    rig.api().emit().await;
    assert_eq!((issuer.count(), hook.count()), (1, 11));

    rig.pass(MINUTE).await;
    rig.api().emit().await;
    assert_eq!(hook.last().header("authorization"), Some("Bearer token-number-2"));
}

#[tokio::test(start_paused = true)]
async fn a_401_gets_one_new_token_within_the_attempt() {
    let rig = one_process();
    let (issuer, hook) = behind_oauth(&rig).await;
    hook.answer_with(|request| {
        if request.header("authorization") == Some("Bearer token-number-1") { 401 } else { 200 }
            .into()
    });
    let mended = rig.api().delivery(&rig.api().emit().await).await;
    assert_eq!((&mended["status"], &mended["attemptCount"]), (&json!("delivered"), &json!(1)));

    hook.answer_with(|request| Answer::with_body(401, request.header("authorization").unwrap()));
    let refused = rig.api().delivery(&rig.api().emit().await).await;
    assert_eq!((&refused["status"], issuer.count(), hook.count()), (&json!("failed"), 3, 4));
    assert_eq!(refused["attempts"][0]["responseBody"], "Bearer [redacted]");
    assert!(!rig.stored().contains("token-number") && !rig.stored().contains("s3cret"));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_reads_only_the_body_is_given_the_secret_there() {
    let rig = Rig::new();
    let (issuer, hook) = behind_oauth(&rig).await;
    issuer.answer_with(|request| {
        match request.text().contains("client_id=me&client_secret=s3cret") {
            true => Answer::with_body(200, r#"{"access_token":"abc"}"#),
            false => 401.into(),
        }
    });
    rig.api().emit().await;
    assert_eq!(hook.only().header("authorization"), Some("Bearer abc"));
}

#[tokio::test(start_paused = true)]
async fn without_a_token_nothing_is_sent_and_the_attempt_is_retried() {
    let rig = Rig::new();
    let (issuer, hook) = behind_oauth(&rig).await;
    for (answer, words) in [
        (
            Answer::with_body(410, json!({ "error": format!("bad {CLIENT_SECRET}") }).to_string()),
            "410 bad [redacted]",
        ),
        (Answer::with_body(200, r#"{"access_token":"a\r\nb: c"}"#), "no `access_token`"),
        (Answer::with_header(302, "location", &hook.url), "302"),
        (Answer::after(MINUTE), "in time"),
    ] {
        issuer.answer(answer);
        let delivery = rig.api().delivery(&rig.api().emit().await).await;
        assert_eq!(
            (&delivery["status"], &delivery["failureReason"]),
            (&json!("pending"), &json!("token_failed"))
        );
        assert!(delivery["failureMessage"].text().contains(words), "{delivery}");
    }
    assert_eq!(hook.count(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_token_url_passes_the_guard_and_cannot_be_moved_to_learn_the_secret() {
    let rig = Rig::new();
    let (_, hook) = behind_oauth(&rig).await;
    let change = async |url: &str, secret: &str| {
        let auth =
            json!({ "type": "oauth2", "tokenUrl": url, "clientId": "me", "clientSecret": secret });
        rig.api().put(&hook.path, json!({ "auth": auth })).await
    };
    change("https://10.0.0.1/token", "new")
        .await
        .problem(422, "auth.tokenUrl: the host is a private");
    change("https://elsewhere.example.com/", "********").await.problem(422, "auth.clientSecret");
}

#[tokio::test]
async fn the_token_url_is_checked_again_when_it_is_dialled() {
    // Saving allows loopback, and sending does not.
    let rig = Rig::with_egress(&[], "http://127.0.0.1:9");
    let (issuer, _) = behind_oauth(&rig).await;
    let delivery = rig.api().delivery(&rig.api().emit().await).await;
    assert!(
        delivery["failureMessage"].text().contains("token URL: The host has no public address")
    );
    assert_eq!(issuer.count(), 0);
}
