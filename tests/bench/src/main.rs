//! The cost meter and the benchmarks. Everything here talks to loopback only.

mod client;
mod clock;
mod cost;
mod dynamo;
mod embedded;
mod fill;
#[path = "../../suite/hostile.rs"]
mod hostile;
mod load;
mod pages;
mod payload;
mod process;
mod progress;
mod provider;
mod receiver;
mod report;
mod sandbox;
#[expect(dead_code, reason = "the tests use the rest of it")]
#[path = "../../suite/inbound/senders.rs"]
mod senders;
mod serve;
mod soak;
mod startup;
mod stopwatch;
mod tls;
mod views;
mod wide;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};
use tokio::runtime::{Builder, Runtime};

use crate::report::Report;

#[derive(Parser)]
#[command(about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON in place of tables
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// The AWS bill, from counting what the real handlers do
    Cost(cost::Options),
    /// Draw the bill beside hosted services' list prices
    Chart(cost::chart::Options),
    /// Deliveries a second through `hookloft serve`, with its CPU and memory
    Throughput(load::throughput::Options),
    /// From a publish to its arrival, at a steady rate
    Latency(load::latency::Options),
    /// How long a provider waits, with processing up and down
    Inbound(load::inbound::Options),
    /// Each Lambda binary, from exec to its first Runtime API call
    Startup(startup::Options),
    /// Routes, pages, commands and providers at one size and at ten times that
    Wide(wide::Options),
    /// The time and the reads of each console page and list, over a large log
    Pages(pages::Options),
    /// How soon a runaway template or a hostile schema is stopped
    Sandbox,
    /// Throughput, memory and disk as days pass and events expire
    Soak(soak::Options),
}

fn main() -> Result<()> {
    let Cli { command, json } = Cli::parse();
    let report = run(command)?;
    report.print(json);
    ensure!(report.failures == 0, "{} failed", report.failures);
    Ok(())
}

fn run(command: Command) -> Result<Report> {
    // One thread leaves the other cores to the server that is being measured.
    let beside = || Builder::new_current_thread().enable_all().build();
    match command {
        Command::Cost(options) => cost::run(&options),
        Command::Chart(options) => cost::chart::run(&options),
        Command::Throughput(options) => beside()?.block_on(load::throughput::run(options)),
        Command::Latency(options) => beside()?.block_on(load::latency::run(options)),
        Command::Inbound(options) => beside()?.block_on(load::inbound::run(options)),
        Command::Startup(options) => beside()?.block_on(startup::run(options)),
        Command::Wide(options) => Runtime::new()?.block_on(wide::run(options)),
        Command::Pages(options) => Runtime::new()?.block_on(pages::run(options)),
        Command::Sandbox => beside()?.block_on(sandbox::run()),
        Command::Soak(options) => Runtime::new()?.block_on(soak::run(options)),
    }
}

#[test]
fn every_subcommand_is_well_formed() {
    <Cli as clap::CommandFactory>::command().debug_assert();
}
