//! Starting a replay, and following a job.

use axum::routing::{get, post};
use hookloft_domain::access::Permission;
use hookloft_domain::id::JobId;
use hookloft_domain::job::{JobStatus, Work};
use hookloft_service::links;
use hookloft_web::Id;
use maud::{Markup, html};

use crate::fields::{Fields, read};
use crate::ui::{badge, copyable, count, facts, moment};
use crate::visit::Visit;
use crate::{Answer, Routes};

const REPLAY: &str = "/backend/replay";
const FIELDS: [&str; 6] = ["webhookId", "eventType", "failureReason", "since", "until", "mode"];

pub fn routes() -> Routes {
    Routes::new()
        .route(REPLAY, post(start))
        .route("/backend/jobs/{id}", get(show))
        .route("/backend/jobs/{id}/cancel", post(cancel))
}

pub fn job_page(id: JobId) -> String {
    format!("/backend/jobs/{id}")
}

/// Offers to replay what `filter` picks, to those who may.
pub fn button(visit: &Visit, label: &str, key: &str, filter: &Fields, what: &str) -> Markup {
    html! {
        @if visit.can(Permission::Manage) {
            (visit.ask(REPLAY, label, key, html! {
                p { (what) " Receivers see the same " code { "webhook-id" } " as before." }
                @for name in FIELDS {
                    @if let Some(value) = filter.text(name) {
                        input type="hidden" name=(name) value=(value);
                    }
                }
            }))
        }
    }
}

async fn start(visit: Visit) -> Answer {
    let job = visit
        .app
        .replay(&visit.needs(Permission::Manage)?, read(visit.form.picked(&FIELDS))?)
        .await?;
    visit.then(&job_page(job.id), "The replay has started.").await
}

async fn show(visit: Visit, Id(id): Id<JobId>) -> Answer<Markup> {
    let job = visit.app.job(&visit.needs(Permission::View)?, id).await?;
    let is_replay = matches!(job.work, Work::Count(_) | Work::Replay { .. });
    let (title, progress) = match &job.work {
        Work::Count(_) => ("Replay", format!("{} deliveries counted", count(job.total))),
        Work::Replay { .. } => (
            "Replay",
            format!("{} of {} deliveries tried or held", count(job.done), count(job.total)),
        ),
        _ => ("Job", format!("{} of {} steps", job.done, job.total)),
    };
    let running = job.status == JobStatus::Running;
    let content = html! {
        #job.card.narrow data-live[running] {
            progress aria-label="Progress" max=(job.total.max(1))
                value=(if job.status == JobStatus::Finished { job.total.max(1) } else { job.done }) {}
            (facts([
                ("Status", badge(job.status)),
                ("Progress", html! { (progress) }),
                ("Started", moment(job.created_at, visit.app.now())),
                ("ID", copyable(id)),
            ]))
            @if is_replay {
                .actions {
                    @if running && visit.can(Permission::Manage) {
                        (visit.button(&format!("{}/cancel", job_page(id)), "Cancel"))
                    }
                    (visit.link(super::LOGS, "See the deliveries"))
                    (visit.link(links::DEAD_LETTERS, "See what still fails"))
                }
            }
        }
    };
    Ok(visit.page(links::DEAD_LETTERS, title, html! {}, content))
}

async fn cancel(visit: Visit, Id(id): Id<JobId>) -> Answer {
    visit.app.cancel_job(&visit.needs(Permission::Manage)?, id).await?;
    visit.back("Nothing more is replayed.").await
}
