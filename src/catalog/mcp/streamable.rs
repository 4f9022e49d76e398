//! The Streamable HTTP transport: a POST for each message, answered in JSON or by an event stream.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::StreamExt;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use rustc_hash::FxHashMap;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinHandle};
use tokio::time::{sleep, timeout};

use super::headers::{self, Mirrors};
use super::message::{self, INTERNAL_ERROR, LARGEST_MESSAGE, Message};
use super::server::Purpose;
use crate::catalog::Tool;
use crate::os::http;

const SESSION: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
/// How long a notification, or the end of the session, may hold up what follows it.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(2);
/// The wait before a stream is opened again, unless the server names another.
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Link {
    endpoint: Arc<Endpoint>,
    outgoing: mpsc::UnboundedSender<String>,
    dispatcher: JoinHandle<()>,
}

struct Endpoint {
    client: reqwest::Client,
    url: Url,
    headers: HeaderMap,
    deliver: mpsc::Sender<String>,
    state: Mutex<State>,
    /// Held while an expired session is replaced, so that it is replaced once.
    renewing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// The client's `initialize` request, and what came of it.
    handshake: Option<String>,
    session: Option<HeaderValue>,
    revision: Option<String>,
    mirrors: Mirrors,
}

/// Where an event stream left off.
#[derive(Default)]
struct Resumption {
    last_event: Option<String>,
    wait: Option<Duration>,
}

