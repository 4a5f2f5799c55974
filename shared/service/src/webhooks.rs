//! Managing webhooks.

use std::collections::BTreeMap;
use std::time::Duration;

use hookloft_backend::{Cipher, Key, Record, Row};
use hookloft_domain::access::{Actor, Permission, Scope};
use hookloft_domain::audit::Changes;
use hookloft_domain::health::Health;
use hookloft_domain::id::{self, WebhookId, base32, digest};
use hookloft_domain::input::{compact, ensure, in_range};
use hookloft_domain::time::{DAY, SECOND, Time};
use hookloft_domain::webhook::{
    Credentials, News, PayloadFormat, SignatureScheme, Webhook, WebhookConfig, WebhookPatch,
    WebhookStatus, written,
};
use hookloft_signing::{PublicKey, Secret};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{App, Error, Page, Result, Window};

/// A tenant's webhooks are read together, and held in each worker's memory.
const MAX_WEBHOOKS: usize = 2500;

pub struct WebhookView {
    pub webhook: Webhook,
    /// In the clear: mask them.
    pub credentials: Credentials,
    pub health: Health,
    /// What its receiver verifies with, if it is signed with `v2a`.
    pub public_key: Option<PublicKey>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WebhookFilter {
    /// Looked for in the ID, name, description and URL, in any letter case.
    pub search: Option<String>,
    pub status: Option<WebhookStatus>,
}

/// An `Idempotency-Key`, and the JSON body that came with it.
pub struct Idempotency<'a> {
    pub key: &'a str,
    pub request: &'a str,
}

/// How long a secret that is replaced goes on being used.
#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Overlap {
    /// Up to 30 days, by default one. 0 revokes every old secret at once.
    pub overlap_seconds: Option<u32>,
}

impl Overlap {
    pub(crate) fn duration(&self) -> Result<Duration> {
        Ok(SECOND
            * in_range("overlapSeconds", self.overlap_seconds.unwrap_or(86_400), 0..=30 * 86_400)?)
    }
}

/// A new secret, shown this once.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rotation {
    pub secret: String,
    /// When the secret that it replaces stops signing.
    pub previous_secret_expires_at: Time,
}

impl WebhookFilter {
    fn matches(&self, webhook: &Webhook) -> bool {
        let config = &webhook.config;
        let url = config.target.http().map_or("", |(url, _)| url.as_str());
        let found = |search: &String| {
            let description = config.description.as_deref().unwrap_or_default();
            let text = format!("{}\n{}\n{description}\n{url}", webhook.id, config.name);
            text.to_lowercase().contains(&search.trim().to_lowercase())
        };
        self.status.is_none_or(|status| status == webhook.status())
            && self.search.as_ref().is_none_or(found)
    }
}

fn position(webhook: &Webhook) -> String {
    id::position(webhook.created_at, webhook.id)
}

fn open(cipher: &Cipher, webhook: &Webhook) -> Result<Credentials> {
    Ok(cipher
        .open(&webhook.key(), webhook.credentials.as_ref().ok_or(Error::NotFound("webhook"))?)?)
}

impl App {
    pub async fn webhooks(
        &self,
        scope: &Scope,
        filter: &WebhookFilter,
        window: Window,
    ) -> Result<Page<WebhookView>> {
        let tenant = self.store.tenant(scope).await?;
        let listed =
            tenant.webhooks().filter(|webhook| !webhook.is_deleted() && filter.matches(webhook));
        let page =
            window.page(listed, |webhook| position(webhook)).map(|webhook| Webhook::clone(webhook));
        Ok(Page { items: self.views(page.items).await?, next: page.next })
    }

    /// The name of each webhook, deleted ones too.
    pub async fn webhook_names(&self, scope: &Scope) -> Result<BTreeMap<WebhookId, String>> {
        let tenant = self.store.tenant(scope).await?;
        Ok(tenant.webhooks().map(|webhook| (webhook.id, webhook.config.name.clone())).collect())
    }

    pub async fn webhook(&self, scope: &Scope, id: WebhookId) -> Result<WebhookView> {
        self.view(self.live_webhook(scope, id).await?).await
    }

