//! TLS for a receiver on loopback.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

/// Makes a certificate in `folder` with the `openssl` command, and gives its path too.
pub fn acceptor(folder: &Path) -> Result<(TlsAcceptor, PathBuf)> {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
            -subj /CN=receiver -addext subjectAltName=IP:127.0.0.1 \
            -addext basicConstraints=CA:FALSE -keyout receiver.key -out receiver.pem";
    let mut openssl = Command::new("openssl");
    let made = openssl.args(request.split_whitespace()).current_dir(folder).output();
    let made = made.context("TLS needs the openssl command")?;
    ensure!(made.status.success(), "openssl: {}", String::from_utf8_lossy(&made.stderr));
    let certificate = folder.join("receiver.pem");
    hookloft_egress::install_tls();
    let provider = CryptoProvider::get_default().context("TLS has no provider")?;
    let tls = ServerConfig::builder_with_provider(provider.clone());
    let tls = tls.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(
        vec![CertificateDer::from_pem_file(&certificate)?],
        PrivateKeyDer::from_pem_file(folder.join("receiver.key"))?,
    )?;
    Ok((Arc::new(tls).into(), certificate))
}
