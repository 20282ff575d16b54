//! The arguments that lead to a running app.

use std::path::PathBuf;

use anyhow::{Result, bail};
use tilescope_sampler::remote::{self, Address, Client, Wants};

#[derive(clap::Args)]
pub struct Link {
    /// The app or server: a process id, a port, HOST:PORT or the path of a Unix socket
    #[arg(value_parser = Address::to_connect_to)]
    pub address: Option<Address>,
    /// A file with the token that the app asks for
    #[arg(long, value_name = "FILE", global = true)]
    pub token_file: Option<PathBuf>,
}

impl Link {
    /// The address that was given, or else the one app that listens with `listen=auto`.
    pub fn address_or_only_app(&self) -> Result<Address> {
        if let Some(address) = &self.address {
            return Ok(address.clone());
        }
        match remote::running_apps()[..] {
            [pid] => Ok(Address::Process(pid)),
            [] => bail!(
                "no app of yours is listening: start one with `tilescope run` or \
                 TILESCOPE=listen=auto, or give an address"
            ),
            ref several => {
                let apps: Vec<_> = several.iter().map(|pid| described(*pid)).collect();
                bail!("several apps are listening; give one's process id: {}", apps.join(", "))
            }
        }
    }

    pub fn token(&self) -> Result<String> {
        let token = self.token_file.as_deref().map(remote::read_token).transpose();
        Ok(token.map_err(anyhow::Error::msg)?.unwrap_or_default())
    }

    pub fn connect(&self, address: &Address, wants: Wants) -> Result<Client> {
        Client::connect(address, &self.token()?, wants).map_err(|error| {
            let context = match (address, &error) {
                // A bare number may have meant either.
                (Address::Tcp(host, number), remote::Error::Link(_)) if host == "127.0.0.1" => {
                    format!(
                        "no process {number} of yours is listening, and cannot connect to {address}"
                    )
                }
                (Address::Tcp(..), remote::Error::Closed) => {
                    format!("{address} leads to no app; if it is forwarded, the app may not have drawn yet")
                }
                _ => format!("cannot connect to {address}"),
            };
            anyhow::Error::new(error).context(context)
        })
    }
}

fn described(pid: u32) -> String {
    let name = std::fs::read_to_string(format!("/proc/{pid}/comm"));
    name.map_or(pid.to_string(), |name| format!("{pid} ({})", name.trim_end()))
}
