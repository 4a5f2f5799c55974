//! API keys: recognising them, and making and revoking them.

use std::collections::BTreeSet;
use std::time::Duration;

use hookloft_backend::Key;
use hookloft_domain::access::{Actor, ApiKey, Caller, KeyHash, Permission, Scope};
use hookloft_domain::audit::Changes;
use hookloft_domain::id::KeyId;
use hookloft_domain::input::{ensure, label};
use hookloft_domain::time::Time;
use quick_cache::sync::Cache;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{App, Error, Page, Result, Window};

/// A revoked key stops working everywhere within this long.
const KEY_CACHE: Duration = Duration::from_secs(3);
/// Secrets Manager bills each read, and strangers can cause these.
const ADMIN_KEY_CACHE: Duration = Duration::from_secs(60);

/// Whoever presented a key or a portal link.
#[derive(Clone)]
pub(crate) struct Holder {
    pub caller: Caller,
    pub portal: bool,
}

#[derive(Clone)]
struct Known {
    key: Option<(KeyHash, Holder)>,
    until: Time,
}

/// Lately read keys by ID; `None` is the installation's first key.
pub(crate) struct KnownKeys(Cache<Option<KeyId>, Known>);

impl Default for KnownKeys {
    fn default() -> Self {
        Self(Cache::new(10_000))
    }
}

/// A key to make. It can hold no more than the key that makes it.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewKey {
    pub name: String,
    pub permissions: BTreeSet<Permission>,
    /// A platform key acts in any tenant. Otherwise it belongs to the acting tenant.
    #[serde(default)]
    pub platform: bool,
    /// Defaults to the expiry of the key that makes it.
    pub expires_at: Option<Time>,
}

impl App {
    pub async fn authenticate(&self, text: &str) -> Result<Caller> {
        match self.recognise(text).await? {
            Holder { portal: true, .. } => Err(Error::Unauthenticated(
                "a portal link opens in a browser, and is not an API key",
            )),
            Holder { caller, .. } => Ok(caller),
        }
    }

    pub(crate) async fn recognise(&self, text: &str) -> Result<Holder> {
        let (presented, now) = (KeyHash::of(text), self.now());
        // The installation's first key may be any text, even one that looks like a stored key.
        for id in ApiKey::claimed_id(text).map(Some).into_iter().chain([None]) {
            let known = match self.known_keys.0.get(&id).filter(|known| now < known.until) {
                Some(known) => known,
                None => Box::pin(self.look_up(id, now)).await?,
            };
            if let Some((_, holder)) = known.key.filter(|(hash, _)| *hash == presented) {
                let live = holder.caller.expires_at.is_none_or(|expiry| now < expiry);
                return live
                    .then_some(holder)
                    .ok_or(Error::Unauthenticated("the API key has expired"));
            }
        }
        Err(Error::Unauthenticated("the API key is not known; it may have been revoked"))
    }

    /// Makes a platform key with every permission, unless there is a platform key already.
    pub async fn first_key(&self) -> Result<Option<String>> {
        let (operator, scope) = (Caller::administrator(), Scope::platform());
        if !self.keys(&operator, &scope, Window::oldest(1)).await?.items.is_empty() {
            return Ok(None);
        }
        let new = NewKey {
            name: "First key".into(),
            permissions: Permission::ALL.into(),
            platform: true,
            expires_at: None,
        };
        Ok(Some(self.create_key(&Actor { caller: operator, tenant: scope }, new).await?.1))
    }

    async fn look_up(&self, id: Option<KeyId>, now: Time) -> Result<Known> {
        let known = match id {
            Some(id) => Known {
                key: self
                    .store
                    .get(Key::api_key(id))
                    .await?
                    .map(|key| (key.hash, Holder { caller: key.caller, portal: key.portal })),
                until: now + KEY_CACHE,
            },
            None => Known {
                key: self.store.admin_key().await?.map(|text| {
                    (
                        KeyHash::of(text.trim()),
                        Holder { caller: Caller::administrator(), portal: false },
                    )
                }),
                until: now + ADMIN_KEY_CACHE,
            },
        };
        self.known_keys.0.insert(id, known.clone());
        Ok(known)
    }

    /// Makes a key, and gives its text this once.
    pub async fn create_key(&self, actor: &Actor, new: NewKey) -> Result<(ApiKey, String)> {
        self.issue(actor, new, false).await
    }

    pub(crate) async fn issue(
        &self,
        actor: &Actor,
        new: NewKey,
        portal: bool,
    ) -> Result<(ApiKey, String)> {
        let (Actor { caller, tenant: scope }, now) = (actor, self.now());
        let name = label("name", &new.name)?;
        ensure(!new.permissions.is_empty(), "permissions", "must name at least one permission")?;
        ensure(
            new.expires_at.is_none_or(|expiry| expiry > now),
            "expiresAt",
            "must be in the future",
        )?;
        let holder = Caller {
            key: None,
            tenant: (!new.platform).then(|| scope.tenant().clone()),
            permissions: new.permissions,
            expires_at: new.expires_at.or(caller.expires_at),
        };
        caller.covers(&holder)?;
        let (key, text) = ApiKey::issue(name, holder, now);
        let key = ApiKey { portal, ..key };
        self.store.insert(&key).await?;
        self.audit_key(actor, "created", &key).await;
        Ok((key, text))
    }

    /// The acting tenant's keys and, for a platform key, the platform's.
    pub async fn keys(
        &self,
        caller: &Caller,
        scope: &Scope,
        window: Window,
    ) -> Result<Page<ApiKey>> {
        Ok(self.store.api_keys(scope, caller.tenant.is_none(), &window).await?)
    }

    pub async fn revoke_key(&self, actor: &Actor, id: KeyId) -> Result<()> {
        self.revoke(actor, id, false).await
    }

    pub(crate) async fn revoke(&self, actor: &Actor, id: KeyId, portal: bool) -> Result<()> {
        let Actor { caller, tenant: scope } = actor;
        let visible = |key: &ApiKey| match &key.caller.tenant {
            Some(tenant) => tenant == scope.tenant(),
            None => caller.tenant.is_none(),
        };
        let key = self
            .store
            .get(Key::api_key(id))
            .await?
            .filter(|key| key.portal == portal && visible(key))
            .ok_or(Error::NotFound(if portal { "portal link" } else { "key" }))?;
        self.store.remove(Key::api_key(id)).await?;
        self.known_keys.0.remove(&Some(id));
        self.audit_key(actor, "revoked", &key).await;
        Ok(())
    }

    /// A platform key is no tenant's business.
    async fn audit_key(&self, actor: &Actor, verb: &str, key: &ApiKey) {
        let action = format!("{}.{verb}", if key.portal { "portal_link" } else { "key" });
        let tenant =
            if key.caller.tenant.is_some() { actor.tenant.clone() } else { Scope::platform() };
        self.audit(
            &Actor { caller: actor.caller.clone(), tenant },
            &action,
            key.id,
            Changes::default(),
        )
        .await;
    }
}
