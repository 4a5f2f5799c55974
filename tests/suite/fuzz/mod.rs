//! Our own parsers, fed damaged copies of good input.
//!
//! `HOOKLOFT_FUZZ_CASES=1000000` runs more cases. Each is its own seed, and a failure shows the input.

mod cursors;
mod json;
mod signatures;
mod texts;

use fastrand::Rng;

/// Text that means something to one parser or another.
#[rustfmt::skip]
const SPLINTERS: &[&str] = &[
    " ", "\t", "\r\n", "\0", ",", ";", ":", "=", ".", "*", ".*", "_", "-", "+", "/", "%", "&", "0", "9",
    "\"", "\\", "\\\"", "\\\\", "\\u", "\\ud800", "{", "}", "[", "]", "{}", "[]", "null", "1e999",
    "é", "İ", "٣", "𝄞", "\u{a0}", "\u{feff}", "t=", "v1=", "v1,", "18446744073709551616",
];

/// One generator for each case. A parser that takes `cost` times as long gets that many fewer.
fn cases(cost: u64) -> impl Iterator<Item = Rng> {
    let count = std::env::var("HOOKLOFT_FUZZ_CASES").map_or(20_000, |text| text.parse().unwrap());
    (0..count / cost).map(Rng::with_seed)
}

fn pick<T: Copy>(rng: &mut Rng, among: &[T]) -> T {
    among[rng.usize(..among.len())]
}

/// `good` after one to three edits.
fn damage(rng: &mut Rng, good: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = good.as_ref().to_vec();
    for _ in 0..pick(rng, &[1, 1, 1, 2, 3]) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + pick(rng, &[0, 0, 1, 1, 1, 4, 1000]));
        let old = &bytes[start..end];
        let new = match rng.u8(..7) {
            0 => Vec::new(),
            1 => old.repeat(rng.usize(2..5)),
            2 => old.iter().map(|byte| byte ^ (1 << rng.u8(..8))).collect(),
            3 => old.to_ascii_uppercase(),
            4 => vec![rng.alphanumeric() as u8],
            _ => pick(rng, SPLINTERS).into(),
        };
        bytes.splice(start..end, new);
    }
    bytes
}

fn damage_text(rng: &mut Rng, good: &str) -> String {
    String::from_utf8_lossy(&damage(rng, good)).into_owned()
}
