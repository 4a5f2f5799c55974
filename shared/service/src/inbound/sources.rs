//! Managing sources.

use hookloft_backend::layout::Endpoint;
use hookloft_backend::{Key, Record, Row};
use hookloft_domain::access::{Actor, Scope};
use hookloft_domain::audit::Changes;
use hookloft_domain::id::{self, SourceId};
use hookloft_domain::source::{
    Profile, Source, SourceConfig, SourcePatch, SourceSecrets, pasted_secret,
};
use hookloft_domain::time::{Time, Timer};
use hookloft_providers::Account;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{App, Error, Overlap, Page, Result, Window};

const MAX_SOURCES: usize = 500;

/// Where a provider sends to. `SourceIn` describes the fields that can be set.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Source)]
pub struct SourceView {
    pub id: SourceId,
    pub name: String,
    pub provider: String,
    /// The URL to give the provider.
    pub url: String,
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub config: SourceConfig,
    pub rate_limit_per_minute: u32,
    /// Until when the secret before the last rotation is accepted too.
    pub previous_secret_expires_at: Option<Time>,
    pub created_at: Time,
    pub updated_at: Time,
}

/// A provider's new secret.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SourceRotation {
    secret: String,
    /// How long the old one is still accepted: up to 30 days, by default one.
    overlap_seconds: Option<u32>,
}

fn position(source: &Source) -> String {
    id::position(source.created_at, source.id)
}

impl App {
    pub async fn sources(&self, scope: &Scope, window: Window) -> Result<Page<SourceView>> {
        let tenant = self.store.tenant(scope).await?;
        let page = window.page(tenant.sources().filter(|source| !source.is_deleted()), |source| {
            position(source)
        });
        let mut items = Vec::new();
        for source in page.items {
            items.push(self.source_view(source).await?);
        }
        Ok(Page { items, next: page.next })
    }

    pub async fn source(&self, scope: &Scope, id: SourceId) -> Result<SourceView> {
        self.source_view(
            self.store.tenant(scope).await?.live_source(id).ok_or(Error::NotFound("source"))?,
        )
        .await
    }

    pub async fn create_source(&self, actor: &Actor, patch: SourcePatch) -> Result<SourceView> {
        let (profile, secrets) = patch.apply(None)?;
        self.check_source(&profile, &secrets)?;
        if self.store.tenant(&actor.tenant).await?.sources().filter(|it| !it.is_deleted()).count()
            >= MAX_SOURCES
        {
            return Err(Error::conflict(
                "too_many_sources",
                format!("a tenant may have {MAX_SOURCES} sources; delete one"),
            ));
        }
        let (tenant, id, now) = (actor.tenant.clone(), SourceId::new(self.now()), self.now());
        let secrets = Some(self.store.cipher().await?.seal(&Key::source(&tenant, id), &secrets));
        self.store.insert(&Endpoint { id, tenant: tenant.clone() }).await?;
        let source =
            Source { tenant, id, profile, secrets, created_at: now, updated_at: now, timer: None };
        self.store.insert(&source).await?;
        self.audit(actor, "source.created", id, Changes::default()).await;
        self.source_view(&source).await
    }

    pub async fn update_source(
        &self,
        actor: &Actor,
        id: SourceId,
        patch: SourcePatch,
    ) -> Result<SourceView> {
        let change = |profile: Profile, secrets: SourceSecrets| {
            Ok(Some(patch.clone().apply(Some((profile, secrets)))?))
        };
        self.source_view(&self.change_source(actor, id, "source.updated", change).await?).await
    }

    pub async fn rotate_source_secret(
        &self,
        actor: &Actor,
        id: SourceId,
        rotation: SourceRotation,
    ) -> Result<SourceView> {
        let overlap = Overlap { overlap_seconds: rotation.overlap_seconds }.duration()?;
        let secret = pasted_secret(&rotation.secret)?;
        let rotate = |profile: Profile, mut secrets: SourceSecrets| {
            secrets.rotate(secret, overlap, self.now());
            Ok(Some((profile, secrets)))
        };
        self.source_view(&self.change_source(actor, id, "source.secret_rotated", rotate).await?)
            .await
    }

