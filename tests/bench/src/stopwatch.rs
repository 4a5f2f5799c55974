//! Timing things that can fail. What failed has a reason and no time.

use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

pub fn ms(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

/// By nearest rank.
pub fn percentile(samples: &[f64], percent: usize) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get((sorted.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}

pub struct Reading {
    pub name: String,
    /// Milliseconds, unless the name says otherwise.
    samples: Vec<f64>,
    pub failure: Option<String>,
}

impl Reading {
    pub fn median(&self) -> Option<f64> {
        percentile(&self.samples, 50).filter(|_| self.failure.is_none())
    }
}

/// Readings, in the order that they were first taken.
#[derive(Default)]
pub struct Stopwatch(pub Vec<Reading>);

impl Stopwatch {
    pub fn note(&mut self, name: &str, sample: Result<f64>) {
        let index = self.0.iter().position(|it| it.name == name).unwrap_or_else(|| {
            self.0.push(Reading { name: name.into(), samples: Vec::new(), failure: None });
            self.0.len() - 1
        });
        match sample {
            Ok(sample) => self.0[index].samples.push(sample),
            Err(error) => _ = self.0[index].failure.get_or_insert(format!("{error:#}")),
        }
    }

    pub async fn time<T>(
        &mut self,
        name: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Option<T> {
        let start = Instant::now();
        let (sample, value) = match work.await {
            Ok(value) => (Ok(ms(start.elapsed())), Some(value)),
            Err(error) => (Err(error), None),
        };
        self.note(name, sample);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_failure_leaves_a_reading_with_no_time() {
        let mut watch = Stopwatch::default();
        for sample in [3.0, 1.0, 2.0] {
            watch.note("route", Ok(sample));
        }
        assert_eq!(watch.0[0].median(), Some(2.0));
        watch.note("route", Err(anyhow::anyhow!("404")));
        watch.note("route", Ok(1.0));
        assert_eq!((watch.0[0].median(), watch.0[0].failure.as_deref()), (None, Some("404")));
    }
}
