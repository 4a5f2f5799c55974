//! Charts of the last day, as SVG that stretches to its box. Labels are HTML, so they do not.

use std::iter::successors;

use hookloft_domain::stats::{Counts, Hour};
use hookloft_domain::time::{DAY, HOUR, Time};
use maud::{Markup, html};

use crate::ui::count;

const HOURS: usize = 25;
const WIDTH: usize = HOURS * 10;

/// Each hour that overlaps the last 24, oldest first, with the quiet ones filled in.
pub struct Day(Vec<(Time, Counts)>);

/// Its name, the class that colours it, and its value in an hour.
pub type Series = (&'static str, &'static str, fn(&Counts) -> u64);

pub const DELIVERED: Series = ("Delivered", "good", |it| it.delivered);
pub const FAILED_ATTEMPTS: Series = ("Failed attempts", "bad", |it| it.failed_attempts);

impl Day {
    pub fn new(hours: Vec<Hour>, now: Time) -> Self {
        let counts = |start: Time| {
            hours.iter().find(|hour| hour.start == start).map(|hour| hour.counts.clone())
        };
        let starts = successors(Some((now - DAY).floor(HOUR)), |start| Some(*start + HOUR));
        Self(starts.take(HOURS).map(|start| (start, counts(start).unwrap_or_default())).collect())
    }

    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.0.iter().for_each(|(_, counts)| total.merge(counts));
        total
    }

    /// Failures stand on top of successes.
    pub fn sparkline(&self) -> Markup {
        let Counts { delivered, failed_attempts, .. } = self.total();
        let summary = format!(
            "{} delivered and {} failed attempts in 24 hours",
            count(delivered),
            count(failed_attempts)
        );
        let top = self.0.iter().map(|(_, it)| it.delivered + it.failed_attempts).max().unwrap_or(0);
        html! {
            svg.sparkline viewBox={ "0 0 " (WIDTH) " 100" } preserveAspectRatio="none" role="img" {
                title { (summary) }
                @for (index, (_, counts)) in self.0.iter().enumerate() {
                    (bar("bad", index * 10, 8.0, counts.delivered + counts.failed_attempts, top))
                    (bar("good", index * 10, 8.0, counts.delivered, top))
                }
            }
        }
    }

    /// Bars side by side, under a line at the `threshold` of an alert.
    pub fn chart(
        &self,
        title: &str,
        series: &[Series],
        unit: fn(u64) -> String,
        threshold: Option<u64>,
    ) -> Markup {
        let values =
            self.0.iter().flat_map(|(_, counts)| series.iter().map(|(.., value)| value(counts)));
        let highest = values.max().unwrap_or(0);
        let top = round_up(highest.max(threshold.map_or(0, |line| line + 1)));
        let width = 8.0 / series.len() as f64;
        html! {
            figure.card.chart {
                figcaption {
                    h2 { (title) }
                    @for (name, class, _) in series { span.key.(class) { (name) } }
                    @if let Some(line) = threshold {
                        span.key.threshold { "Alert above " (unit(line)) }
                    }
                }
                .scale aria-hidden="true" {
                    @for mark in [top, top / 2, 0] { span { (unit(mark)) } }
                }
                svg viewBox={ "0 0 " (WIDTH) " 100" } preserveAspectRatio="none" role="img"
                    aria-label={ (title) " by the hour. The highest is " (unit(highest)) "." } {
                    path.grid d={ "M0 0H" (WIDTH) "M0 50H" (WIDTH) "M0 100H" (WIDTH) } {}
                    @for (index, (start, counts)) in self.0.iter().enumerate() {
                        g {
                            title {
                                (clock(*start)) " UTC"
                                @for (name, _, value) in series {
                                    "\n" (name) ": " (unit(value(counts)))
                                }
                            }
                            rect.hour x=(index * 10) width="10" height="100" {}
                            @for (place, (_, class, value)) in series.iter().enumerate() {
                                (bar(class, index * 10 + 1 + place * width as usize, width,
                                    value(counts), top))
                            }
                        }
                    }
                    @if let Some(line) = threshold {
                        path.threshold d={ "M0 " (100 - line * 100 / top) "H" (WIDTH) } {}
                    }
                }
                .hours aria-hidden="true" {
                    @for (start, _) in self.0.iter().step_by(6) { span { (clock(*start)) } }
                }
            }
        }
    }
}

/// Anything above zero can be seen.
fn bar(class: &str, x: usize, width: f64, value: u64, top: u64) -> Markup {
    let height = (value * 100).div_ceil(top.max(1)).max(2);
    html! { @if value > 0 { rect.(class) x=(x) y=(100 - height) width=(width) height=(height) {} } }
}

/// An even number with few digits that is at least `value`.
fn round_up(value: u64) -> u64 {
    let step = 10_u64.pow(value.max(1).ilog10()).max(2);
    value.max(1).next_multiple_of(step)
}

fn clock(time: Time) -> String {
    time.to_string()[11..16].into()
}