impl Link {
    pub(super) fn open(
        url: &Url,
        given: &[(String, String)],
        purpose: Purpose,
        deliver: mpsc::Sender<String>,
    ) -> Result<Self> {
        let mut headers = HeaderMap::new();
        for (name, value) in given {
            let name = HeaderName::try_from(name).context("a header's name is not valid")?;
            let mut value = HeaderValue::try_from(value.trim())
                .with_context(|| format!("the value of the `{name}` header is not valid"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let endpoint = Arc::new(Endpoint {
            client: http::client(url)?,
            url: url.clone(),
            headers,
            deliver,
            state: Mutex::default(),
            renewing: tokio::sync::Mutex::default(),
        });
        let (outgoing, queue) = mpsc::unbounded_channel();
        Ok(Self {
            dispatcher: tokio::spawn(dispatch(endpoint.clone(), queue, purpose)),
            endpoint,
            outgoing,
        })
    }

    pub(super) fn send(&self, message: String) {
        self.outgoing.send(message).ok();
    }

    pub(super) fn learn<'a>(&self, tools: impl Iterator<Item = &'a Tool>) {
        let mut state = self.endpoint.state();
        tools.for_each(|tool| state.mirrors.learn(tool));
    }

    pub(super) async fn close(self) {
        drop(self.outgoing);
        timeout(DELIVERY_TIMEOUT, self.dispatcher).await.ok();
        if self.endpoint.state().session.is_some() {
            let farewell = self.endpoint.request(Method::DELETE).send();
            timeout(DELIVERY_TIMEOUT, farewell).await.ok();
        }
    }
}

/// Requests run side by side, but nothing overtakes the handshake or a notification.
async fn dispatch(
    endpoint: Arc<Endpoint>,
    mut queue: mpsc::UnboundedReceiver<String>,
    purpose: Purpose,
) {
    let mut running: FxHashMap<Value, AbortHandle> = FxHashMap::default();
    while let Some(text) = queue.recv().await {
        let message = Message::parse(&text);
        running.retain(|_, task| !task.is_finished());
        if let Some(task) = message.cancelled_id().and_then(|id| running.remove(&id)) {
            task.abort();
            // With no handshake, closing a request's stream is the way to cancel it.
            if endpoint.state().handshake.is_none() {
                continue;
            }
        }
        let task = tokio::spawn(endpoint.clone().exchange(text.clone()));
        match message.request_id() {
            Some(_) if message.is("initialize") => drop(task.await),
            Some(id) => drop(running.insert(id.clone(), task.abort_handle())),
            None => drop(timeout(DELIVERY_TIMEOUT, task).await),
        }
        if message.is("notifications/initialized") && purpose == Purpose::Relaying {
            let listener = tokio::spawn(endpoint.clone().listen());
            running.insert(Value::Null, listener.abort_handle());
        }
    }
    running.values().for_each(AbortHandle::abort);
}

impl Endpoint {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let mut headers = self.headers.clone();
        let state = self.state();
        headers.extend(
            state
                .session
                .clone()
                .map(|id| (HeaderName::from_static(SESSION), id)),
        );
        if let Some(Ok(revision)) = state.revision.as_ref().map(HeaderValue::try_from) {
            headers.insert(headers::REVISION, revision);
        }
        self.client
            .request(method, self.url.clone())
            .headers(headers)
    }

    /// Sends a message. A request always gets an answer, if only an error.
    async fn exchange(self: Arc<Self>, text: String) {
        let message = Message::parse(&text);
        let answer = async {
            let session = self.state().session.clone();
            let mut response = self.post(&text).await?;
            if response.status() == StatusCode::NOT_FOUND
                && session.is_some()
                && !message.is("initialize")
            {
                self.renew(session).await?;
                response = self.post(&text).await?;
            }
            self.read(response, &message).await
        };
        let answer = answer.await.unwrap_or_else(|error| {
            let error = message::error(INTERNAL_ERROR, &format!("{error:#}"));
            message.request_id().map(|id| message::failure(id, &error))
        });
        if let Some(answer) = answer {
            self.deliver.send(answer).await.ok();
        }
    }

    async fn post(&self, text: &str) -> Result<Response> {
        let message = Message::parse(text);
        let opens_session = message.is("initialize");
        let mut request = match opens_session {
            true => self
                .client
                .post(self.url.clone())
                .headers(self.headers.clone()),
            false => self.request(Method::POST),
        };
        if let Some(method) = &message.method {
            let mirrored = self.state().mirrors.headers(method, &message.params());
            let valid = mirrored.into_iter().filter_map(|(name, value)| {
                Some((
                    HeaderName::try_from(name).ok()?,
                    HeaderValue::try_from(value).ok()?,
                ))
            });
            request = request.headers(valid.collect());
        }
        let request = request
            .header(ACCEPT, format!("application/json, {EVENT_STREAM}"))
            .header(CONTENT_TYPE, "application/json")
            .body(text.to_owned());
        let response = request
            .send()
            .await
            .map_err(|error| self.unreachable(&error))?;
        if opens_session && response.status().is_success() {
            let mut state = self.state();
            state.handshake = Some(text.to_owned());
            state.session = response.headers().get(SESSION).cloned();
        }
        Ok(response)
    }

    /// Leaves out the URL that `error` would print, which can hold a key.
    fn unreachable(&self, error: &reqwest::Error) -> anyhow::Error {
        let causes =
            std::iter::successors(std::error::Error::source(error), |cause| cause.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        anyhow!("the request to {} failed: {cause}", http::origin(&self.url))
    }

    /// Repeats the client's handshake, unless another request has already replaced `expired`.
    async fn renew(&self, expired: Option<HeaderValue>) -> Result<()> {
        let _alone = self.renewing.lock().await;
        if self.state().session != expired {
            return Ok(());
        }
        let handshake = self.state().handshake.clone().unwrap_or_default();
        self.read(self.post(&handshake).await?, &Message::parse(&handshake))
            .await?;
        self.post(&message::notification("notifications/initialized"))
            .await?;
        // A server that has restarted may have other tools.
        let changed = message::notification("notifications/tools/list_changed");
        Ok(self.deliver.send(changed).await?)
    }

    /// Delivers what comes before the answer to `sent`, and returns the answer.
    async fn read(&self, response: Response, sent: &Message<'_>) -> Result<Option<String>> {
        let (status, id) = (response.status(), sent.request_id());
        let answer = if status.is_success() && is_event_stream(&response) {
            self.read_resuming(response, id).await?
        } else {
            let body = self.read_body(response).await?;
            let reply = Message::parse(&body);
            match (id, &reply.error) {
                (Some(id), _) if reply.answered_id() == Some(id) => Some(body),
                (Some(id), Some(error)) if error["code"].is_i64() && !is_refusal(status) => {
                    Some(message::failure(id, error))
                }
                (Some(_), _) => bail!("{}", explain(status)),
                // A batch has no id of its own, and is answered by a batch.
                (None, _) => Some(body).filter(|body| status.is_success() && body.starts_with('[')),
            }
        };
        if let Some(answer) = answer.as_ref().filter(|_| sent.is("initialize")) {
            let result = Message::parse(answer).result();
            self.state().revision = result["protocolVersion"].as_str().map(str::to_owned);
        }
        Ok(answer)
    }

    async fn read_body(&self, mut response: Response) -> Result<String> {
        let mut body = Vec::new();
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| self.unreachable(&error))?
        {
            body.extend_from_slice(&chunk);
            ensure!(
                (body.len() as u64) < LARGEST_MESSAGE,
                "the server's answer is too long"
            );
        }
        Ok(one_line(&String::from_utf8_lossy(&body)))
    }

    /// A server may close a request's stream early, and expect to be asked for the rest.
    async fn read_resuming(
        &self,
        mut response: Response,
        id: Option<&Value>,
    ) -> Result<Option<String>> {
        let mut resumption = Resumption::default();
        loop {
            let answer = self.read_events(response, id, &mut resumption).await;
            if answer.is_some() || id.is_none() {
                return Ok(answer);
            }
            ensure!(
                resumption.last_event.is_some(),
                "the server closed its stream without answering"
            );
            sleep(resumption.wait.unwrap_or(RETRY)).await;
            response = self.open_stream(&resumption).await?;
            ensure!(is_event_stream(&response), "{}", explain(response.status()));
        }
    }

    async fn read_events(
        &self,
        response: Response,
        awaited: Option<&Value>,
        resumption: &mut Resumption,
    ) -> Option<String> {
        let mut events = SseByteStream::new(Box::pin(response.bytes_stream()));
        while let Some(Ok(event)) = events.next().await {
            resumption.last_event = event.id.or(resumption.last_event.take());
            resumption.wait = event.retry.map(Duration::from_millis).or(resumption.wait);
            let text = one_line(&event.data.unwrap_or_default());
            if awaited.is_some() && Message::parse(&text).answered_id() == awaited {
                return Some(text);
            }
            if text.starts_with(['{', '[']) {
                self.deliver.send(text).await.ok()?;
            }
        }
        None
    }

    async fn open_stream(&self, resumption: &Resumption) -> Result<Response> {
        let mut request = self.request(Method::GET).header(ACCEPT, EVENT_STREAM);
        if let Some(id) = &resumption.last_event {
            request = request.header("last-event-id", id);
        }
        request
            .send()
            .await
            .map_err(|error| self.unreachable(&error))
    }

    /// Keeps open the stream on which a 2025 server sends what no request asked for.
    async fn listen(self: Arc<Self>) {
        let (mut resumption, mut has_opened) = (Resumption::default(), false);
        loop {
            match self.open_stream(&resumption).await {
                Ok(response) if is_event_stream(&response) => {
                    has_opened = true;
                    self.read_events(response, None, &mut resumption).await;
                }
                // The stream is optional.
                Ok(_) if !has_opened => return,
                Ok(_) => resumption = Resumption::default(),
                Err(_) => {}
            }
            sleep(resumption.wait.unwrap_or_default().max(RETRY)).await;
        }
    }
}

fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(EVENT_STREAM.as_bytes()))
}

fn is_refusal(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

fn explain(status: StatusCode) -> String {
    let advice = match status {
        _ if is_refusal(status) => {
            "give it a valid token with --bearer-env or --header-env, or in its config entry"
        }
        _ if status.is_redirection() => {
            "a redirect to another host is not followed, so give the final URL"
        }
        _ if status.is_server_error() => "try again later",
        _ => "is this the URL of a Streamable HTTP endpoint?",
    };
    format!("the server sent HTTP {status} and no MCP answer; {advice}")
}

/// In JSON, a line break can only be spacing.
fn one_line(json: &str) -> String {
    json.trim().replace(['\r', '\n'], "")
}
