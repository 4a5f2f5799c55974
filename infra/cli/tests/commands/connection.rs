//! What all client commands share.

use axum::Router;
use axum::response::Redirect;

use crate::receiver::{closed_port, mock};
use crate::rig::{Platform, client_of, hookloft, run};

#[tokio::test]
async fn a_wrong_setting_is_named_with_its_mend() {
    let (platform, port) = (Platform::start().await, closed_port());
    let closed = format!("http://{}", port.local_addr().unwrap());
    let website = mock(Router::new().fallback(async || "<html>"));
    let moved = mock(Router::new().fallback(async || Redirect::permanent("/elsewhere")));
    for (variable, value, message) in [
        ("HOOKLOFT_API_KEY", "", "set HOOKLOFT_API_KEY"),
        (
            "HOOKLOFT_API_KEY",
            "wrong",
            "not known; it may have been revoked; check HOOKLOFT_API_KEY",
        ),
        ("HOOKLOFT_API_KEY", "“quoted”", "copy it again"),
        ("HOOKLOFT_URL", "localhost:9", "must start with https://"),
        ("HOOKLOFT_URL", &closed, "check that Hookloft runs at HOOKLOFT_URL"),
        ("HOOKLOFT_URL", &website, "other than the JSON expected; check HOOKLOFT_URL"),
        ("HOOKLOFT_URL", &moved, "a redirect to /elsewhere"),
    ] {
        run(platform.command("webhooks").env(variable, value), "").await.fails_with(message);
    }
}

#[tokio::test]
async fn a_flag_overrides_its_variable_and_tenants_stay_apart() {
    let platform = Platform::start().await;
    let id = platform.webhook("http://127.0.0.1:9/").await;
    for (flag, listed) in [("", false), (" --tenant default", true)] {
        let words = format!("webhooks list --api-url {}/{flag}", platform.server.url);
        let mut command = client_of("http://127.0.0.1:9", &words);
        assert_eq!(
            run(command.env("HOOKLOFT_TENANT", "acme"), "").await.ok().contains(&id),
            listed
        );
    }
}

#[tokio::test]
async fn help_does_not_show_the_key() {
    let help = run(hookloft("listen --help").env("HOOKLOFT_API_KEY", "hl_secret"), "").await.ok();
    assert!(help.contains("HOOKLOFT_API_KEY") && !help.contains("hl_secret"), "{help}");
}

#[tokio::test]
async fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = run(&mut hookloft(&format!("completions {shell}")), "").await.ok();
        assert!(script.contains("deliveries") && script.contains("dry-run"), "{shell}");
    }
}

#[tokio::test]
async fn a_closed_pipe_ends_a_command_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = hookloft("completions bash");
    let process = command.stdout(writer).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let ended = process.wait_with_output().await.unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(141), vec![]));
}
