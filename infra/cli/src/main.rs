//! The `hookloft` command.

mod client;
mod deliveries;
mod demo;
mod http;
mod input;
mod interrupt;
mod json;
mod list;
mod listen;
mod output;
mod overrides;
mod publish;
mod replay;
mod serve;
mod sign;
mod trigger;
mod verify;
mod webhooks;
mod when;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

const BAD_ARGUMENT: u8 = 2;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the whole platform in this process, on embedded storage
    Serve(serve::Options),
    /// `serve` for a laptop: listens on loopback only, and may send to loopback
    Dev {
        #[command(flatten)]
        options: serve::Options,
        /// Show a signed delivery, a failure and its retry, with a built-in receiver
        #[arg(long)]
        demo: bool,
    },
    /// Forward a tenant's events to a local port, signed
    Listen(listen::Options),
    /// Publish the catalog's example of an event type
    Trigger(trigger::Options),
    /// Publish the events in a file of JSON or JSON Lines
    Publish(publish::Options),
    /// List, create, change and test webhooks
    Webhooks(webhooks::Options),
    /// List, inspect, retry and dismiss deliveries
    Deliveries(deliveries::Options),
    /// Send dead letters or past events again
    Replay(replay::Options),
    /// Print the three headers that sign a body
    Sign(sign::Options),
    /// Check a request's signature, and say why it fails
    Verify(verify::Options),
    /// Print a script that completes these commands in a shell
    Completions { shell: Shell },
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // Clap quotes the argument, and would hand its escape codes to a terminal.
        Err(error) if error.use_stderr() => {
            error.to_string().lines().for_each(output::note);
            return ExitCode::from(BAD_ARGUMENT);
        }
        Err(help) => help.exit(),
    };
    let result = match cli.command {
        Command::Serve(options) => serve::run(options, serve::Mode::Serve).await,
        Command::Dev { options, demo: false } => serve::run(options, serve::Mode::Dev).await,
        Command::Dev { options, demo: true } => serve::run(options, serve::Mode::Demo).await,
        Command::Listen(options) => listen::run(options).await,
        Command::Trigger(options) => trigger::run(options).await,
        Command::Publish(options) => publish::run(options).await,
        Command::Webhooks(options) => webhooks::run(options).await,
        Command::Deliveries(options) => deliveries::run(options).await,
        Command::Replay(options) => replay::run(options).await,
        Command::Sign(options) => sign::run(options),
        Command::Verify(options) => verify::run(options),
        Command::Completions { shell } => completions(shell),
    };
    result.map_or_else(
        |error| {
            output::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn completions(shell: Shell) -> anyhow::Result<()> {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hookloft", &mut script);
    output::write(String::from_utf8(script)?.trim_end());
    Ok(())
}