    /// Makes a webhook, and says whether its secret may be shown.
    ///
    /// A caller who lost the answer needs the secret, so a repeat gets it too: from the same key,
    /// within a day, and while the webhook is unchanged.
    pub async fn create_webhook(
        &self,
        actor: &Actor,
        patch: WebhookPatch,
        idempotency: Option<Idempotency<'_>>,
    ) -> Result<(WebhookView, bool)> {
        let (Actor { caller, tenant: scope }, now) = (actor, self.now());
        let status = patch.status;
        self.check_jinja(scope, &patch).await?;
        let (config, credentials) = self.checked(actor, patch, None, Credentials::generate())?;
        let mut webhook = Webhook::new(scope, WebhookId::new(now), config, now);
        if let Some(Idempotency { key, request }) = idempotency {
            let sender = caller.key.map(|id| id.to_string()).unwrap_or_default();
            webhook.id = WebhookId::derive(&[scope.as_bytes(), key.as_bytes()]);
            // The request holds secrets, so its digest is keyed.
            let request = digest(&[sender.as_bytes(), &compact(request)]);
            webhook.created_by = Some(base32(&self.store.cipher().await?.mark(&request)));
        }
        webhook.credentials = Some(self.store.cipher().await?.seal(&webhook.key(), &credentials));
        status.into_iter().for_each(|status| webhook.set_status(status, now));

        let tenant = self.store.tenant(scope).await?;
        if tenant.webhooks().filter(|other| !other.is_deleted() && other.id != webhook.id).count()
            >= MAX_WEBHOOKS
        {
            let detail = format!(
                "a tenant may have {MAX_WEBHOOKS} webhooks; delete one, or use another tenant"
            );
            return Err(Error::conflict("too_many_webhooks", detail));
        }
        let keep_first =
            |slot: &mut Option<Webhook>| slot.get_or_insert_with(|| webhook.clone()).clone();
        let stored = self.store.update(&mut Row::vacant(webhook.key()), keep_first).await?;
        if stored.created_by != webhook.created_by || stored.is_deleted() {
            let detail = "Idempotency-Key: it was used for another request, by another API key, or for a webhook since deleted; use a new key";
            return Err(Error::conflict("idempotency_key_reused", detail));
        }
        if stored == webhook {
            self.audit(actor, "webhook.created", stored.id, Changes::default()).await;
        }
        let reveal = stored.updated_at == stored.created_at && now < stored.created_at + DAY;
        Ok((self.view(stored).await?, reveal))
    }

    pub async fn update_webhook(
        &self,
        actor: &Actor,
        id: WebhookId,
        patch: WebhookPatch,
    ) -> Result<WebhookView> {
        let cipher = self.store.cipher().await?;
        self.check_jinja(&actor.tenant, &patch).await?;
        let mut enabled = false;
        let change = |webhook: &mut Webhook| {
            let old = open(cipher, webhook)?;
            let (config, credentials) =
                self.checked(actor, patch.clone(), Some(&webhook.config), old.clone())?;
            let changes = webhook
                .config
                .changes(&config)
                .field("customHeaders", &old.headers, &credentials.headers)
                .field("auth", &old.auth, &credentials.auth)
                .field("secret", &old.secret, &credentials.secret)
                .field("status", webhook.status(), patch.status.unwrap_or(webhook.status()));
            webhook.credentials = Some(cipher.seal(&webhook.key(), &credentials));
            webhook.reconfigure(config, self.now());
            if let Some(status) = patch.status {
                enabled = webhook.status() == WebhookStatus::Disabled
                    && status != WebhookStatus::Disabled;
                webhook.set_status(status, self.now());
            }
            Ok(changes)
        };
        let webhook = self.change_webhook(actor, id, "webhook.updated", change).await?;
        if enabled {
            // Otherwise its next failure would disable it again.
            let mut health = self.store.row(Key::health(&actor.tenant, id)).await?;
            self.store.edit(&mut health, |health| health.consecutive_failures = 0).await?;
        }
        self.view(webhook).await
    }

    pub async fn delete_webhook(&self, actor: &Actor, id: WebhookId) -> Result<()> {
        let delete = |webhook: &mut Webhook| {
            webhook.delete(self.now());
            Ok(Changes::default())
        };
        self.change_webhook(actor, id, "webhook.deleted", delete).await.map(drop)
    }

