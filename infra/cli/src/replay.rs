//! `hookloft replay`: starts a job on the server, and watches it.

use std::time::Duration;

use anyhow::ensure;
use hookloft_domain::id::JobId;
use hookloft_domain::job::JobStatus;
use hookloft_domain::time::Time;
use reqwest::Method;
use serde::{Deserialize, Serialize};

use crate::client::{Client, Connection};
use crate::deliveries::{self, Selection};
use crate::interrupt::interruptible;
use crate::output::{self, Format, count, note, say};

const PAUSE_BETWEEN_POLLS: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Dead letters, events never routed to a webhook, every logged delivery, or every event
    #[arg(long, value_parser = ["failed", "missing", "logged", "all"], default_value = "failed")]
    mode: String,
    /// Only count what would be sent
    #[arg(long)]
    dry_run: bool,
    /// Stop a replay, and put back what it has not sent
    #[arg(long, value_name = "JOB", conflicts_with_all = ["Selection", "mode", "dry_run"])]
    cancel: Option<JobId>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Job {
    id: JobId,
    status: JobStatus,
    total: u64,
    done: u64,
    created_at: Time,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let Options { selection, mode, dry_run, cancel, format, connection } = options;
    let client = connection.client()?;
    if let Some(id) = cancel {
        let job: Job = client.delete(&format!("/api/jobs/{id}")).await?;
        format.show(&job, || say(job.outcome()));
        return Ok(());
    }

    let only_dead_letters = mode == "failed";
    let body = selection.fields().with("mode", Some(mode)).with("dryRun", Some(dry_run));
    let job: Job =
        client.send(Method::POST, &format!("{}/replay", deliveries::PATH), &body).await?;
    let id = job.id;
    let watching = async {
        if !dry_run {
            note(format_args!("Started {id}"));
        }
        watch(&client, job).await
    };
    let job = interruptible(watching).await.inspect_err(|_| {
        note(format_args!("The job goes on. To stop it: hookloft replay --cancel {id}"));
    })?;
    format.show(&job, || match dry_run {
        true => say(format_args!("Would replay {}.", count(job.total, "delivery", "deliveries"))),
        false => say(job.outcome()),
    });
    ensure!(job.status == JobStatus::Finished, "{id} was cancelled");
    if job.total == 0 && only_dead_letters {
        note("No dead letter matches. A delivery that is `pending` is still being retried.");
    } else if job.total > 0 && !dry_run {
        note("Some may have failed again. To see how they went: hookloft deliveries");
    }
    Ok(())
}

async fn watch(client: &Client, mut job: Job) -> anyhow::Result<Job> {
    let bar = output::progress(Some(1));
    while job.status == JobStatus::Running {
        tokio::time::sleep(PAUSE_BETWEEN_POLLS).await;
        job = client.get(&format!("/api/jobs/{}", job.id)).await?;
        bar.set_length(job.total.max(1));
        bar.set_position(job.done);
        bar.set_message(format!("{} of {}", job.done, job.total));
    }
    Ok(job)
}

impl Job {
    fn outcome(&self) -> String {
        let total = count(self.total, "delivery", "deliveries");
        match self.status {
            JobStatus::Finished => format!("Replayed {total}."),
            _ => format!("Cancelled after {} of {total}.", self.done),
        }
    }
}
