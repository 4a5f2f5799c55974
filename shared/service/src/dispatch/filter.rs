//! A webhook's filter. New deliveries are sifted before anything else, so that what is not wanted
//! is not held, takes no slot of a rate limit, and leaves nothing in the log.

use hookloft_backend::layout::Excluded;
use hookloft_domain::attempt::Failure;
use hookloft_domain::delivery::Step;
use hookloft_domain::event::{Content, EventHead};
use hookloft_domain::webhook::Webhook;

use super::Task;
use crate::{App, Result};

/// One tenant's new deliveries, by what their filters made of them.
#[derive(Default)]
pub(super) struct Sifted {
    pub wanted: Vec<Task>,
    pub unsendable: Vec<(Task, Step)>,
}

impl Task {
    pub(super) fn needs_sifting(&self) -> bool {
        self.row.value.is_none() && self.webhook().is_some_and(|it| it.config.filter.is_some())
    }
}

impl App {
    pub(super) async fn sift(&self, tasks: Vec<Task>) -> Result<Sifted> {
        let (mut sifted, mut excluded) = (Sifted::default(), Vec::new());
        // An event's tasks come together, so one payload is held at a time, and read once.
        let mut loaded: Option<(&EventHead, Option<Content>)> = None;
        let events: Vec<_> = tasks.iter().map(|task| task.event.clone()).collect();
        for (task, event) in tasks.into_iter().zip(&events) {
            if let Some(event) = event
                && loaded.as_ref().is_none_or(|(head, _)| **head != event.head)
            {
                loaded = Some((&event.head, self.store.content(event).await?));
            }
            let step = match (task.webhook(), &loaded) {
                (Some(webhook), Some((head, Some(content)))) => {
                    self.refusal(webhook, head, content).await
                }
                _ => None,
            };
            match step {
                None => sifted.wanted.push(Task { sifted: true, ..task }),
                Some(Step::Exclude) => excluded.push(Excluded::of(&task.delivery)),
                Some(step) => sifted.unsendable.push((task, step)),
            }
        }
        self.store.put_all(&excluded).await?;
        Ok(sifted)
    }

    /// What becomes of a delivery that its webhook's filter does not let through.
    pub(crate) async fn refusal(
        &self,
        webhook: &Webhook,
        event: &EventHead,
        content: &Content,
    ) -> Option<Step> {
        match Box::pin(self.passes(webhook.config.filter.as_ref()?, event, content)).await {
            Ok(passes) => (!passes).then_some(Step::Exclude),
            Err(fault) => Some(Step::Unsendable(Failure::FilterFailed, fault)),
        }
    }
}
