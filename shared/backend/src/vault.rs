//! Encryption at rest. Secrets are sealed with AES-256-GCM under one data key, which is stored
//! wrapped by the master key and unwrapped once per process.

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookloft_domain::access::Scope;
use hookloft_domain::id::{base32, random_bytes};
use hookloft_domain::sealed::Sealed;
use hookloft_signing::SigningKey;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::hmac;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Key, Record, Result, Store};

/// What the installation keeps outside its tables: KMS and Secrets Manager, or a file.
#[async_trait]
pub trait KeyService: Send + Sync {
    async fn wrap(&self, data_key: &[u8]) -> Result<Vec<u8>>;
    async fn unwrap(&self, wrapped: &[u8]) -> Result<Vec<u8>>;
    /// The platform key that the installation was started with.
    async fn admin_key(&self) -> Result<Option<String>>;
}

pub struct Cipher {
    sealing: LessSafeKey,
    marking: hmac::Key,
    signing: SigningKey,
}

impl Cipher {
    pub fn new(key: &[u8]) -> Self {
        let key = Salt::new(HKDF_SHA256, b"hookloft").extract(key);
        let fits = "the key lengths are within HKDF's limit";
        let sealing: UnboundKey = key.expand(&[b"sealing"], &AES_256_GCM).expect(fits).into();
        let marking = key.expand(&[b"marking"], hmac::HMAC_SHA256).expect(fits).into();
        let mut seed = [0; 32];
        key.expand(&[b"signing"], HKDF_SHA256).and_then(|bytes| bytes.fill(&mut seed)).expect(fits);
        Self { sealing: LessSafeKey::new(sealing), marking, signing: SigningKey::from_seed(&seed) }
    }

    /// What `v2a` webhooks are signed with.
    pub fn signing_key(&self) -> &SigningKey {
        &self.signing
    }

    /// Encrypts a value for one record, so that it is useless if copied to another.
    pub fn seal<T>(&self, owner: &Key<T>, value: &impl Serialize) -> Sealed {
        self.seal_for(&context(owner), value)
    }

    /// Encrypts a value that only [`Self::open_for`] the same `purpose` gives back.
    pub fn seal_for(&self, purpose: &str, value: &impl Serialize) -> Sealed {
        let plain = serde_json::to_vec(value).expect("secrets have only string keys");
        Sealed(STANDARD.encode(self.encrypt(purpose, plain)))
    }

    pub fn open<T, V: DeserializeOwned>(&self, owner: &Key<T>, sealed: &Sealed) -> Result<V> {
        self.open_for(&context(owner), sealed)
    }

    pub fn open_for<V: DeserializeOwned>(&self, purpose: &str, sealed: &Sealed) -> Result<V> {
        let plain = self.decrypt(purpose, &STANDARD.decode(&sealed.0).unwrap_or_default())?;
        // Serde's own message could quote the secret.
        serde_json::from_slice(&plain)
            .map_err(|_| Error::Unreadable("a secret has an unknown shape".into()))
    }

    pub fn encrypt(&self, context: &str, mut bytes: Vec<u8>) -> Vec<u8> {
        let nonce = random_bytes::<NONCE_LEN>();
        self.sealing
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::from(context),
                &mut bytes,
            )
            .expect("secrets are far below AES-GCM's limit");
        [&nonce[..], &bytes].concat()
    }

    pub fn decrypt(&self, context: &str, bytes: &[u8]) -> Result<Vec<u8>> {
        let opened = bytes.split_first_chunk().and_then(|(nonce, rest)| {
            let (nonce, mut rest) = (Nonce::assume_unique_for_key(*nonce), rest.to_vec());
            self.sealing
                .open_in_place(nonce, Aad::from(context), &mut rest)
                .ok()
                .map(|plain| plain.to_vec())
        });
        opened.ok_or_else(|| Error::Unreadable("a secret was not encrypted with this key".into()))
    }

    /// The value that a tenant's IAM roles must require. No tenant can choose it.
    pub fn external_id(&self, tenant: &Scope) -> String {
        format!("hookloft-{}", base32(&self.mark(tenant.as_bytes())))
    }

    /// A digest that only this installation can make, so it cannot be used to test guesses.
    pub fn mark(&self, bytes: &[u8]) -> Vec<u8> {
        hmac::sign(&self.marking, bytes).as_ref()[..20].to_vec()
    }
}

fn context<T>(owner: &Key<T>) -> String {
    format!("{}#{}", owner.pk, owner.sk)
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct DataKey {
    wrapped: String,
}

fn data_key() -> Key<DataKey> {
    Key::new("installation", "dataKey")
}

impl Record for DataKey {
    fn key(&self) -> Key<Self> {
        data_key()
    }
}

impl Store {
    pub async fn cipher(&self) -> Result<&Cipher> {
        self.cipher.get_or_try_init(|| Box::pin(self.load_cipher())).await
    }

    async fn load_cipher(&self) -> Result<Cipher> {
        let mut row = self.row(data_key()).await?;
        let stored = match row.value.clone() {
            Some(stored) => stored,
            None => {
                let new = DataKey {
                    wrapped: STANDARD.encode(self.parts.keys.wrap(&random_bytes::<32>()).await?),
                };
                self.update(&mut row, |slot| slot.get_or_insert_with(|| new.clone()).clone())
                    .await?
            }
        };
        let wrapped = STANDARD
            .decode(stored.wrapped)
            .map_err(|error| Error::Unreadable(error.to_string()))?;
        Ok(Cipher::new(&self.parts.keys.unwrap(&wrapped).await?))
    }

    pub async fn admin_key(&self) -> Result<Option<String>> {
        self.parts.keys.admin_key().await
    }
}
