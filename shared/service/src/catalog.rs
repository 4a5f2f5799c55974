//! The catalog: the event types that the operator has declared, and those that a tenant has published.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::try_join;
use hookloft_backend::Key;
use hookloft_backend::layout::{KnownTenant, SeenType};
use hookloft_domain::access::{Actor, Scope};
use hookloft_domain::audit::Changes;
use hookloft_domain::catalog::{Declaration, DeclaredType};
use hookloft_domain::event::{EventHead, EventType, NewEvent};
use hookloft_domain::input::Invalid;
use hookloft_domain::time::{DAY, Time};
use hookloft_sandbox::Schema;
use quick_cache::sync::Cache;

use crate::{App, Error, Page, Result, Window};

/// Every process that takes events holds the whole catalog.
const MAX_TYPES: usize = 1000;
const MAX_BYTES: usize = 3 * 1024 * 1024;
const DECLARE: &str = "declare event types";

pub(crate) struct Memory {
    /// When this process last stored each type as seen. Once a day keeps it from expiring.
    seen: Cache<(Scope, EventType), Time>,
    /// Each enforced schema, with the text that it was compiled from.
    schemas: Cache<EventType, (Arc<str>, Arc<Schema>)>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { seen: Cache::new(20_000), schemas: Cache::new(MAX_TYPES) }
    }
}

impl App {
    /// In alphabetical order. A type that was only seen has nothing but its name.
    pub async fn event_types(&self, tenant: &Scope, window: Window) -> Result<Page<DeclaredType>> {
        let (window, operator) = (Window { oldest_first: true, ..window }, Scope::platform());
        let (platform, Page { items: seen, next }) =
            try_join(self.store.tenant(&operator), self.store.seen_types(tenant, &window)).await?;

        let declared = platform.declared_types();
        let on_page = |name: &&EventType| {
            window.contains(name.as_str())
                && next.as_deref().is_none_or(|stop| name.as_str() <= stop)
        };
        let names: BTreeSet<&EventType> = seen
            .iter()
            .map(|seen| &seen.event_type)
            .chain(declared.keys().filter(on_page))
            .collect();
        let page = Page { items: names.into_iter().collect(), next }
            .cut(window.limit, |name| name.to_string());
        Ok(page.map(|name| {
            declared.get(name).cloned().unwrap_or_else(|| DeclaredType::new(name.clone()))
        }))
    }

    pub async fn declared_type(&self, event_type: &EventType) -> Result<Option<DeclaredType>> {
        Ok(self.store.get(Key::declared_type(event_type)).await?)
    }

    /// Declares a type for all tenants, or changes what was declared.
    pub async fn declare_type(
        &self,
        operator: &Actor,
        event_type: EventType,
        declaration: Declaration,
    ) -> Result<DeclaredType> {
        operator.caller.require_platform(DECLARE)?;
        let mut row = self.store.row(Key::declared_type(&event_type)).await?;
        let seen = row.value.clone();
        let old = seen.clone().unwrap_or_else(|| DeclaredType::new(event_type.clone()));
        let new = declaration.apply(old.clone(), self.now())?;
        self.check_declared(&new).await?;

        let replace = |slot: &mut Option<DeclaredType>| match slot.replace(new.clone()) {
            found if found == seen || found == *slot => Ok(()),
            _ => Err(Error::conflict(
                "changed_meanwhile",
                "another request changed this type; try again",
            )),
        };
        self.store.try_update(&mut row, replace).await?;
        let changes = Changes::default()
            .field("description", &old.description, &new.description)
            .field("schema", &old.schema, &new.schema)
            .field("example", &old.example, &new.example)
            .field("enforce", old.enforced_since, new.enforced_since);
        self.audit(operator, "event_type.declared", event_type, changes).await;
        if old.enforced_schema().or(new.enforced_schema()).is_some() {
            self.store.outlast_catalog_readers().await?;
        }
        Ok(new)
    }

