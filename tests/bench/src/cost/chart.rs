//! The bill beside hosted services' list prices, as an SVG.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::bill::Bill;
use crate::report::Report;

const CAPTIONS: [(&str, &str); 4] = [
    ("fanout10", "Hookloft, ten webhooks an event"),
    ("batch100", "Hookloft, batches of 100"),
    ("single", "Hookloft, single events"),
    ("trickle", "Hookloft, one event a second"),
];
const HOSTED: [(&str, f64); 2] = [("Hookdeck Outpost, from", 10.0), ("Svix", 100.0)];
/// Each can be read on a white page and on a black one, whatever theme the browser claims.
const GREY: &str = "#767b84";
const BLUE: &str = "#2f7ded";

const WIDTH: usize = 720;
const ROW: usize = 28;
const BARS_START: f64 = 260.0;
const LONGEST_BAR: f64 = 375.0;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[arg(long, default_value = "docs/cost.svg")]
    out: PathBuf,
    #[command(flatten)]
    cost: super::Options,
}

pub fn run(options: &Options) -> Result<Report> {
    let (captions, scenarios): (Vec<_>, Vec<_>) = CAPTIONS
        .iter()
        .filter_map(|(name, caption)| {
            options
                .cost
                .scenarios()
                .into_iter()
                .find(|it| it.name == *name)
                .map(|it| (*caption, it))
        })
        .unzip();
    let bills = captions.into_iter().zip(Bill::of_each(&scenarios)?);
    let mut bars: Vec<_> = bills.map(|(caption, it)| (caption, it.usd_per_million, BLUE)).collect();
    bars.extend(HOSTED.map(|(caption, usd)| (caption, usd, GREY)));
    std::fs::write(&options.out, draw(&bars))
        .with_context(|| format!("cannot write {}", options.out.display()))?;
    let rows = bars.iter().map(|(bar, usd, _)| json!({ "bar": bar, "usdPerMillion": usd }));
    Ok(Report::of_rows(&[("Bar", "bar"), ("$ a million", "usdPerMillion")], rows.collect()))
}

fn draw(bars: &[(&str, f64, &str)]) -> String {
    let title =
        "A million deliveries: the metered AWS bill without storage, and hosted list prices";
    let (most, height) = (bars.iter().map(|bar| bar.1).fold(0.0, f64::max), ROW * (bars.len() + 2));
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="system-ui, sans-serif" font-size="14" fill="{GREY}">
<title>{title}</title>
<text x="8" y="20" font-weight="600">{title}</text>
"#
    );
    for (index, (caption, usd, colour)) in bars.iter().enumerate() {
        let (line, length) = (ROW * (index + 2), LONGEST_BAR * usd / most);
        svg += &format!(
            r#"<text x="{}" y="{line}" text-anchor="end">{caption}</text>
<rect x="{BARS_START}" y="{}" width="{length:.1}" height="18" rx="2" fill="{colour}"/>
<text x="{:.1}" y="{line}" font-weight="600" fill="{colour}">${usd:.2}</text>
"#,
            BARS_START - 10.0,
            line - 14,
            BARS_START + length + 8.0,
        );
    }
    svg + "</svg>\n"
}
