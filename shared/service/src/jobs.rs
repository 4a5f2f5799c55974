//! Jobs: starting, watching and cancelling them, and running one slice.

use hookloft_backend::{Key, Row};
use hookloft_domain::access::{Actor, Scope};
use hookloft_domain::audit::Changes;
use hookloft_domain::id::JobId;
use hookloft_domain::job::{Job, JobStatus, Work};
use hookloft_domain::time::Timer;

use crate::parallel::try_side_by_side;
use crate::{App, Error, Result};

impl App {
    pub async fn job(&self, actor: &Actor, id: JobId) -> Result<Job> {
        self.job_row(actor, id).await?.value.ok_or(Error::NotFound("job"))
    }

    pub async fn cancel_job(&self, actor: &Actor, id: JobId) -> Result<Job> {
        let mut row = self.job_row(actor, id).await?;
        let cancel = |slot: &mut Option<Job>| {
            let job = slot.as_mut().ok_or(Error::NotFound("job"))?;
            if let Work::Erase(_) | Work::EraseResponses(_) = job.work {
                return Err(Error::conflict(
                    "not_cancellable",
                    "an erasure cannot be stopped half way",
                ));
            }
            job.cancel(self.now());
            Ok(job.clone())
        };
        let job = self.store.try_update(&mut row, cancel).await?;
        if job.status == JobStatus::Cancelled {
            self.audit(actor, "job.cancelled", id, Changes::default()).await;
        }
        Ok(job)
    }

    /// A platform key finds the operator's own jobs from any tenant.
    async fn job_row(&self, actor: &Actor, id: JobId) -> Result<Row<Job>> {
        let row = self.store.row(Key::job(&actor.tenant, id)).await?;
        match (&row.value, &actor.caller.tenant) {
            (None, None) => Ok(self.store.row(Key::job(&Scope::platform(), id)).await?),
            _ => Ok(row),
        }
    }

    pub(crate) async fn start_job(&self, tenant: &Scope, work: Work) -> Result<Job> {
        let job = Job::new(tenant, work, self.now());
        self.store.insert(&job).await?;
        Ok(job)
    }

    /// A slice may be run twice, so it only does what is safe to repeat, and then stores its place.
    pub(crate) async fn run_slice(&self, mut row: Row<Job>, seen: Job) -> Result<()> {
        let mut next = Job { timer: Some(Timer::at(self.now())), ..seen.clone() };
        match seen.work.clone() {
            Work::Erase(erasure) => self.erase_slice(&mut next, erasure).await?,
            Work::EraseResponses(event) => {
                self.erase_responses(&seen.tenant, event).await?;
                next.finish();
            }
            work if seen.status != JobStatus::Running => {
                next.timer = None;
                if let Work::Replay { batch, .. } = work {
                    self.take_back(&seen, &batch).await?;
                }
            }
            Work::Count(replay) => self.count_slice(&mut next, replay).await?,
            Work::Replay { replay, batch, last } => {
                self.replay_slice(&mut next, replay, batch, last).await?
            }
            Work::Release { everywhere } => self.release_slice(&mut next, everywhere).await?,
        }
        let advance = |job: &mut Job| {
            if job.timer == seen.timer {
                *job = next.clone();
            } else if job.status == JobStatus::Cancelled && seen.status == JobStatus::Running {
                // It was cancelled during this slice, which may have parked more since.
                job.timer = Some(Timer::at(self.now()));
            }
        };
        Ok(self.store.edit(&mut row, advance).await?)
    }

    async fn release_slice(&self, job: &mut Job, everywhere: bool) -> Result<()> {
        let page =
            self.store.backlogs((!everywhere).then_some(&job.tenant), job.cursor.take()).await?;
        let rousing = self.store.rows(page.items).await?.into_iter().map(|mut row| async move {
            self.store.edit(&mut row, |backlog| backlog.rouse(self.now())).await
        });
        job.done += try_side_by_side(rousing.collect()).await?.len() as u64;
        (job.total, job.cursor) = (job.done, page.next);
        if job.cursor.is_none() {
            job.finish();
        }
        Ok(())
    }
}