    pub async fn undeclare_type(&self, operator: &Actor, event_type: EventType) -> Result<()> {
        operator.caller.require_platform(DECLARE)?;
        let old = self.declared_type(&event_type).await?;
        self.store.remove(Key::declared_type(&event_type)).await?;
        // Even if it was gone, so that repeating a request which failed half way completes it.
        self.store.outdate(&Scope::platform()).await?;
        old.ok_or(Error::NotFound("declared event type"))?;
        self.audit(operator, "event_type.removed", event_type, Changes::default()).await;
        Ok(self.store.outlast_catalog_readers().await?)
    }

    async fn check_declared(&self, new: &DeclaredType) -> Result<()> {
        let platform = self.store.tenant(&new.tenant).await?;
        let others =
            platform.declared_types().values().filter(|it| it.event_type != new.event_type);
        let sizes: Vec<usize> = others.chain([new]).map(DeclaredType::size).collect();
        if sizes.len() > MAX_TYPES || sizes.iter().sum::<usize>() > MAX_BYTES {
            let detail = format!("the catalog may hold {MAX_TYPES} types and 3 MiB; remove some");
            return Err(Error::conflict("catalog_full", detail));
        }

        let Some(text) = &new.schema else { return Ok(()) };
        let schema = self.compile(text).await.map_err(|fault| Invalid::new("schema", fault))?;
        let Some(example) = new.example.clone() else { return Ok(()) };
        let fits = self.sandboxed(&new.tenant, move || schema.check(&example)).await;
        Ok(fits.map_err(|fault| {
            Invalid::new("example", format_args!("does not fit `schema`: {fault}"))
        })?)
    }

    /// Refuses an event that breaks its type's schema, if that is enforced.
    pub(crate) async fn enforce(&self, tenant: &Scope, event: &NewEvent) -> Result<()> {
        let (platform, event_type) = (self.store.recent_catalog().await?, &event.event_type);
        let Some(text) =
            platform.declared_types().get(event_type).and_then(DeclaredType::enforced_schema)
        else {
            return Ok(());
        };

        let verdict = async {
            let schema = match self.catalog.schemas.get(event_type).filter(|(from, _)| from == text)
            {
                Some((_, schema)) => schema,
                None => {
                    let schema = self.compile(text).await?;
                    self.catalog.schemas.insert(event_type.clone(), (text.clone(), schema.clone()));
                    schema
                }
            };
            let data = event.data.clone();
            self.sandboxed(tenant, move || schema.check(data.get())).await
        };
        let refusal = |fault: String| {
            Invalid::new("data", format_args!("does not fit the schema of {event_type}: {fault}"))
        };
        Ok(Box::pin(verdict).await.map_err(refusal)?)
    }

    async fn compile(&self, schema: &Arc<str>) -> Result<Arc<Schema>, String> {
        let schema = schema.clone();
        self.sandboxed(&Scope::platform(), move || Schema::compile(&schema).map(Arc::new)).await
    }

    /// A failure here must not repeat a fan-out. The type's next event makes up for it.
    pub(crate) async fn note_types(&self, events: Vec<&EventHead>) {
        let now = self.now();
        let expires_at = self.config.retention.expiry(now) + DAY;
        let mut unseen = BTreeMap::new();
        for head in events.into_iter().filter(|head| head.test_of.is_none()) {
            let key = (head.tenant.clone(), head.event_type.clone());
            if self.catalog.seen.get(&key).is_none_or(|noted| noted + DAY <= now) {
                unseen
                    .insert(key.clone(), SeenType { tenant: key.0, event_type: key.1, expires_at });
            }
        }
        let (keys, records): (Vec<_>, Vec<_>) = unseen.into_iter().unzip();
        let tenants: BTreeSet<&Scope> = records.iter().map(|seen| &seen.tenant).collect();
        let tenants: Vec<KnownTenant> =
            tenants.into_iter().map(|tenant| KnownTenant { tenant: tenant.clone() }).collect();
        match try_join(self.store.put_all(&records), self.store.put_all(&tenants)).await {
            Ok(_) => keys.into_iter().for_each(|key| self.catalog.seen.insert(key, now)),
            Err(error) => tracing::warn!(%error, "event types were not added to the catalog"),
        }
    }
}
