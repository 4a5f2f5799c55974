//! Running users' filters, templates and schemas where they delay nobody else.

use std::sync::Arc;

use hookloft_domain::access::Scope;
use hookloft_domain::event::{Content, Event, EventHead, EventType};
use hookloft_domain::input::{Invalid, Patch};
use hookloft_domain::time::Time;
use hookloft_domain::webhook::written;
use hookloft_sandbox::Subject;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::{App, Result, TestEvent};

/// What a run gave, or what to tell whoever wrote it.
pub(crate) type Run<T> = Result<T, String>;

/// A filter and a template, and an event to try them on.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    #[schema(value_type = Option<String>)]
    filter: Option<Arc<str>>,
    #[schema(value_type = Option<String>)]
    transform: Option<Arc<str>>,
    /// Defaults to `webhooks.test`.
    #[serde(rename = "type")]
    event_type: Option<EventType>,
    /// Defaults to now.
    timestamp: Option<Time>,
    /// Defaults to the catalog's example of the type.
    #[serde(default)]
    #[schema(value_type = Value)]
    data: Patch<Box<RawValue>>,
}

/// What a webhook with that filter and template would do.
#[derive(Serialize, ToSchema)]
pub struct Preview {
    /// Whether the filter lets the event through. Null if it failed.
    pub matches: Option<bool>,
    /// What would be sent if it did. Null if the template failed.
    #[schema(value_type = Value)]
    pub body: Option<Box<RawValue>>,
    /// Why the delivery would be a dead letter.
    pub error: Option<String>,
}

impl App {
    pub async fn preview(&self, tenant: &Scope, trial: Trial) -> Result<Preview> {
        let (filter, transform) = (written(trial.filter), written(trial.transform));
        self.check_sources(tenant, filter.clone(), transform.clone()).await?;

        let sample =
            self.sample(TestEvent { event_type: trial.event_type, data: trial.data }).await?;
        let mut event: Event = self.event_from(tenant, &sample);
        event.head.timestamp = trial.timestamp.unwrap_or(event.head.timestamp);
        let (head, content) = (&event.head, &Content::of(sample.data.get()));
        let matches = match &filter {
            Some(filter) => self.passes(filter, head, content).await,
            None => Ok(true),
        };
        let body = match &transform {
            Some(template) => self.render(template, head, content).await,
            None => Ok(head.body(content.data())),
        };
        let error = match (&matches, &body) {
            (Err(fault), _) => Some(format!("filter: {fault}")),
            (_, Err(fault)) => Some(format!("transform: {fault}")),
            _ => None,
        };
        let body = body.ok().and_then(|json| RawValue::from_string(json).ok());
        Ok(Preview { matches: matches.ok(), body, error })
    }

    /// Finds the mistakes in a filter and a template that show without an event.
    pub(crate) async fn check_sources(
        &self,
        tenant: &Scope,
        filter: Option<Arc<str>>,
        transform: Option<Arc<str>>,
    ) -> Result<(), Invalid> {
        type Check = fn(&str) -> Run<()>;
        let checks: [(&str, Option<Arc<str>>, Check); 2] = [
            ("filter", filter, hookloft_sandbox::check_filter),
            ("transform", transform, hookloft_sandbox::check_template),
        ];
        for (field, source, check) in checks {
            if let Some(source) = source {
                let checked = self.sandboxed(tenant, move || check(&source)).await;
                checked.map_err(|fault| Invalid::new(field, fault))?;
            }
        }
        Ok(())
    }

    pub(crate) async fn passes(
        &self,
        filter: &Arc<str>,
        event: &EventHead,
        content: &Content,
    ) -> Run<bool> {
        self.run_on(hookloft_sandbox::passes, filter, event, content).await
    }

    pub(crate) async fn render(
        &self,
        template: &Arc<str>,
        event: &EventHead,
        content: &Content,
    ) -> Run<String> {
        self.run_on(hookloft_sandbox::render, template, event, content).await
    }

    async fn run_on<T: Send + 'static>(
        &self,
        run: fn(&str, &Subject<'_>) -> Run<T>,
        source: &Arc<str>,
        event: &EventHead,
        content: &Content,
    ) -> Run<T> {
        let (source, content) = (source.clone(), content.clone());
        let (event_type, timestamp) = (event.event_type.clone(), event.timestamp.to_string());
        let run = move || {
            let subject = Subject {
                event_type: event_type.as_str(),
                timestamp: &timestamp,
                data: content.data(),
            };
            run(&source, &subject)
        };
        self.sandboxed(&event.tenant, run).await
    }

    /// Runs `work` off the threads that send, and one at a time for each tenant, so that a tenant
    /// can take one core at most.
    pub(crate) async fn sandboxed<T: Send + 'static>(
        &self,
        tenant: &Scope,
        work: impl FnOnce() -> Run<T> + Send + 'static,
    ) -> Run<T> {
        let turn = self.sandboxes.enter(tenant.clone()).await;
        let run = tokio::task::spawn_blocking(move || (work(), turn).0);
        run.await.unwrap_or_else(|_| Err("it could not be run".into()))
    }
}
