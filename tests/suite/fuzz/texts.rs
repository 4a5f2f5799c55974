//! IDs, patterns, times and `Retry-After`.

use std::fmt::Display;
use std::str::FromStr;

use fastrand::Rng;
use hookloft_domain::event::EventType;
use hookloft_domain::id::{DeliveryId, EventId, WebhookId};
use hookloft_domain::pattern::Pattern;
use hookloft_domain::retry::retry_after;

use super::{cases, damage_text, pick};
use crate::rig::*;

/// Any time from 1970 to 9998.
fn any_time(rng: &mut Rng) -> Time {
    Time::from_millis(rng.i64(0..253_370_764_800_000))
}

fn has_one_spelling<T: FromStr + Display + PartialEq>(rng: &mut Rng, value: T) {
    assert!(value.to_string().parse().is_ok_and(|read: T| read == value), "{value}");
    let text = damage_text(rng, &value.to_string());
    assert!(text.parse().ok().is_none_or(|read: T| read.to_string() == text), "{text:?}");
}

#[test]
fn an_id_has_one_spelling_which_sorts_as_it_does() {
    let any_id = |rng: &mut Rng| DeliveryId {
        created_at: any_time(rng),
        event: EventId::derive(&[&rng.u64(..).to_be_bytes()]),
        webhook: WebhookId::derive(&[&rng.u64(..).to_be_bytes()]),
    };
    for mut rng in cases(2) {
        let rng = &mut rng;
        let (id, other) = (any_id(rng), any_id(rng));
        has_one_spelling(rng, id);
        has_one_spelling(rng, id.event);
        has_one_spelling(rng, id.webhook);
        assert_eq!(id.cmp(&other), id.to_string().cmp(&other.to_string()), "{id} {other}");
    }
}

#[test]
fn a_pattern_is_read_and_matched_by_whole_segments() {
    const TYPES: [&str; 6] = ["a", "a.b", "a.b.c", "ab.c", "inbound.a", "webhooks.a-1"];
    let is_word = |part: &&str| {
        !part.is_empty() && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it))
    };
    for mut rng in cases(1) {
        let good = pick(&mut rng, &["*", "a.*", "a.b.*", "a.b", "inbound.*", "webhooks.a-1"]);
        let text = damage_text(&mut rng, good);
        let parts: Vec<&str> = text.split('.').collect();
        let (words, open) = parts.strip_suffix(&["*"]).map_or((&*parts, false), |it| (it, true));
        let read = text.parse::<Pattern>();
        let valid = words.iter().all(is_word) && words.join(".").len() <= 255;
        assert_eq!(read.is_ok(), valid, "{text:?}");
        let Ok(pattern) = read else { continue };
        assert_eq!(pattern.to_string(), text);
        for name in TYPES {
            let segments: Vec<&str> = name.split('.').collect();
            let expected = match (words, open) {
                ([], _) => !["inbound", "webhooks"].contains(&segments[0]),
                (_, true) => segments.starts_with(words) && segments.len() > words.len(),
                (_, false) => segments == words,
            };
            assert_eq!(
                pattern.matches(&name.parse::<EventType>().unwrap()),
                expected,
                "{text} {name}"
            );
        }
    }
}

#[test]
fn a_time_that_is_accepted_can_be_stored_and_read_back() {
    for mut rng in cases(1) {
        let any = any_time(&mut rng).to_string();
        let edges = [
            "0000-01-01T00:00:00+00:01",
            "1969-12-31T23:59:60.9995Z",
            "9999-12-30T22:00:00.999999Z",
        ];
        let good = pick(&mut rng, &[&any, edges[0], edges[1], edges[2]]);
        let text = damage_text(&mut rng, good);
        if let Ok(time) = text.parse::<Time>() {
            assert_eq!(time.to_string().parse(), Ok(time), "{text:?}");
        }
    }
}

fn http_date(time: Time) -> String {
    const MONTHS: &str = "JanFebMarAprMayJunJulAugSepOctNovDec";
    let text = time.to_string();
    let weekday = &"ThuFriSatSunMonTueWed"[(time.seconds() / 86_400 % 7 * 3) as usize..][..3];
    let month = &MONTHS[text[5..7].parse::<usize>().unwrap() * 3 - 3..][..3];
    format!("{weekday}, {} {month} {} {} GMT", &text[8..10], &text[..4], &text[11..19])
}

#[test]
fn retry_after_is_its_seconds_or_its_date_and_a_day_at_most() {
    for mut rng in cases(1) {
        let (now, wait) = (any_time(&mut rng).floor(SECOND), SECOND * rng.u32(..200_000));
        let (seconds, date) = (wait.as_secs().to_string(), http_date(now + wait));
        for good in [&seconds, &date] {
            assert_eq!(retry_after(good, now), Some(wait.min(DAY)), "{good}");
        }
        let text = damage_text(&mut rng, &seconds);
        let digits = Some(text.trim()).filter(|it| it.bytes().all(|byte| byte.is_ascii_digit()));
        let asked = digits.and_then(|digits| digits.parse::<f64>().ok());
        assert_eq!(
            retry_after(&text, now),
            asked.map(|it| SECOND * it.min(86_400.0) as u32),
            "{text:?}"
        );

        let good =
            pick(&mut rng, &[&date, "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"]);
        let text = damage_text(&mut rng, good);
        assert!(retry_after(&text, now).is_none_or(|wait| wait <= DAY), "{text:?}");
    }
}
