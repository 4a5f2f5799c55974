//! `hookloft serve` and `hookloft dev`.

use std::io::{IsTerminal, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use hookloft_domain::address::{Guards, Opening};
use hookloft_domain::retention::Retention;
use hookloft_domain::time::SystemClock;
use hookloft_domain::webhook::Rules;
use hookloft_local::{Backend, Server};
use hookloft_providers::Providers;
use hookloft_service::{Config, PublicUrl, links};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::demo;

const ADMIN_KEY: &str = "HOOKLOFT_ADMIN_KEY";

#[derive(clap::Args)]
#[command(
    after_help = "The first platform key is HOOKLOFT_ADMIN_KEY. Without it, one is generated and shown once."
)]
pub struct Options {
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8780", value_parser = address)]
    listen: SocketAddr,
    /// Where everything is stored [default: hookloft-data, or a temporary folder with --demo]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The URL that others reach this server by [default: its own address]
    #[arg(long, value_name = "URL")]
    public_url: Option<PublicUrl>,
    /// A private range that webhooks may be sent to, or TENANT=CIDR for one tenant; repeatable
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    allow_target: Vec<Opening>,
    /// How long events and their deliveries are kept, from 3 to 90
    #[arg(long, value_name = "DAYS", default_value_t = 30)]
    retention_days: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Serve,
    Dev,
    Demo,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.to_socket_addrs().ok().and_then(|mut found| found.next());
    found.ok_or("write a host and a port, such as 127.0.0.1:8780")
}

pub async fn run(mut options: Options, mode: Mode) -> anyhow::Result<()> {
    let on_loopback = options.listen.ip().is_loopback();
    if mode != Mode::Serve {
        ensure!(
            on_loopback,
            "--listen: `dev` listens on loopback only; use `serve` for other addresses"
        );
        options.allow_target.extend(Opening::loopback());
    }
    let admin_key = std::env::var(ADMIN_KEY)
        .ok()
        .map(|key| key.trim().to_owned())
        .filter(|key| !key.is_empty());
    let guessable = admin_key.as_ref().is_some_and(|key| key.len() < 16);
    ensure!(
        on_loopback || !guessable,
        "{ADMIN_KEY} must be at least 16 characters on an address that others can reach"
    );
    let retention = Retention::days(options.retention_days)?;
    start_logging(mode);
    // Each receiver takes connections, and the usual soft limit is 1,024 files.
    let most = getrlimit(Resource::Nofile).maximum;
    _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    // Once this is handled, a limit on file size fails a write as a full disk does, and kills nothing.
    _ = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;

    let scratch =
        (mode == Mode::Demo && options.data_dir.is_none()).then(tempfile::tempdir).transpose()?;
    let folder = options
        .data_dir
        .or(scratch.as_ref().map(|dir| dir.path().into()))
        .unwrap_or("hookloft-data".into());
    let backend = Backend::open(&folder, admin_key.clone(), Arc::new(SystemClock))?;
    let listener = TcpListener::bind(options.listen)
        .await
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    let url = format!("http://{}", listener.local_addr()?);
    let config = Config {
        retention,
        providers: Providers::built_in(),
        stack: None,
        rules: Rules { guards: Guards::new(&options.allow_target), own_resources: Vec::new() },
        public_url: options
            .public_url
            .map_or_else(|| url.parse(), Ok)
            .map_err(anyhow::Error::msg)?,
    };
    let server = Server::new(backend, config);
    server.check_master_key().await?;
    let shutdown = shutdown_signal()?;

    println!("Hookloft is listening on {url}, with its data in {}", folder.display());
    if admin_key.is_none()
        && let Some(key) = server.app.first_key().await?
    {
        server.backend.database.sync().await?;
        println!("Your platform key, shown this once: {key}");
    }
    match mode {
        Mode::Serve => println!("The console is at {}/backend", server.app.config().public_url),
        Mode::Dev => println!("Open the console: {}", server.app.operator_link().await?),
        Mode::Demo => {
            let page = links::with(links::OVERVIEW, "tenant", demo::TENANT);
            println!(
                "Open the console: {}",
                links::with(&server.app.operator_link().await?, "next", &page)
            );
        }
    }
    if mode == Mode::Demo {
        tokio::spawn(demo::run(server.app.clone(), url));
    }
    server.run(listener, shutdown).await
}

fn start_logging(mode: Mode) {
    let ours = if mode == Mode::Demo { Level::WARN } else { Level::INFO };
    let filter = Targets::new().with_target("hookloft", ours).with_default(Level::WARN);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match std::io::stderr().is_terminal() {
        true => lines.boxed(),
        false => {
            lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed()
        }
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}

fn shutdown_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        // The output may be a closed pipe, or a file on a full disk.
        _ = writeln!(std::io::stdout(), "Stopping.");
    })
}
