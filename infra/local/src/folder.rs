//! The data folder: its lock, its format, and the master key that stands in for KMS.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use hookloft_backend::{Cipher, KeyService, Result};
use hookloft_domain::id::{base32, random_bytes};

use crate::files::write_durably;

pub const DATABASE: &str = "hookloft.db";
const MASTER_KEY: &str = "master.key";
const FORMAT_FILE: &str = "format";
const FORMAT: &str = "1";

/// A data folder that this process owns for as long as the value lives.
pub struct Folder {
    _lock: File,
    master: Cipher,
    admin_key: Option<String>,
}

impl Folder {
    pub fn open(path: &Path, admin_key: Option<String>) -> anyhow::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let mut lock = File::options().append(true).create(true).open(path.join("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "another hookloft is using it; stop that one (its process ID is in the folder's \
                     `lock` file), or choose another --data-dir"
                )
            }
            other => other?,
        }
        lock.set_len(0)?;
        write!(lock, "{}", std::process::id())?;
        if !path.join(DATABASE).exists() {
            write_durably(path, FORMAT_FILE, FORMAT.as_bytes())?;
            if !path.join(MASTER_KEY).exists() {
                write_durably(path, MASTER_KEY, base32(&random_bytes::<40>()).as_bytes())?;
            }
            // SQLite gives its other files the permissions of this one.
            write_durably(path, DATABASE, &[])?;
        }
        let format =
            fs::read_to_string(path.join(FORMAT_FILE)).context("cannot read its `format` file")?;
        ensure!(
            format.trim() == FORMAT,
            "it has format {}, and this hookloft reads {FORMAT}",
            format.trim()
        );
        let key = fs::read_to_string(path.join(MASTER_KEY)).context(
            "cannot read master.key, which its secrets are encrypted under; restore that file",
        )?;
        ensure!(!key.trim().is_empty(), "master.key is empty; restore that file");
        Ok(Self { _lock: lock, master: Cipher::new(key.trim().as_bytes()), admin_key })
    }
}

#[async_trait]
impl KeyService for Folder {
    async fn wrap(&self, data_key: &[u8]) -> Result<Vec<u8>> {
        Ok(self.master.encrypt(MASTER_KEY, data_key.to_vec()))
    }

    async fn unwrap(&self, wrapped: &[u8]) -> Result<Vec<u8>> {
        self.master.decrypt(MASTER_KEY, wrapped)
    }

    async fn admin_key(&self) -> Result<Option<String>> {
        Ok(self.admin_key.clone())
    }
}
