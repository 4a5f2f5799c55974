//! Signing in and out, and the layer that lets only a session through to a page.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{FromRequest, RawQuery, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use hookloft_domain::input::Invalid;
use hookloft_domain::sealed::Sealed;
use hookloft_service::{App, Error, Session, links};
use hookloft_web::{Body, Problem};
use maud::{Markup, html};

use crate::cookies::{FLASH, Jar, SESSION};
use crate::fields::Fields;
use crate::form::{Field, Form};
use crate::guard::Framers;
use crate::pages::WEBHOOKS;
use crate::ui::layout;
use crate::visit::{Visit, local_path};
use crate::{Answer, Routes};

const SIGN_IN: &str = "/backend/sign-in";

pub fn routes() -> Routes {
    Routes::new()
        .route(SIGN_IN, get(show).post(sign_in))
        .route("/backend/enter", get(enter))
        .route("/", get(async |State(app): State<Arc<App>>| go_to(&app, links::OVERVIEW)))
}

pub async fn admit(State(app): State<Arc<App>>, request: Request, next: Next) -> Answer {
    let (head, body) = request.into_parts();
    let jar = Jar::new(&app, &head.headers);
    let Some(session) = resume(&app, &jar).await? else {
        if jar.framed {
            return link_expired(&app).await;
        }
        let wanted = head.uri.path_and_query().filter(|_| head.method.is_safe());
        let path =
            wanted.map_or(SIGN_IN.into(), |path| links::with(SIGN_IN, "next", path.as_str()));
        return Ok(go_to(&app, &path).into_response());
    };

    let Body(body) = Body::from_request(Request::new(body), &()).await?;
    let visit = Visit::new(app, session, jar, &head, &body).await?;
    let mut response =
        if head.method.is_safe() || visit.form.get("token") == visit.session.form_token {
            let mut request = Request::from_parts(head, Default::default());
            request.extensions_mut().insert(visit.clone());
            next.run(request).await
        } else {
            let detail = "this form is from another session; reload its page, and try again";
            Problem::new(StatusCode::FORBIDDEN, "forbidden", detail).into_response()
        };
    if let Some(problem) = response.extensions().get::<Problem>() {
        response = (response.status(), layout::refusal(&visit, response.status(), problem))
            .into_response();
    }
    let shown = visit.flash.is_some().then(|| visit.jar.set(FLASH, None));
    Ok((Extension(Framers(visit.session.frame_origins.clone())), shown, response).into_response())
}

async fn resume(app: &App, jar: &Jar) -> Answer<Option<Session>> {
    let Some(held) = jar.get(SESSION) else { return Ok(None) };
    unless_unknown(app.resume(&held).await).map(Result::ok)
}

/// Sets a refusal apart from a fault.
fn unless_unknown<T>(result: Result<T, Error>) -> Answer<Result<T, &'static str>> {
    match result {
        Err(Error::Unauthenticated(why)) => Ok(Err(why)),
        other => Ok(Ok(other?)),
    }
}

async fn show(State(app): State<Arc<App>>, RawQuery(query): RawQuery) -> Markup {
    page(&app, &Form::new(Fields::parse(query.unwrap_or_default().as_bytes())))
}

async fn sign_in(State(app): State<Arc<App>>, headers: HeaderMap, Body(body): Body) -> Answer {
    let fields = Fields::parse(&body);
    let next = local_path(fields.get("next")).unwrap_or(links::OVERVIEW);
    Ok(match unless_unknown(app.sign_in(fields.get("key")).await)? {
        Ok(session) => begin(&app, &headers, session, next),
        Err(why) => {
            let kept = Fields::default().with("next", next).with("key", "");
            let form = Form::refused(&kept, Invalid::new("key", why).into())?;
            (StatusCode::UNAUTHORIZED, page(&app, &form)).into_response()
        }
    })
}

/// Trades a link's token for a cookie, and takes the token out of the address bar.
async fn enter(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Answer {
    let query = Fields::parse(query.unwrap_or_default().as_bytes());
    let Ok(held) = unless_unknown(app.enter(query.get("token")).await)? else {
        return link_expired(&app).await;
    };
    let Ok(session) = unless_unknown(app.resume(&held).await)? else {
        return link_expired(&app).await;
    };
    let home = if session.portal { WEBHOOKS } else { links::OVERVIEW };
    let next = local_path(query.get("next")).unwrap_or(home);
    Ok((Extension(Framers(session.frame_origins)), begin(&app, &headers, held, next))
        .into_response())
}

pub async fn sign_out(visit: Visit) -> Response {
    (visit.jar.set(SESSION, None), go_to(&visit.app, SIGN_IN)).into_response()
}

fn begin(app: &App, headers: &HeaderMap, session: Sealed, next: &str) -> Response {
    (Jar::new(app, headers).set(SESSION, Some(session)), go_to(app, next)).into_response()
}

fn go_to(app: &App, path: &str) -> Redirect {
    Redirect::to(&app.config().public_url.rooted(path))
}

fn page(app: &App, form: &Form) -> Markup {
    let content = html! {
        form method="post" action=(app.config().public_url.rooted(SIGN_IN)) {
            input type="hidden" name="next" value=(form.fields.get("next"));
            (form.password(Field::new("key", "API key").required()
                .hint("A platform key, or a tenant's.")))
            button.primary { "Sign in" }
        }
        p.muted { "If you were sent a link and it has expired, ask for a new one." }
    };
    layout::alone(app, "Sign in", content)
}

/// It has no form, so it is safe to show wherever a portal may be.
async fn link_expired(app: &App) -> Answer {
    let content = html! {
        p { "It has run out, or was revoked. Go back to where you found it for a new one." }
    };
    let page = layout::alone(app, "This link has expired", content);
    Ok((StatusCode::UNAUTHORIZED, Extension(Framers(app.portal_origins().await?)), page)
        .into_response())
}
