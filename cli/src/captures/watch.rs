//! Batches from an address, over as many connections as it takes.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tilescope_sampler::capture;
use tilescope_sampler::model::{Batch, Event};
use tilescope_sampler::remote::{Address, Client, Error, Wants};

use super::{Link, say};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub struct Watch {
    address: Address,
    token: String,
    client: Client,
    run: Option<u64>,
    latest_end_ns: u64,
    /// Hears when the connection goes and comes back.
    pub tell: Box<dyn Fn(std::fmt::Arguments<'_>) + Send>,
}

impl Watch {
    /// The first connection must work, so that a mistyped address is an error.
    pub fn start(link: &Link, address: &Address) -> Result<Self> {
        let (client, token) = (link.connect(address, Wants::Batches)?, link.token()?);
        Ok(Self {
            address: address.clone(),
            token,
            client,
            run: None,
            latest_end_ns: 0,
            tell: Box::new(say),
        })
    }

    /// Gives the first batch of a new connection.
    fn reconnect(&mut self) -> Result<Batch> {
        loop {
            std::thread::sleep(RETRY_INTERVAL);
            match Client::connect(&self.address, &self.token, Wants::Batches) {
                Ok(client) => self.client = client,
                Err(error @ (Error::Refused(_) | Error::Format(capture::Error::Version(_)))) => {
                    return Err(anyhow!("cannot connect to {} again: {error}", self.address));
                }
                Err(_) => continue,
            }
            let Some(Ok(mut batch)) = self.client.next() else { continue };
            (self.tell)(format_args!("connected to {} again", self.address));
            if batch.run() == self.run {
                let cause = "the connection was down";
                batch.events.push(Event::data_loss(self.latest_end_ns, batch.start_ns, 0, cause));
            }
            return Ok(batch);
        }
    }
}

impl Iterator for Watch {
    type Item = Result<Arc<Batch>>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = match self.client.next() {
            Some(Ok(batch)) => Ok(batch),
            // A process id does not come back.
            None if matches!(self.address, Address::Process(_)) => return None,
            Some(Err(error)) if matches!(self.address, Address::Process(_)) => Err(error.into()),
            ended => {
                let why = ended.and_then(Result::err).unwrap_or(Error::Closed);
                (self.tell)(format_args!("lost {}: {why}; trying again", self.address));
                self.client.requester().close();
                self.reconnect()
            }
        };
        Some(batch.map(|batch| {
            (self.run, self.latest_end_ns) = (batch.run().or(self.run), batch.end_ns);
            Arc::new(batch)
        }))
    }
}
