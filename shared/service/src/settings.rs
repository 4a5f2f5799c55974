//! The settings of a tenant and of the installation, and their switches.

use hookloft_backend::Key;
use hookloft_domain::access::{Actor, Caller, Scope};
use hookloft_domain::alert::Thresholds;
use hookloft_domain::audit::Changes;
use hookloft_domain::input::{Invalid, Patch, in_range};
use hookloft_domain::job::Work;
use hookloft_domain::sealed::{MASK, Sealed, check_unmasked};
use hookloft_domain::settings::{Installation, TenantSettings, portal_origins};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{App, Error, Result};

/// A tenant's settings.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Settings)]
pub struct SettingsView {
    /// Off, publishing still works, deliveries are held, and providers get 503.
    pub enabled: bool,
    /// Makes notifications for dead letters and disabled webhooks, and posts them to Slack.
    pub notify_on_failure: bool,
    /// Masked.
    pub slack_webhook_url: Option<&'static str>,
    pub alerts: Thresholds,
    /// What the trust policy of this tenant's IAM roles must require.
    pub external_id: String,
}

/// The settings to change. Null restores a default.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SettingsPatch {
    #[serde(default)]
    #[schema(value_type = Option<bool>)]
    enabled: Patch<bool>,
    #[serde(default)]
    #[schema(value_type = Option<bool>)]
    notify_on_failure: Patch<bool>,
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    slack_webhook_url: Patch<String>,
    #[serde(default)]
    #[schema(value_type = Option<ThresholdsPatch>)]
    alerts: Patch<ThresholdsPatch>,
    #[serde(default, rename = "externalId")]
    #[schema(value_type = Value, read_only)]
    _external_id: IgnoredAny,
}

/// The thresholds to change. Null restores a default.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct ThresholdsPatch {
    #[schema(value_type = Option<u64>, default = 2000)]
    p99_latency_ms: Patch<u64>,
    #[schema(value_type = Option<u64>, default = 5)]
    dead_letter_depth: Patch<u64>,
    #[schema(value_type = Option<f64>, default = 0.8)]
    replay_success_rate: Patch<f64>,
}

impl ThresholdsPatch {
    fn over(self, old: Thresholds) -> Result<Thresholds, Invalid> {
        let default = Thresholds::default();
        let latency = self.p99_latency_ms.or_reset(old.p99_latency_ms, default.p99_latency_ms);
        let depth =
            self.dead_letter_depth.or_reset(old.dead_letter_depth, default.dead_letter_depth);
        let rate =
            self.replay_success_rate.or_reset(old.replay_success_rate, default.replay_success_rate);
        Ok(Thresholds {
            p99_latency_ms: in_range("alerts.p99LatencyMs", latency, 0..=3_600_000)?,
            dead_letter_depth: in_range("alerts.deadLetterDepth", depth, 0..=100_000)?,
            replay_success_rate: in_range("alerts.replaySuccessRate", rate, 0.0..=1.0)?,
        })
    }
}

/// The installation's settings.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Installation)]
pub struct InstallationView {
    /// Off, every tenant's deliveries are held.
    pub enabled: bool,
    /// Refuses what names no tenant, in place of using `default`.
    pub require_tenant: bool,
    /// The sites that may show a portal in an iframe.
    pub portal_origins: Vec<String>,
    /// Gets every tenant's alerts. Masked.
    pub slack_webhook_url: Option<&'static str>,
}

/// The installation's settings to change.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct InstallationPatch {
    #[serde(default)]
    #[schema(value_type = Option<bool>)]
    enabled: Patch<bool>,
    #[serde(default)]
    #[schema(value_type = Option<bool>)]
    require_tenant: Patch<bool>,
    /// Up to 20, such as `https://app.example.com`.
    #[serde(default)]
    #[schema(value_type = Option<Vec<String>>)]
    portal_origins: Patch<Vec<String>>,
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    slack_webhook_url: Patch<String>,
}

const INSTALLATION: &str = "read or change the installation's settings";

impl App {
    pub async fn settings(&self, scope: &Scope) -> Result<SettingsView> {
        let tenant = self.store.tenant(scope).await?;
        let settings = tenant.settings();
        Ok(SettingsView {
            enabled: settings.enabled,
            notify_on_failure: settings.notify_on_failure,
            slack_webhook_url: settings.slack_url.as_ref().map(|_| MASK),
            alerts: settings.alerts,
            external_id: self.store.cipher().await?.external_id(scope),
        })
    }

    /// Whether both the tenant's switch and the installation's are on.
    pub async fn is_switched_on(&self, scope: &Scope) -> Result<bool> {
        Ok(self.store.tenant(scope).await?.switched_on)
    }

