//! The console, over HTTP. A real browser walks through it in `tests/peers`.

mod access;
mod forms;
mod sessions;

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::rig::*;

/// Keeps cookies, and sends each form with its token.
pub struct Browser<'a> {
    client: Api<'a>,
    cookies: Mutex<BTreeMap<String, String>>,
}

/// The text between the first `start` and the next `end`.
#[track_caller]
fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = text.split_once(start).unwrap_or_else(|| panic!("no {start} in {text}")).1;
    rest.split_once(end).unwrap().0
}

fn encoded(fields: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

impl<'a> Browser<'a> {
    fn new(client: Api<'a>) -> Self {
        Self { client, cookies: Mutex::default() }
    }

    async fn with_key(rig: &'a Rig, key: &str) -> Self {
        let browser = Self::new(rig.stranger());
        assert_eq!(
            browser.send("POST", "/backend/sign-in", encoded(&[("key", key)])).await.status,
            303
        );
        browser
    }

    async fn operator(rig: &'a Rig) -> Self {
        Self::with_key(rig, ADMIN_KEY).await
    }

    /// Opens a new portal link of the tenant that `api` acts in.
    async fn portal(api: &Api<'a>, permissions: &[&str]) -> (Self, Value) {
        let link =
            api.post("/api/portal-links", json!({ "permissions": permissions })).await.expect(201);
        let browser = Self::new(api.rig.stranger());
        assert_eq!(
            browser.get(link["url"].text().strip_prefix(PUBLIC_URL).unwrap()).await.status,
            303
        );
        (browser, link)
    }

    async fn send(&self, method: &str, path: &str, body: String) -> Reply {
        let cookies: Vec<String> =
            self.cookies.lock().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let reply =
            self.client.header("cookie", &cookies.join("; ")).send(method, path, body).await;
        for line in reply.headers.get_all("set-cookie") {
            let (name, rest) = line.to_str().unwrap().split_once('=').unwrap();
            self.cookies.lock().insert(name.into(), rest.split(';').next().unwrap().into());
        }
        reply
    }

    async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, String::new()).await
    }

    async fn page(&self, path: &str) -> String {
        let reply = self.get(path).await;
        assert_eq!(reply.status, 200, "{path}: {}", reply.text);
        reply.text
    }

    async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let any_page = self.get("/backend/nothing").await.text;
        let token = between(&any_page, r#"name="token" value=""#, "\"");
        self.send("POST", path, encoded(&[fields, &[("token", token)]].concat())).await
    }

    /// Posts a form that must succeed, and gives the page that follows.
    async fn submit(&self, path: &str, fields: &[(&str, &str)]) -> String {
        let reply = self.post(path, fields).await;
        assert_eq!(reply.status, 303, "{path}: {}", reply.text);
        self.page(reply.headers["location"].to_str().unwrap()).await
    }
}
