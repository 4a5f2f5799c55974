//! Events of a chosen size, random so that nothing can compress them.

use std::sync::LazyLock;

pub const KB: usize = 1024;
pub const TYPE: &str = "order.paid";
const NUMBER: &str = r#""number":"#;

static NOISE: LazyLock<String> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(0);
    (0..256 * KB).map(|_| random.alphanumeric()).collect()
});

/// JSON of exactly `bytes`, unless that is too few for its number. It has the `id` and `type` that
/// providers send.
pub fn data(number: usize, bytes: usize) -> String {
    let mut json = format!(r#"{{{NUMBER}{number},"id":"evt_{number}","type":"{TYPE}","noise":""#);
    let mut start = number * 997 % NOISE.len();
    while json.len() + 2 < bytes {
        let end = NOISE.len().min(start + bytes - 2 - json.len());
        json.push_str(&NOISE[start..end]);
        start = 0;
    }
    json + "\"}"
}

pub fn event(event_type: &str, number: usize, bytes: usize) -> String {
    format!(r#"{{"type":"{event_type}","data":{}}}"#, data(number, bytes))
}

pub fn batch(events: impl Iterator<Item = String>) -> String {
    format!(r#"{{"events":[{}]}}"#, events.collect::<Vec<_>>().join(","))
}

/// Which of these events a delivered body holds.
pub fn number_in(body: &[u8]) -> Option<usize> {
    let start = String::from_utf8_lossy(&body[..body.len().min(200)]);
    start.split_once(NUMBER)?.1.split_once(',')?.0.parse().ok()
}
