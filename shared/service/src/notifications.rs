//! Notifications: making them, reading them, and posting them to Slack.

use std::collections::BTreeSet;
use std::time::Duration;

use hookloft_backend::{Key, Row};
use hookloft_domain::access::Scope;
use hookloft_domain::attempt::Failure;
use hookloft_domain::id::NotificationId;
use hookloft_domain::notification::{Channel, Notice, Notification};
use hookloft_domain::time::Time;
use hookloft_domain::webhook::{HttpMethod, Target};
use hookloft_egress::Request;
use hookloft_providers::slack_message;
use url::Url;

use crate::{App, Error, Page, Result, Window, links};

impl App {
    pub async fn notifications(
        &self,
        tenant: &Scope,
        window: Window,
    ) -> Result<Page<Notification>> {
        Ok(self.store.notifications(tenant, &window).await?)
    }

    pub async fn mark_read(&self, tenant: &Scope, id: NotificationId) -> Result<Notification> {
        let mut row = self.store.row(Key::notification(tenant, id)).await?;
        self.store.edit(&mut row, |notification| notification.read = true).await?;
        row.value.ok_or(Error::NotFound("notification"))
    }

    pub(crate) async fn notify(&self, tenant: &Scope, notice: Notice) -> Result<()> {
        self.notify_at(tenant, notice, self.now()).await
    }

    /// The same notice at the same time makes the same notification.
    pub(crate) async fn notify_at(&self, tenant: &Scope, notice: Notice, at: Time) -> Result<()> {
        let mut row = self.store.row(Key::notification(tenant, notice.group(at))).await?;
        let first =
            || Notification::new(tenant, notice.clone(), at, self.config.retention.expiry(at));
        Ok(self
            .store
            .update(&mut row, |slot| slot.get_or_insert_with(first).add(&notice, at))
            .await?)
    }

    /// Posts a new notification to the tenant's Slack URL. Alerts, and what concerns the operator,
    /// go to the installation's too.
    pub(crate) async fn post_notification(
        &self,
        mut row: Row<Notification>,
        seen: Notification,
    ) -> Result<()> {
        let (tenant, cipher, operator) =
            (self.store.tenant(&seen.tenant).await?, self.store.cipher().await?, Scope::platform());
        let mut channels: Vec<(Channel, &Scope, Url)> = Vec::new();
        if let Some(sealed) = &tenant.settings().slack_url {
            channels.push((
                Channel::Tenant,
                &seen.tenant,
                cipher.open(&Key::settings(&seen.tenant), sealed)?,
            ));
        }
        if let Some(sealed) = &tenant.installation.slack_url
            && (seen.notice.kind.is_alert() || seen.tenant == operator)
        {
            channels.push((
                Channel::Installation,
                &operator,
                cipher.open(&Key::installation(), sealed)?,
            ));
        }
        channels.dedup_by(|a, b| a.2 == b.2);
        channels.retain(|(channel, ..)| !seen.told.contains(channel));

        let (mut told, count) = (BTreeSet::new(), channels.len());
        for (channel, owner, url) in channels {
            let failure = self.post_to_slack(owner, url, &seen).await;
            told.extend((!failure.is_some_and(Failure::is_transient)).then_some(channel));
        }
        let posted = |notification: &mut Notification| {
            notification.posted(&told, told.len() < count, self.now())
        };
        Ok(self.store.edit(&mut row, posted).await?)
    }

    async fn post_to_slack(
        &self,
        owner: &Scope,
        url: Url,
        notification: &Notification,
    ) -> Option<Failure> {
        let Notification { tenant, notice, .. } = notification;
        let link = self.url(&links::in_tenant(&notice.link, tenant.tenant()));
        let message =
            slack_message(&format!("Hookloft, tenant {tenant}: {}", notice.message), Some(&link));
        let request = Request {
            tenant: owner,
            target: &Target::Http { url, method: HttpMethod::Post },
            headers: Vec::new(),
            body: message.json().to_owned().into(),
            timeout: Duration::from_secs(10),
            aws: None,
        };
        let failure = self.transport.send(request).await.failure;
        failure.inspect(
            |failure| tracing::warn!(%tenant, %failure, "a notification was not posted to Slack"),
        )
    }
}
