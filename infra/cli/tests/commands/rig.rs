//! Running the binary: as a server, and as a client of one.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::time::timeout;

pub const KEY: &str = "hl_only_for_these_tests_0123456789";
pub const SECRET: &str = "whsec_b25seSBmb3IgdGhlc2UgdGVzdHMsIGFuZCBub3RoaW5n";
/// Only a hang takes this long. It is well short of the sweep's ten minutes, so work that resumes
/// within it was resumed by the restart.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// `hookloft` with these words, split at spaces, and no way to reach AWS or a default server.
pub fn hookloft(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hookloft"));
    command.args(words.split(' ')).env_clear().kill_on_drop(true).envs([
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("HOOKLOFT_URL", "http://127.0.0.1:9"),
    ]);
    command
}

/// A client command, aimed at `url`.
pub fn client_of(url: &str, words: &str) -> Command {
    let mut command = hookloft(words);
    command.envs([("HOOKLOFT_URL", url), ("HOOKLOFT_API_KEY", KEY)]);
    command
}

pub fn server(mode: &str, folder: &Path) -> Command {
    server_on("127.0.0.1:0", mode, folder)
}

fn server_on(address: &str, mode: &str, folder: &Path) -> Command {
    let mut command = hookloft(&format!("{mode} --listen {address} --data-dir"));
    command.arg(folder);
    command
}

/// Runs a command to its end, with this on its standard input.
pub async fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ended {
    let mut running = Running::start(command);
    running.write(input).await;
    running.finish().await
}

pub struct Running {
    process: Child,
    output: BufReader<ChildStdout>,
    errors: Option<BufReader<ChildStderr>>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self::spawn(command.stderr(Stdio::piped()))
    }

    fn spawn(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self {
            output: BufReader::new(process.stdout.take().unwrap()),
            errors: process.stderr.take().map(BufReader::new),
            process,
        }
    }

    /// The command may end without reading it.
    pub async fn write(&mut self, input: impl AsRef<[u8]>) {
        _ = self.process.stdin.as_mut().unwrap().write_all(input.as_ref()).await;
    }

    /// What it prints, up to the first line that holds `words`.
    pub async fn read_through(&mut self, words: &str) -> String {
        read_through(&mut self.output, words).await
    }

    /// The same, on standard error.
    pub async fn notes_through(&mut self, words: &str) -> String {
        read_through(self.errors.as_mut().unwrap(), words).await
    }

    pub fn id(&self) -> u32 {
        self.process.id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.id() as i32).unwrap(), signal).unwrap();
    }

    pub async fn kill(&mut self) {
        self.process.kill().await.unwrap();
    }

    /// Closes its input, and reads the rest of what it prints.
    pub async fn finish(mut self) -> Ended {
        drop(self.process.stdin.take());
        let (mut output, mut errors) = (String::new(), String::new());
        timeout(PATIENCE, self.output.read_to_string(&mut output)).await.unwrap().unwrap();
        if let Some(mut stream) = self.errors {
            stream.read_to_string(&mut errors).await.unwrap();
        }
        Ended { code: self.process.wait().await.unwrap().code(), output, errors }
    }
}

async fn read_through(stream: &mut (impl AsyncBufRead + Unpin), words: &str) -> String {
    let mut text = String::new();
    while !text.contains(words) {
        let length = timeout(PATIENCE, stream.read_line(&mut text)).await.unwrap().unwrap();
        assert!(length > 0, "it ended after: {text}");
    }
    text.trim_end().into()
}

#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub output: String,
    pub errors: String,
}

impl Ended {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.output
    }

    #[track_caller]
    pub fn json(self) -> Value {
        self.ok().parse().unwrap()
    }

    /// Checks that it failed with a message that holds `words`, and gives its output.
    #[track_caller]
    pub fn fails_with(self, words: &str) -> String {
        assert!(
            matches!(self.code, Some(1 | 2)) && self.errors.contains(words),
            "{words}: {self:?}"
        );
        self.output
    }
}

pub struct Server {
    pub running: Running,
    pub url: String,
}

impl Server {
    pub async fn start(command: &mut Command) -> Self {
        let mut running = Running::spawn(command.stderr(Stdio::null()));
        let first = running.read_through("listening on").await;
        let url = first.split([' ', ',']).find(|word| word.starts_with("http://")).unwrap().into();
        Self { running, url }
    }
}

/// `hookloft dev` on a folder of its own.
pub struct Platform {
    pub server: Server,
    pub folder: TempDir,
}

impl Platform {
    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { server: Self::dev("127.0.0.1:0", folder.path()).await, folder }
    }

    async fn dev(address: &str, folder: &Path) -> Server {
        let mut command = server_on(address, "dev", &folder.join("data"));
        Server::start(command.env("HOOKLOFT_ADMIN_KEY", KEY)).await
    }

    pub async fn restart_on(&mut self, address: &str) {
        self.server.running.kill().await;
        self.server = Self::dev(address, self.folder.path()).await;
    }

    pub fn command(&self, words: &str) -> Command {
        client_of(&self.server.url, words)
    }

    pub async fn run(&self, words: &str) -> Ended {
        run(&mut self.command(words), "").await
    }

    /// Runs a command with `--json` until its answer is as wanted.
    pub async fn until(&self, words: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let polling = async {
            loop {
                let answer = self.run(&format!("{words} --json")).await.json();
                if wanted(&answer) {
                    return answer;
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        timeout(PATIENCE, polling).await.unwrap()
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        post(&client(), &format!("{}{path}", self.server.url), KEY, body).await.unwrap()
    }

    /// Declares a type. The text is sent as it is, so that big numbers keep their digits.
    pub async fn declare(&self, event_type: &str, json: &'static str) {
        let url = format!("{}/api/webhooks/events/{event_type}", self.server.url);
        let answer = client().put(url).bearer_auth(KEY).body(json).send().await.unwrap();
        answer.error_for_status().unwrap();
    }

    /// Gives the new webhook's ID. It subscribes to all, and makes one attempt.
    pub async fn webhook(&self, url: &str) -> String {
        let webhook =
            json!({ "name": "Test", "url": url, "subscribedEvents": ["*"], "retrySchedule": [] });
        text(&self.post("/api/webhooks", webhook).await["id"])
    }

    /// Gives the new event's ID.
    pub async fn publish(&self, event_type: &str) -> String {
        text(&self.post("/api/events", json!({ "type": event_type, "data": 1 })).await["id"])
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

pub fn client() -> reqwest::Client {
    hookloft_egress::install_tls();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

pub async fn post(
    client: &reqwest::Client,
    url: &str,
    key: &str,
    body: Value,
) -> reqwest::Result<Value> {
    client.post(url).bearer_auth(key).json(&body).send().await?.error_for_status()?.json().await
}
