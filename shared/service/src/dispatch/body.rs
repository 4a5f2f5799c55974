//! The body that a webhook is sent for an event.

use hookloft_backend::Tenant;
use hookloft_domain::event::{Content, EventHead, queue_safe};
use hookloft_domain::id::WebhookId;
use hookloft_domain::webhook::{PayloadFormat, WebhookConfig};
use hookloft_providers::Document;

use crate::App;
use crate::sandbox::Run;

pub(super) struct Body {
    pub bytes: Vec<u8>,
    /// `None` is JSON.
    pub content_type: Option<String>,
}

impl App {
    pub(super) async fn body(
        &self,
        config: &WebhookConfig,
        event: &EventHead,
        content: &Content,
    ) -> Run<Body> {
        let by_http = config.target.http().is_some();
        if let (PayloadFormat::Raw, Some(arrival), true) = (&config.format, &event.arrival, by_http)
        {
            return Ok(Body {
                bytes: content.original(),
                content_type: arrival.content_type.clone(),
            });
        }
        let json = self.json_body(config, event, content).await?;
        Ok(Body { bytes: if by_http { json } else { queue_safe(json) }.into(), content_type: None })
    }

    /// The body as the log shows it: if the template fails, what that was given.
    pub(crate) async fn shown_body(
        &self,
        tenant: &Tenant,
        webhook: WebhookId,
        event: &EventHead,
        content: &Content,
    ) -> String {
        match tenant.webhook(webhook) {
            Some(webhook) => self.json_body(&webhook.config, event, content).await.ok(),
            None => None,
        }
        .unwrap_or_else(|| event.body(content.data()))
    }

    async fn json_body(
        &self,
        config: &WebhookConfig,
        event: &EventHead,
        content: &Content,
    ) -> Run<String> {
        if let Some(template) = &config.transform {
            return Box::pin(self.render(template, event, content)).await;
        }
        let (event_type, data) = (&event.event_type, content.data());
        let formatted = match &config.format {
            PayloadFormat::Standard => None,
            PayloadFormat::Raw => Some(data.to_owned()),
            PayloadFormat::Provider(key) => {
                let adapter = self.config.providers.formatter(key, event_type);
                adapter.zip(Document::parse(data)).map(|(adapter, data)| {
                    adapter.format(event_type.as_str(), &data).json().to_owned()
                })
            }
        };
        Ok(formatted.unwrap_or_else(|| event.body(data)))
    }
}
