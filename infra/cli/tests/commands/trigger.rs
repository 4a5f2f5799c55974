use crate::receiver::Receiver;
use crate::rig::Platform;

#[tokio::test]
async fn the_example_is_sent_with_its_overrides_and_its_digits() {
    let (platform, receiver) = (Platform::start().await, Receiver::start());
    platform.webhook(&receiver.url).await;
    let declaration = r#"{"example":{"z":12345678901234567890123,"items":[{"n":1.50}]}}"#;
    platform.declare("order.paid", declaration).await;
    for (sent, (options, data)) in [
        ("", r#"{"z":12345678901234567890123,"items":[{"n":1.50}]}"#),
        (
            r#" --set items.0.n=2.10 --set items.1="7" --set by.name=a=b"#,
            r#"{"z":12345678901234567890123,"items":[{"n":2.10},"7"],"by":{"name":"a=b"}}"#,
        ),
        (" --data {} --set items.0.n=1", r#"{"items":[{"n":1}]}"#),
        (r#" --data {"a":1} --set b=98765432109876543210"#, r#"{"a":1,"b":98765432109876543210}"#),
    ]
    .into_iter()
    .enumerate()
    {
        let output = platform.run(&format!("trigger order.paid{options}")).await.ok();
        let request = &receiver.requests(sent + 1).await[sent];
        assert_eq!(request.data(), data);
        assert!(output.contains(&request.headers.id), "{output}");
    }
}

#[tokio::test]
async fn a_type_with_no_example_is_sent_empty_and_says_so() {
    let (platform, receiver) = (Platform::start().await, Receiver::start());
    platform.webhook(&receiver.url).await;
    let ended = platform.run("trigger order.paid").await;
    assert!(ended.errors.contains("no example of order.paid"), "{ended:?}");
    let request = &receiver.requests(1).await[0];
    assert!(request.data() == "{}" && ended.ok().contains(&request.headers.id));
}

#[tokio::test]
async fn what_cannot_be_sent_is_refused_with_the_reason() {
    let platform = Platform::start().await;
    platform.declare("strict", r#"{"schema":{"required":["total"]},"enforce":true}"#).await;
    for (words, message) in [
        ("a --data {", "not valid JSON"),
        ("a --set total", "write a path and a value"),
        (r#"a --data {"n":1} --set n.m=2"#, "--set n.m: 1 has no field `m`"),
        ("a --data [] --set 1=2", "a number from 0 to 0"),
        ("strict --set other=1", "total"),
    ] {
        platform.run(&format!("trigger {words}")).await.fails_with(message);
    }
}