    /// Its URL answers 404 from then on. Its events and receipts stay.
    pub async fn delete_source(&self, actor: &Actor, id: SourceId) -> Result<()> {
        self.change_source(actor, id, "source.deleted", |_, _| Ok(None)).await?;
        Ok(self.store.remove(Key::endpoint(id)).await?)
    }

    /// Deletes the secret that a rotation replaced, now that its time is up.
    pub(crate) async fn tend_source(&self, mut row: Row<Source>, seen: Source) -> Result<()> {
        let secrets = SourceSecrets { previous: None, ..self.source_secrets(&seen).await? };
        let sealed = self.store.cipher().await?.seal(&seen.key(), &secrets);
        let forget = |source: &mut Source| {
            if source.timer == seen.timer {
                (source.secrets, source.timer) = (Some(sealed.clone()), None);
            }
        };
        Ok(self.store.edit(&mut row, forget).await?)
    }

    /// `change` gives `None` to delete it.
    async fn change_source(
        &self,
        actor: &Actor,
        id: SourceId,
        action: &str,
        change: impl Fn(Profile, SourceSecrets) -> Result<Option<(Profile, SourceSecrets)>>,
    ) -> Result<Source> {
        let (cipher, key) = (self.store.cipher().await?, Key::source(&actor.tenant, id));
        let apply = |slot: &mut Option<Source>| {
            let source = slot.as_mut().ok_or(Error::NotFound("source"))?;
            let old: SourceSecrets =
                cipher.open(&key, &source.secrets.take().ok_or(Error::NotFound("source"))?)?;
            let mut changes = Changes::default();
            (source.updated_at, source.timer) = (self.now(), None);
            if let Some((profile, secrets)) = change(source.profile.clone(), old.clone())? {
                self.check_source(&profile, &secrets)?;
                changes = changes
                    .field("name", &source.profile.name, &profile.name)
                    .field("provider", &source.profile.provider, &profile.provider)
                    .field("rateLimitPerMinute", source.profile.rate_limit, profile.rate_limit)
                    .field("secret", &old.secret, &secrets.secret)
                    .field("config", &old.config, &secrets.config);
                source.timer = secrets.previous.as_ref().map(|(_, until)| Timer::at(*until));
                (source.profile, source.secrets) = (profile, Some(cipher.seal(&key, &secrets)));
            }
            Ok::<_, Error>((source.clone(), changes))
        };
        let (source, changes) =
            self.store.try_update(&mut self.store.row(key.clone()).await?, apply).await?;
        self.audit(actor, action, id, changes).await;
        self.store.outlast_readers().await;
        Ok(source)
    }

    fn check_source(&self, profile: &Profile, secrets: &SourceSecrets) -> Result<()> {
        let account = Account { secret: &secrets.secret, config: &secrets.config };
        Ok(self.config.providers.validate(&profile.provider, account)?)
    }

    pub(super) async fn source_secrets(&self, source: &Source) -> Result<SourceSecrets> {
        let sealed = source.secrets.as_ref().ok_or(Error::NotFound("source"))?;
        Ok(self.store.cipher().await?.open(&source.key(), sealed)?)
    }

    pub(super) fn source_url(&self, id: SourceId) -> String {
        self.url(&format!("/api/webhooks/inbound/{id}"))
    }

    async fn source_view(&self, source: &Source) -> Result<SourceView> {
        let secrets = self.source_secrets(source).await?;
        Ok(SourceView {
            id: source.id,
            name: source.profile.name.clone(),
            provider: source.profile.provider.clone(),
            url: self.source_url(source.id),
            config: secrets.masked_config(),
            rate_limit_per_minute: source.profile.rate_limit.map_or(0, u32::from),
            previous_secret_expires_at: secrets.previous.map(|(_, until)| until),
            created_at: source.created_at,
            updated_at: source.updated_at,
        })
    }
}
