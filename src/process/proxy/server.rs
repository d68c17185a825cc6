//! Speaks HTTP to a command's programs: it opens tunnels, and passes plain requests on.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::destination::{Connection, Destination};
use super::gate::{Gate, State};
use crate::config::parse_host;
use crate::process::ports::accept;
use crate::text::root_cause;

/// Each takes two of redraft's own descriptors, of which macOS gives 256. Further ones wait their turn.
const MAX_CONNECTIONS: usize = if cfg!(target_os = "macos") { 64 } else { 256 };
const MAX_HEAD_BYTES: usize = 64 * 1024;
const TIME_FOR_HEAD: Duration = Duration::from_secs(30);

/// These are about one connection, and so are not passed on to the next.
const HOP_HEADERS: [&str; 5] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "upgrade",
];

type Answer = Response<Either<Incoming, Full<Bytes>>>;

/// One connection of a client.
#[derive(Clone)]
struct Client {
    gate: Arc<Gate>,
    /// A tunnel keeps this too, since it outlives the request that has opened it.
    _permit: Arc<OwnedSemaphorePermit>,
}

pub async fn serve(listener: TcpListener, gate: Arc<Gate>) {
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(permit) = Arc::clone(&permits).acquire_owned().await {
        let stream = accept(&listener).await;
        let client = Client {
            gate: Arc::clone(&gate),
            _permit: Arc::new(permit),
        };
        gate.spawn(client.serve(stream));
    }
}

impl Client {
    async fn serve(self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let service = service_fn(move |request| self.clone().answer(request));
        let connection = hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(TIME_FOR_HEAD)
            .max_buf_size(MAX_HEAD_BYTES)
            .preserve_header_case(true)
            // A script may close its end of the connection as soon as it has written.
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service);
        // Whatever is wrong with a connection, hyper has answered it or closed it.
        let _ = connection.with_upgrades().await;
    }

    async fn answer(self, request: Request<Incoming>) -> Result<Answer, Infallible> {
        let Some(destination) = destination_of(&request) else {
            let why = "This is the proxy of redraft's sandbox. It takes CONNECT, and whole http:// addresses.";
            return Ok(in_words(StatusCode::BAD_REQUEST, why));
        };
        let gate = Arc::clone(&self.gate);
        Ok(match self.pass_on(request, &destination).await {
            Ok(answer) => {
                gate.note(&destination.host, State::Allowed);
                answer
            }
            Err(state) => {
                let words = state.describe(&destination.host.to_string());
                let status = match state {
                    State::Unreachable(_) | State::NoSuchName => StatusCode::BAD_GATEWAY,
                    _ => StatusCode::FORBIDDEN,
                };
                gate.note(&destination.host, state);
                in_words(status, &words)
            }
        })
    }

    async fn pass_on(
        self,
        request: Request<Incoming>,
        destination: &Destination,
    ) -> Result<Answer, State> {
        if let Some(refusal) = destination.plain_refusal() {
            return Err(refusal);
        }
        self.gate.admit(&destination.host).await?;
        match destination.connect().await? {
            Connection::ToHost(server) if destination.is_tunnel => {
                Arc::clone(&self.gate).spawn(self.tunnel(request, server));
                Ok(Response::new(Either::Right(Full::default())))
            }
            connection => {
                let forwarded = self.forward(request, connection).await;
                forwarded.map_err(|error| State::Unreachable(root_cause(&error)))
            }
        }
    }

    async fn tunnel(self, request: Request<Incoming>, mut server: TcpStream) {
        let _ = server.set_nodelay(true);
        if let Ok(client) = hyper::upgrade::on(request).await {
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut server).await;
        }
    }

    async fn forward(
        &self,
        mut request: Request<Incoming>,
        connection: Connection,
    ) -> hyper::Result<Answer> {
        remove_hop_headers(request.headers_mut());
        // A server with many sites goes by this header, so it has to name the host that was allowed.
        let authority = request
            .uri()
            .authority()
            .map_or("", |authority| authority.as_str());
        if let Ok(host) = HeaderValue::from_str(authority.rsplit('@').next().unwrap_or_default()) {
            request.headers_mut().insert(header::HOST, host);
        }
        let stream = match connection {
            Connection::ToHost(stream) => {
                let path = request.uri().path_and_query().cloned();
                *request.uri_mut() = path.map(Uri::from).unwrap_or_default();
                stream
            }
            Connection::ToProxy(stream, password) => {
                request
                    .headers_mut()
                    .extend(password.map(|value| (header::PROXY_AUTHORIZATION, value)));
                stream
            }
        };
        let (mut sender, connection) = hyper::client::conn::http1::Builder::new()
            .preserve_header_case(true)
            .handshake(TokioIo::new(stream))
            .await?;
        self.gate.spawn(connection);
        let mut response = sender.send_request(request).await?;
        remove_hop_headers(response.headers_mut());
        Ok(response.map(Either::Left))
    }
}

fn destination_of(request: &Request<Incoming>) -> Option<Destination> {
    let uri = request.uri();
    let is_tunnel = request.method() == Method::CONNECT;
    let port = match uri.scheme_str() {
        None if is_tunnel => uri.port_u16()?,
        Some("http") if !is_tunnel => uri.port_u16().unwrap_or(80),
        _ => return None,
    };
    Some(Destination {
        host: parse_host(uri.host()?)?,
        port,
        is_tunnel,
    })
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}

fn in_words(status: StatusCode, words: &str) -> Answer {
    let mut answer = Response::new(Either::Right(Full::from(format!("{words}\n"))));
    *answer.status_mut() = status;
    answer
}
