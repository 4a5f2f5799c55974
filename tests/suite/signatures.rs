//! `v2a` signatures. Other people's libraries check them too, in `tests/peers`.

use hookloft_signing::{PublicKey, VerifyError};

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_v2a_signature_holds_for_its_own_webhook_alone() {
    let rig = Rig::new();
    let (api, v2a) = (rig.api(), json!({ "signatureScheme": "v2a" }));
    let (hook, other) = (api.webhook(v2a.clone()).await, api.webhook(v2a).await);
    api.emit().await;

    let key: PublicKey = api.get(&hook.path).await["publicKey"].text().parse().unwrap();
    let request = hook.only();
    let verify = |endpoint: &str| {
        request.signed().verify_v2a(&key, endpoint, &request.body, request.at.seconds())
    };
    assert_eq!((verify(&hook.id), verify(&other.id)), (Ok(()), Err(VerifyError::NoMatch)));
    api.post(&format!("{}/rotate-secret", hook.path), json!({})).await.problem(409, "v2a");

    let changed = api.put(&hook.path, json!({ "signatureScheme": "v1" })).await.expect(200);
    api.emit().await;
    assert!(changed["publicKey"].is_null() && hook.last().is_signed_by(&hook.secret));
}
