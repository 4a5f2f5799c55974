//! `sign` and `verify`.

use hookloft_domain::time::{Clock, SystemClock};
use hookloft_signing::Secret;

use crate::receiver::Receiver;
use crate::rig::{Ended, Platform, SECRET, hookloft, run, text};

const BODY: &str = r#"{"type":"a","data":{"n":1}}"#;

async fn sign(options: &str, body: &str) -> String {
    run(&mut hookloft(format!("sign --secret {SECRET} {options}").trim()), body).await.ok()
}

async fn verify(options: &str, headers: &str, body: impl AsRef<[u8]>) -> Ended {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, body).unwrap();
    run(hookloft(&format!("verify --headers - {options}")).arg(file.path()), headers).await
}

#[tokio::test]
async fn sign_prints_three_headers_that_verify_with_each_secret() {
    let other = Secret::generate().reveal();
    let headers = sign(&format!("--id msg_1 --timestamp 1700000000 --secret {other}"), BODY).await;
    let signature = |secret: &str| {
        hookloft_signing::sign(&secret.parse().unwrap(), "msg_1", 1_700_000_000, BODY.as_bytes())
    };
    let both = format!("{} {}", signature(SECRET), signature(&other));
    let expected = "webhook-id: msg_1\nwebhook-timestamp: 1700000000\nwebhook-signature:";
    assert_eq!(headers, format!("{expected} {both}\n"));

    let logged = format!("POST / HTTP/1.1\n{}", headers.replace("webhook-", "Svix-"));
    let options = format!("--secret {other} --ignore-time --json");
    assert_eq!(verify(&options, &logged.replace('\n', "\r\n"), BODY).await.json()["valid"], true);
}

#[tokio::test]
async fn verify_names_what_happened_to_the_body() {
    let (secret, pretty) = (format!("--secret {SECRET}"), "{\n  \"n\": 1\n}");
    assert!(verify(&secret, &sign("", BODY).await, BODY).await.ok().contains("valid"));
    let wide: Vec<u8> =
        format!("\u{feff}{BODY}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (signed, received, reason) in [
        (BODY, format!("{BODY}\n").into_bytes(), "a trailing newline was added"),
        (BODY, format!("{BODY}\r\n").into(), "a trailing newline was added"),
        ("1\n", "1".into(), "trailing newline was removed"),
        (pretty, pretty.replace('\n', "\r\n").into(), "became CRLF"),
        (BODY, wide, "UTF-16"),
        (r#"{"n":1}"#, pretty.into(), "JSON was reformatted"),
        (BODY, BODY.replace('1', "2").into(), "or the body, ID or timestamp has changed"),
    ] {
        verify(&secret, &sign("", signed).await, received).await.fails_with(reason);
    }
}

#[tokio::test]
async fn verify_names_a_bad_time_secret_or_header() {
    let now = SystemClock.now().seconds();
    for (at, reason) in [(now - 900, "s old"), (now + 900, "ahead"), (now * 1000, "milliseconds")] {
        let headers = sign(&format!("--timestamp {at}"), BODY).await;
        verify(&format!("--secret {SECRET}"), &headers, BODY).await.fails_with(reason);
    }
    let (headers, other) = (sign("", BODY).await, Secret::generate().reveal());
    for (secret, headers, reason) in [
        (&*other, &*headers, "the secret is not this webhook's"),
        ("whsec_not*base64", &headers, "not base64"),
        ("hl_key_1", &headers, "this is an API key"),
        (SECRET, &headers.replace("v1,", "sha256="), "holds no v1 signature"),
        (SECRET, "webhook-id: 1", "webhook-timestamp is missing"),
    ] {
        let ended = verify(&format!("--secret {secret}"), headers, BODY).await;
        assert!(!ended.errors.contains(secret));
        ended.fails_with(reason);
    }
}

#[tokio::test]
async fn verify_checks_a_v2a_delivery_and_tells_the_schemes_apart() {
    let (platform, receiver) = (Platform::start().await, Receiver::start());
    let id = platform.webhook(&receiver.url).await;
    let update = format!("webhooks update {id} --set signatureScheme=v2a --json");
    let key = text(&platform.run(&update).await.json()["publicKey"]);
    platform.publish("a").await;
    let request = &receiver.requests(1).await[0];
    let flags = request.headers.pairs().map(|(name, value)| format!("-{} {value}", &name[7..]));
    let check = async |key: &str, body: &str| {
        run(&mut hookloft(&format!("verify {} {key}", flags.join(" "))), body).await
    };

    let (public, body) = (format!("--public-key {key} --endpoint-id {id}"), &request.body);
    assert_eq!(check(&public, body).await.ok(), "The v2a signature is valid.\n");
    check(&public, &format!("{body}\n")).await.fails_with("a trailing newline");
    check(&format!("{public}x"), body).await.fails_with("or the endpoint ID");
    check(&format!("--secret {SECRET}"), body).await.fails_with("signed with v2a");
    verify(&public, &sign("", BODY).await, BODY).await.fails_with("signed with v1");
}
