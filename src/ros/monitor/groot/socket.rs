//! A ZeroMQ REP socket over TCP.
//!
//! Each client has a task of its own, so one that stalls or talks nonsense loses only its own
//! connection.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use omq_proto::proto::{Connection, ConnectionConfig, Role};
use omq_proto::{Message, SocketType};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};

const MAX_CLIENTS: usize = 32;
const MAX_REQUEST_BYTES: usize = 1 << 20;
/// A client that neither asks nor reads for this long is cut off. ZeroMQ reconnects by itself.
const PATIENCE: Duration = Duration::from_secs(120);
/// The pause after each request or new client, so that a client in a loop cannot take a core.
const PAUSE: Duration = Duration::from_millis(1);

pub(super) type Frames = Vec<Vec<u8>>;

type Responder = Arc<dyn Fn(&[Vec<u8>]) -> Frames + Send + Sync>;

pub(super) struct ReplySocket {
    /// Dropping the sender ends the thread.
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl ReplySocket {
    pub(super) fn bind(
        address: SocketAddr,
        answer: impl Fn(&[Vec<u8>]) -> Frames + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let listener = {
            let _context = runtime.enter();
            TcpListener::from_std(listener)?
        };
        runtime.spawn(accept(listener, Arc::new(answer)));
        let (stop, stopped) = oneshot::channel();
        let serve = move || drop(runtime.block_on(stopped));
        Ok(Self { server: Some((stop, thread::Builder::new().name("groot".into()).spawn(serve)?)) })
    }
}

impl Drop for ReplySocket {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.server.take() {
            drop(stop);
            drop(thread.join());
        }
    }
}

async fn accept(listener: TcpListener, answer: Responder) {
    let seats = Arc::new(Semaphore::new(MAX_CLIENTS));
    loop {
        if let Ok((stream, _)) = listener.accept().await
            && let Ok(seat) = Arc::clone(&seats).try_acquire_owned()
        {
            let answer = Arc::clone(&answer);
            tokio::spawn(async move {
                if let Err(why) = converse(stream, answer).await {
                    tracing::debug!("A Groot2 client was cut off: {why}");
                }
                drop(seat);
            });
        }
        sleep(PAUSE).await;
    }
}

async fn converse(
    mut stream: TcpStream,
    answer: Responder,
) -> Result<(), Box<dyn std::error::Error>> {
    stream.set_nodelay(true)?;
    let config = ConnectionConfig::new(Role::Server, SocketType::Rep);
    let mut zmtp = Connection::new(config.max_message_size(MAX_REQUEST_BYTES));
    let mut buffer = vec![0; 4096];
    loop {
        let output = zmtp.poll_transmit();
        timeout(PATIENCE, stream.write_all(&output)).await??;
        zmtp.advance_transmit(output.len());
        while zmtp.poll_event().is_some() {}

        if let Some(request) = zmtp.poll_message() {
            // Whatever leads up to the first empty frame is the way back to the client.
            let mut frames: Frames = request.iter().map(|frame| frame.to_vec()).collect();
            let delimiter = frames.iter().position(Vec::is_empty).ok_or("no envelope")?;
            let request = frames.split_off(delimiter + 1);
            frames.extend(answer(&request));
            zmtp.send_message(&Message::multipart(frames))?;
            sleep(PAUSE).await;
        } else if zmtp.accepts_input() {
            match timeout(PATIENCE, stream.read(&mut buffer)).await?? {
                0 => return Ok(()),
                count => zmtp.handle_input(buffer[..count].to_vec().into())?,
            }
        } else {
            zmtp.resume_input()?;
            sleep(PAUSE).await;
        }
    }
}
