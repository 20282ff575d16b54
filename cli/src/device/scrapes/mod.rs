//! `tilescope serve --metrics`: the board's metrics and those of its apps, for Prometheus.

mod apps;
mod http;

use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context as _, Result};
use tilescope_sampler::metrics::Board;
use tilescope_sampler::session::Sampler;

use self::apps::Apps;

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Answers on threads of its own, and returns where.
pub fn start((host, port): &(String, u16), sampler: &Sampler) -> Result<SocketAddr> {
    let listener = TcpListener::bind((host.as_str(), *port))
        .with_context(|| format!("cannot answer scrapes at {host}:{port}"))?;
    let address = listener.local_addr()?;
    let (board, apps) = (Arc::<Mutex<Board>>::default(), Apps::follow());
    let (feed, fed) = (sampler.subscribe(), Arc::clone(&board));
    std::thread::spawn(move || feed.iter().for_each(|batch| lock(&fed).analysis.push(&batch)));
    let metrics = move || {
        let mut all = lock(&board).exposition();
        apps.add_to(&mut all);
        all.text()
    };
    std::thread::spawn(move || http::serve(&listener, &metrics));
    Ok(address)
}