    pub async fn rotate_secret(
        &self,
        actor: &Actor,
        id: WebhookId,
        overlap: Overlap,
    ) -> Result<Rotation> {
        let overlap = overlap.duration()?;
        let cipher = self.store.cipher().await?;
        let (secret, now) = (Secret::generate().reveal(), self.now());
        let rotate = |webhook: &mut Webhook| {
            if webhook.config.scheme == SignatureScheme::V2a {
                let detail = "a `v2a` webhook is signed with the installation's key, and has no secret to rotate";
                return Err(Error::conflict("no_secret", detail));
            }
            let mut credentials = open(cipher, webhook)?;
            if credentials.secret != secret {
                credentials.rotate(&secret, overlap, now)?;
                webhook.credentials = Some(cipher.seal(&webhook.key(), &credentials));
                webhook.changed(Some(News::SecretRotated), now);
            }
            Ok(Changes::default())
        };
        self.change_webhook(actor, id, "webhook.secret_rotated", rotate).await?;
        Ok(Rotation { secret, previous_secret_expires_at: now + overlap })
    }

    pub(crate) async fn live_webhook(&self, scope: &Scope, id: WebhookId) -> Result<Webhook> {
        let webhook = self.store.get(Key::webhook(scope, id)).await?;
        webhook.filter(|webhook| !webhook.is_deleted()).ok_or(Error::NotFound("webhook"))
    }

    pub(crate) async fn credentials(&self, webhook: &Webhook) -> Result<Credentials> {
        open(self.store.cipher().await?, webhook)
    }

    async fn check_jinja(&self, tenant: &Scope, patch: &WebhookPatch) -> Result<()> {
        let [filter, transform] =
            [&patch.filter, &patch.transform].map(|it| written(it.clone().over(None)));
        Ok(self.check_sources(tenant, filter, transform).await?)
    }

    /// The result of a patch, authorised and validated as if it were new.
    fn checked(
        &self,
        Actor { caller, tenant }: &Actor,
        patch: WebhookPatch,
        old: Option<&WebhookConfig>,
        credentials: Credentials,
    ) -> Result<(WebhookConfig, Credentials)> {
        if patch.imported_secret().is_some() {
            caller.require(Permission::Secrets)?;
        }
        let (config, credentials) = patch.apply(tenant, old, credentials, &self.config.rules)?;
        if let PayloadFormat::Provider(key) = &config.format {
            let formats: Vec<&str> = self.config.providers.formats().collect();
            ensure(
                formats.contains(&&**key),
                "payloadFormat",
                format_args!("must be one of standard, raw, {}", formats.join(", ")),
            )?;
        }
        if config.target.uses_platform_role() {
            caller.require_platform("leave out `strategyConfig.roleArn`")?;
        }
        Ok((config, credentials))
    }

    async fn change_webhook(
        &self,
        actor: &Actor,
        id: WebhookId,
        action: &str,
        mut change: impl FnMut(&mut Webhook) -> Result<Changes>,
    ) -> Result<Webhook> {
        let mut row = self.store.row(Key::webhook(&actor.tenant, id)).await?;
        let change = |slot: &mut Option<Webhook>| {
            let webhook = slot
                .as_mut()
                .filter(|webhook| !webhook.is_deleted())
                .ok_or(Error::NotFound("webhook"))?;
            change(webhook).map(|changes| (webhook.clone(), changes))
        };
        let (webhook, changes) = self.store.try_update(&mut row, change).await?;
        self.audit(actor, action, id, changes).await;
        Ok(webhook)
    }

    async fn view(&self, webhook: Webhook) -> Result<WebhookView> {
        Ok(self.views(vec![webhook]).await?.remove(0))
    }

    async fn views(&self, webhooks: Vec<Webhook>) -> Result<Vec<WebhookView>> {
        let keys =
            webhooks.iter().map(|webhook| Key::health(&webhook.tenant, webhook.id)).collect();
        let mut views = Vec::with_capacity(webhooks.len());
        for (webhook, health) in webhooks.into_iter().zip(self.store.rows(keys).await?) {
            let health = health.value.unwrap_or_else(|| Health::new(&webhook.tenant, webhook.id));
            let cipher = self.store.cipher().await?;
            let asymmetric = webhook.config.scheme == SignatureScheme::V2a;
            views.push(WebhookView {
                credentials: open(cipher, &webhook)?,
                public_key: asymmetric.then(|| cipher.signing_key().public_key()),
                health,
                webhook,
            });
        }
        Ok(views)
    }
}
