//! Checking a tenant's alerts, and telling people. [`hookloft_domain::alert`] has the rules.

use hookloft_backend::{Group, Key, Row, Tenant};
use hookloft_domain::access::Scope;
use hookloft_domain::alert::{Alert, Readings, Transition, Watch};

use hookloft_domain::event::NewEvent;
use hookloft_domain::notification::{Notice, NotificationKind};
use hookloft_domain::receipt::ReceiptStatus;
use hookloft_domain::retention::LONGEST;
use hookloft_domain::stats::Topic;
use serde_json::json;

use crate::{App, DeliveryFilter, ReceiptFilter, Result, Window, links};

impl App {
    /// Asks for a check after a change that no tally tells of.
    pub(crate) async fn rouse_watch(&self, tenant: &Scope) -> Result<()> {
        let rouse = |slot: &mut Option<Watch>| {
            slot.get_or_insert_with(|| Watch::new(tenant, self.now())).rouse(self.now())
        };
        Ok(self.store.update(&mut self.store.row(Key::watch(tenant)).await?, rouse).await?)
    }

    /// Tells of what the last check found, which is safe to repeat, and then checks again.
    pub(crate) async fn check_alerts(&self, mut row: Row<Watch>, seen: Watch) -> Result<()> {
        let (scope, tenant) = (&seen.tenant, self.store.tenant(&seen.tenant).await?);
        for transition in &seen.outbox {
            self.announce_alert(&tenant, transition).await?;
        }
        let limits = tenant.settings().alerts;
        let oldest = Window { since: Some(self.now() - LONGEST), ..Window::oldest(1) };
        let dead_letters =
            self.store.count_dead_letters(scope, None, limits.dead_letter_depth + 1).await?;
        let oldest_dead_letter = match dead_letters {
            0 => None,
            _ => self.store.delivery_ids(scope, None, &[Group::Failed], &oldest).await?.items.pop(),
        };
        let readings = Readings {
            counts: self.last_day(scope, Topic::Tenant).await?,
            dead_letters,
            oldest_dead_letter: oldest_dead_letter.map(|id| id.created_at),
        };
        let check = |slot: &mut Option<Watch>| {
            if let Some(watch) = slot.take_if(|watch| watch.timer == seen.timer) {
                *slot = watch.check(
                    &readings,
                    limits,
                    |source| tenant.live_source(source).is_some(),
                    self.now(),
                );
            }
        };
        Ok(self.store.update(&mut row, check).await?)
    }

    async fn announce_alert(&self, tenant: &Tenant, transition: &Transition) -> Result<()> {
        let Transition { alert, trouble, at, token } = transition;
        let (scope, source) = (tenant.scope(), alert.source());
        let place = source
            .and_then(|id| tenant.live_source(id))
            .map(|it| format!(" at the source \"{}\"", it.profile.name));
        let place = place.unwrap_or_default();
        let link = match alert {
            Alert::InboundLatency => links::OVERVIEW.into(),
            Alert::RejectedReceipts(source) | Alert::UnroutedReceipts(source) => {
                links::source(*source)
            }
            Alert::DeadLetterDepth | Alert::ReplaySuccess | Alert::DeadLettersExpiring => {
                links::DEAD_LETTERS.into()
            }
        };
        let (kind, message) = match trouble {
            None => (
                NotificationKind::AlertCleared,
                format!("The alert {}{place} has cleared", alert.code()),
            ),
            Some(trouble) => {
                let (trouble, last_error) =
                    (format!("{trouble}{place}"), self.last_error(scope, *alert).await?);
                let data = json!({ "alert": alert.code(), "message": trouble, "sourceId": source, "lastError": last_error });
                let event = NewEvent {
                    timestamp: Some(*at),
                    ..NewEvent::own("alert.raised", token, &data)
                };
                self.publish_own(scope, &event).await?;
                let last_error =
                    last_error.map(|error| format!(". Last error: {error}")).unwrap_or_default();
                (NotificationKind::AlertRaised, trouble + &last_error)
            }
        };
        let subject = source.map_or_else(|| scope.to_string(), |id| id.to_string());
        self.notify_at(
            scope,
            Notice { kind, webhook: None, reason: alert.code().into(), message, subject, link },
            *at,
        )
        .await
    }

    async fn last_error(&self, scope: &Scope, alert: Alert) -> Result<Option<String>> {
        let status = match alert {
            Alert::InboundLatency => return Ok(None),
            Alert::RejectedReceipts(_) => ReceiptStatus::Rejected,
            Alert::UnroutedReceipts(_) => ReceiptStatus::Unrouted,
            Alert::DeadLetterDepth | Alert::ReplaySuccess | Alert::DeadLettersExpiring => {
                let failed = DeliveryFilter::dead_letters();
                let newest = self.deliveries(scope, &failed, Window::newest(1)).await?.items.pop();
                return Ok(newest.and_then(|logged| logged.delivery.error_message()));
            }
        };
        let filter = ReceiptFilter {
            source_id: alert.source(),
            status: Some(status),
            ..ReceiptFilter::default()
        };
        Ok(self
            .receipts(scope, &filter, Window::newest(1))
            .await?
            .items
            .pop()
            .and_then(|receipt| receipt.reason))
    }
}
