use serde_json::json;

use crate::receiver::Receiver;
use crate::rig::{Platform, run, text};

#[tokio::test]
async fn a_webhook_is_created_changed_paused_and_deleted() {
    let platform = Platform::start().await;
    let create = "webhooks create --name Orders --url http://127.0.0.1:9/ --events order.*,a.b";
    let created = platform.run(&format!("{create} --set timeoutMs=5000")).await.ok();
    assert!(created.contains("whsec_") && created.contains("5000"), "{created}");
    let id = created.split_whitespace().nth(1).unwrap();
    let table = platform.run("webhooks").await.ok();
    let row: Vec<&str> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..3], [id, "Orders", "active"]);
    assert!(row[3].contains("order.*") && row[4] == "http://127.0.0.1:9/", "{table}");

    let changes = "--filter data.total>1 --set customHeaders.X-Team=a";
    platform.run(&format!("webhooks update {id} {changes}")).await.ok();
    let webhook = platform.run(&format!("webhooks get {id} --json")).await.json();
    assert_eq!((&webhook["filter"], &webhook["timeoutMs"]), (&json!("data.total>1"), &json!(5000)));

    for (action, paused) in [("pause", true), ("resume", false)] {
        platform.run(&format!("webhooks {action} {id}")).await.ok();
        assert_eq!(platform.run("webhooks --status paused").await.ok().contains(id), paused);
    }
    platform.run(&format!("webhooks update {id}")).await.fails_with("name a field");
    platform.run(&format!("webhooks update {id} --set timeoutMs=1")).await.fails_with("timeoutMs:");
    platform.run(&format!("webhooks delete {id}")).await.ok();
    platform.run(&format!("webhooks get {id}")).await.fails_with("no such webhook");
    platform.run("webhooks get ../keys").await.fails_with("not the ID of a webhook");
}

#[tokio::test]
async fn a_test_send_shows_a_rotation_and_fails_with_the_receiver() {
    let (platform, receiver) = (Platform::start().await, Receiver::start());
    let id = platform.webhook(&receiver.url).await;
    let mut secrets = Vec::new();
    for (sent, overlap) in ["1h", "1h", "0"].into_iter().enumerate() {
        let rotated =
            platform.run(&format!("webhooks rotate {id} --json --overlap {overlap}")).await;
        secrets.push(text(&rotated.json()["secret"]));
        platform.run(&format!("webhooks test {id} --type a.b --data [1]")).await.ok();
        let request = &receiver.requests(sent + 1).await[sent];
        assert!(request.data() == "[1]" && request.is_signed_with(&secrets[sent]));
        assert_eq!(request.is_signed_with(&secrets[0]), overlap != "0");
    }
    receiver.answer_with(500);
    let output = platform.run(&format!("webhooks test {id}")).await.fails_with("(HTTP 500)");
    assert!(output.contains("500") && output.contains("thanks"), "{output}");
}

#[tokio::test]
async fn no_control_character_reaches_the_terminal() {
    let (platform, receiver) = (Platform::start().await, Receiver::start());
    let id = platform.webhook(&receiver.url).await;
    let mut rename = platform.command(&format!("webhooks update {id} --name"));
    run(rename.arg(Receiver::ANSWER), "").await.ok();
    for words in ["webhooks".into(), format!("webhooks get {id}"), format!("webhooks test {id}")] {
        for format in ["", " --json"] {
            let output = platform.run(&format!("{words}{format}")).await.ok();
            assert!(
                output.contains("thanks") && !output.contains(['\u{1b}', '\u{9b}']),
                "{output}"
            );
        }
    }
    let webhook = platform.run(&format!("webhooks get {id} --json")).await.json();
    assert_eq!(webhook["name"], Receiver::ANSWER);
}
