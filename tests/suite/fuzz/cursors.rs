//! Every list's cursor: damaged, and made up with a check that holds.

use hookloft_domain::id::{base32, digest};

use super::{cases, damage_text, pick};
use crate::inbound::Inbox;
use crate::rig::*;

const LISTS: [&str; 15] = [
    "/api/audit?",
    "/api/events?",
    "/api/events?since=2030-03-04T09:00:00Z&until=2030-03-04T10:00:00Z&",
    "/api/keys?",
    "/api/portal-links?",
    "/api/tenants?",
    "/api/webhooks?",
    "/api/webhooks/deliveries?",
    "/api/webhooks/deliveries?status=failed&",
    "/api/webhooks/deliveries?status=failed&since=2030-03-04T09:00:00Z&",
    "/api/webhooks/events?",
    "/api/webhooks/notifications?",
    "/api/webhooks/receipts?",
    "/api/webhooks/receipts?since=2030-03-04T09:00:00Z&",
    "/api/webhooks/sources?",
];

/// Puts two items or more in each list, and gives each list's first cursor.
async fn cursors(rig: &Rig) -> Vec<String> {
    let api = rig.api();
    for name in ["a", "b"] {
        api.webhook(json!({ "retrySchedule": [] })).await.answer(500);
        api.publish(name, json!(1)).await;
        api.limited_to(&["webhooks.view"]).await;
        api.post("/api/portal-links", json!({ "permissions": ["webhooks.view"] }))
            .await
            .expect(201);
        let inbox = Inbox::open(rig.api(), "github", json!({ "name": name })).await;
        inbox.post(json!({})).await.expect(200);
        rig.tenant(name).emit().await;
    }
    let mut cursors = Vec::new();
    for list in LISTS {
        let page = api.get(&format!("{list}limit=1")).await.expect(200);
        cursors.push(page["nextCursor"].as_str().expect(list).to_owned());
    }
    cursors
}

async fn follow(rig: &Rig, list: &str, cursor: &str) -> Reply {
    let escaped: String = cursor.bytes().map(|byte| format!("%{byte:02x}")).collect();
    rig.api().get(&format!("{list}cursor={escaped}")).await
}

fn with_check(position: &str) -> String {
    format!("{position}.{}", base32(&digest(&[position.as_bytes()])[..5]))
}

#[tokio::test(start_paused = true)]
async fn a_damaged_cursor_is_refused() {
    let rig = Rig::new();
    let cursors = cursors(&rig).await;
    for mut rng in cases(20) {
        let index = rng.usize(..LISTS.len());
        let damaged = damage_text(&mut rng, &cursors[index]);
        let reply = follow(&rig, LISTS[index], &damaged).await;
        match damaged.is_empty() || damaged == cursors[index] {
            true => drop(reply.expect(200)),
            false => reply.problem(422, "cursor"),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_made_up_cursor_gives_a_page_or_is_refused() {
    let rig = Rig::new();
    let cursors = cursors(&rig).await;
    let positions = Vec::from_iter(cursors.iter().map(|cursor| cursor.rsplit_once('.').unwrap().0));
    assert_eq!(with_check(positions[0]), cursors[0]);
    let named = ["", "\0", "\u{7f}", &"0".repeat(1024)].map(str::to_owned);
    let named = LISTS.iter().flat_map(|list| named.clone().map(|position| (*list, position)));
    let damaged = cases(100).map(|mut rng| {
        let position = pick(&mut rng, &positions);
        (pick(&mut rng, &LISTS), damage_text(&mut rng, position))
    });
    let mut failed = Vec::new();
    for (list, position) in named.chain(damaged) {
        let status = follow(&rig, list, &with_check(&position)).await.status;
        failed.extend((![200, 422].contains(&status)).then(|| format!("{list} {position:.80}")));
    }
    assert_eq!(failed, [""; 0]);
    follow(&rig, LISTS[0], &with_check(&"0".repeat(1025))).await.problem(422, "cursor");
}
