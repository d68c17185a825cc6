//! Listens on loopback for a browser that comes back from a sign-in.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

/// Browsers open connections that they never use.
const LONGEST_SILENCE: Duration = Duration::from_secs(2);
const MAX_REQUEST_BYTES: u64 = 32_000;

pub struct Listener {
    socket: TcpListener,
    origin: String,
}

impl Listener {
    /// Takes any free port if this one is in use, or is 0.
    pub async fn bind(port: u16) -> io::Result<Self> {
        let socket = match TcpListener::bind(("127.0.0.1", port)).await {
            Ok(socket) => socket,
            Err(_) => TcpListener::bind("127.0.0.1:0").await?,
        };
        Ok(Self {
            origin: format!("http://{}", socket.local_addr()?),
            socket,
        })
    }

    /// An app's callback has to be the very address that was registered, which names `localhost`.
    pub async fn registered(port: u16) -> io::Result<Self> {
        let socket = TcpListener::bind(("127.0.0.1", port)).await?;
        Ok(Self {
            origin: format!("http://localhost:{}", socket.local_addr()?.port()),
            socket,
        })
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Waits for a visit to an address that `recognise` knows. Any other visit is turned away.
    pub async fn wait<T>(&self, recognise: impl Fn(&str) -> Option<T>) -> T {
        loop {
            let Ok((mut connection, _)) = self.socket.accept().await else {
                tokio::time::sleep(LONGEST_SILENCE).await;
                continue;
            };
            let path = tokio::time::timeout(LONGEST_SILENCE, read_path(&mut connection)).await;
            let recognised = path
                .ok()
                .flatten()
                .and_then(|path| recognise(&format!("{}{path}", self.origin)));
            let (status, text) = match recognised {
                Some(_) => ("200 OK", "You can go back to the terminal."),
                None => (
                    "404 Not Found",
                    "This is not the sign-in that redraft waits for.",
                ),
            };
            let _ = connection
                .write_all(
                    format!("HTTP/1.0 {status}\r\nContent-Type: text/plain\r\n\r\n{text}")
                        .as_bytes(),
                )
                .await;
            if let Some(recognised) = recognised {
                return recognised;
            }
        }
    }
}

/// The headers are read too, since closing on unread bytes would reset the connection.
async fn read_path(connection: &mut TcpStream) -> Option<String> {
    let mut lines = BufReader::new(connection.take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    while lines
        .next_line()
        .await
        .ok()?
        .is_some_and(|line| !line.is_empty())
    {}
    first.split(' ').nth(1).map(String::from)
}