    pub async fn update_settings(
        &self,
        actor: &Actor,
        patch: SettingsPatch,
    ) -> Result<SettingsView> {
        let (scope, key) = (&actor.tenant, Key::settings(&actor.tenant));
        let slack_url = self.seal_slack_url(scope, &key, &patch.slack_webhook_url).await?;
        let change = |slot: &mut Option<TenantSettings>| {
            let old = slot.take().unwrap_or_else(|| TenantSettings::new(scope));
            let new = slot.insert(TenantSettings {
                tenant: scope.clone(),
                enabled: patch.enabled.clone().or_reset(old.enabled, true),
                notify_on_failure: patch
                    .notify_on_failure
                    .clone()
                    .or_reset(old.notify_on_failure, true),
                slack_url: slack_url.clone().over(old.slack_url.clone()),
                alerts: match patch.alerts.clone() {
                    Patch::Keep => old.alerts,
                    Patch::Clear => Thresholds::default(),
                    Patch::Set(alerts) => alerts.over(old.alerts)?,
                },
            });
            Ok::<_, Error>(
                Changes::default()
                    .field("enabled", old.enabled, new.enabled)
                    .field("notifyOnFailure", old.notify_on_failure, new.notify_on_failure)
                    .field("slackWebhookUrl", &old.slack_url, &new.slack_url)
                    .field("alerts", old.alerts, new.alerts),
            )
        };
        let changes = self.store.try_update(&mut self.store.row(key).await?, change).await?;
        self.audit(actor, "settings.updated", scope, changes).await;
        if !patch.alerts.is_keep() {
            self.rouse_watch(scope).await?;
        }
        if !patch.enabled.is_keep() {
            self.switched(scope, &patch.enabled, false).await?;
        }
        self.settings(scope).await
    }

    pub async fn installation(&self, caller: &Caller) -> Result<InstallationView> {
        caller.require_platform(INSTALLATION)?;
        let Installation { enabled, require_tenant, portal_origins, slack_url } =
            self.store.get(Key::installation()).await?.unwrap_or_default();
        Ok(InstallationView {
            enabled,
            require_tenant,
            portal_origins,
            slack_webhook_url: slack_url.map(|_| MASK),
        })
    }

    pub async fn update_installation(
        &self,
        operator: &Actor,
        patch: InstallationPatch,
    ) -> Result<InstallationView> {
        operator.caller.require_platform(INSTALLATION)?;
        let (scope, key) = (Scope::platform(), Key::installation());
        let slack_url = self.seal_slack_url(&scope, &key, &patch.slack_webhook_url).await?;
        let origins = match patch.portal_origins {
            Patch::Set(origins) => Patch::Set(portal_origins(&origins)?),
            other => other,
        };
        let change = |slot: &mut Option<Installation>| {
            let old = slot.take().unwrap_or_default();
            let new = slot.insert(Installation {
                enabled: patch.enabled.clone().or_reset(old.enabled, true),
                require_tenant: patch.require_tenant.clone().or_reset(old.require_tenant, false),
                portal_origins: origins.clone().or_reset(old.portal_origins.clone(), Vec::new()),
                slack_url: slack_url.clone().over(old.slack_url.clone()),
            });
            Changes::default()
                .field("enabled", old.enabled, new.enabled)
                .field("requireTenant", old.require_tenant, new.require_tenant)
                .field("portalOrigins", &old.portal_origins, &new.portal_origins)
                .field("slackWebhookUrl", &old.slack_url, &new.slack_url)
        };
        let changes = self.store.update(&mut self.store.row(key).await?, change).await?;
        self.audit(operator, "installation.updated", &scope, changes).await;
        self.switched(&scope, &patch.enabled, true).await?;
        self.installation(&operator.caller).await
    }

    async fn seal_slack_url<T>(
        &self,
        owner: &Scope,
        key: &Key<T>,
        patch: &Patch<String>,
    ) -> Result<Patch<Sealed>> {
        Ok(match patch {
            Patch::Set(text) if text != MASK => {
                check_unmasked("slackWebhookUrl", text)?;
                let url = self.config.rules.guards.of(owner).accept(text, false);
                let url = url.map_err(|reason| Invalid::new("slackWebhookUrl", reason))?;
                Patch::Set(self.store.cipher().await?.seal(key, &url))
            }
            Patch::Clear => Patch::Clear,
            Patch::Set(_) | Patch::Keep => Patch::Keep,
        })
    }

    /// Releases what was held even if the switch was on already, so that repeating a request which
    /// failed half way completes it.
    async fn switched(&self, scope: &Scope, enabled: &Patch<bool>, everywhere: bool) -> Result<()> {
        if matches!(enabled, Patch::Set(true) | Patch::Clear) {
            self.start_job(scope, Work::Release { everywhere }).await?;
        }
        self.store.outlast_readers().await;
        Ok(())
    }
}
