//! Answers `GET /metrics`. A slow client holds one of a few threads, for a limited time.

use std::io::{self, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

const THREADS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(3);
const MAX_REQUEST_BYTES: usize = 8192;

pub fn serve(listener: &TcpListener, metrics: &(dyn Fn() -> String + Sync)) {
    let take_clients = || {
        for client in listener.incoming() {
            match client {
                Ok(client) => _ = answer(client, metrics),
                // There may be no descriptor to spare.
                Err(_) => std::thread::sleep(PATIENCE),
            }
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(take_clients)));
}

fn answer(mut client: TcpStream, metrics: &dyn Fn() -> String) -> io::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    // Setting a time of zero fails, which ends the talk.
    let time_left = || Some(deadline.saturating_duration_since(Instant::now()));
    let (mut bytes, mut length) = ([0; MAX_REQUEST_BYTES], 0);
    let (status, body, is_head) = loop {
        client.set_read_timeout(time_left())?;
        let count = client.read(&mut bytes[length..])?;
        length += count;
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        let parsed = request.parse(&bytes[..length]).map(|it| it.is_complete());
        let (status, body) =
            match (parsed, request.method, request.path.and_then(|it| it.split('?').next())) {
                (Ok(false), ..) if count > 0 => continue,
                (Ok(true), Some("GET" | "HEAD"), Some("/metrics")) => ("200 OK", metrics()),
                (Ok(true), Some("GET" | "HEAD"), _) => {
                    ("404 Not Found", "The metrics are at /metrics.\n".into())
                }
                _ => ("400 Bad Request", "This answers GET /metrics.\n".into()),
            };
        break (status, body, request.method == Some("HEAD"));
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{}",
        body.len(),
        if is_head { "" } else { &body }
    );
    let mut rest = response.as_bytes();
    while !rest.is_empty() {
        client.set_write_timeout(time_left())?;
        rest = &rest[client.write(rest)?..];
    }
    Ok(())
}
