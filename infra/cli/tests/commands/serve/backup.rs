//! The manual's steps for backup and restore, run as they are written.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::Signal;
use tokio::process::Command;

use super::{arrival, publish, resume, serve, subscribe};
use crate::receiver::Receiver;
use crate::rig::{Ended, Server, run};

async fn follow(heading: &str, data: &Path, backup: &Path) -> Ended {
    let manual = include_str!("../../../../../docs/operating.md");
    let section = manual.split_once(&format!("### {heading}\n")).unwrap().1;
    let script = section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    run(Command::new("sh").args(["-c", script]).envs([("DATA", data), ("BACKUP", backup)]), "")
        .await
}

#[tokio::test]
async fn a_restored_backup_sends_what_was_waiting_with_the_same_secret() {
    let (folder, receiver) = (tempfile::tempdir().unwrap(), Receiver::start());
    let [data, backup] = ["my data", "backup.tgz"].map(|name| folder.path().join(name));
    let server = Server::start(&mut serve(&data)).await;
    let webhook = subscribe(&server, &receiver, "paused").await;
    let events = [publish(&server, 10).await.unwrap(), publish(&server, 20_000).await.unwrap()];
    follow("Backup", &data, &backup).await.fails_with("failed to get lock");
    assert!(!backup.exists());

    server.running.signal(Signal::TERM);
    server.running.finish().await.ok();
    follow("Backup", &data, &backup).await.ok();
    assert_eq!(backup.metadata().unwrap().permissions().mode() & 0o077, 0);
    follow("Restore", &data, &backup).await.fails_with("exists");

    std::fs::remove_dir_all(&data).unwrap();
    follow("Restore", &data, &backup).await.ok();
    let restored = Server::start(&mut serve(&data)).await;
    resume(&restored, &webhook).await;
    arrival(&receiver, &events).await;
    assert!(receiver.requests(2).await.iter().any(|request| request.data().len() == 20_002));
}
