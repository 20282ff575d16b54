//! `tilescope serve`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tilescope_sampler::remote::Address;
use tilescope_sampler::session::{Options, Sampler};
use tilescope_sampler::settings::{Setting, SettingError};

use super::local::Machine;
use super::scrapes;
use crate::captures::say;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where clients connect: a port on loopback, HOST:PORT, a Unix socket's path, or auto, which they find by this process's id.
    /// The default is auto, but with --metrics no such socket is opened
    #[arg(value_parser = parse_address)]
    address: Option<Address>,
    /// Answer Prometheus's scrapes, which need no token, at a port on loopback or at HOST:PORT
    #[arg(long, value_name = "ADDRESS", value_parser = parse_tcp_address)]
    metrics: Option<(String, u16)>,
    /// A file with the token that TCP clients must give; needed beyond loopback
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Any setting, such as period_ms=250, record=FILE or record_dir=DIR
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    set: Vec<Setting>,
    #[command(flatten)]
    machine: Machine,
}

fn parse_address(text: &str) -> Result<Address, String> {
    Address::to_listen_at(text.trim()).map_err(|valid| format!("use {valid}"))
}

fn parse_tcp_address(text: &str) -> Result<(String, u16), &'static str> {
    match Address::to_listen_at(text.trim()) {
        Ok(Address::Tcp(host, port)) => Ok((host, port)),
        _ => Err("use a port or HOST:PORT; for a file, --set metrics=FILE"),
    }
}

fn parse_setting(text: &str) -> Result<Setting, SettingError> {
    let (key, value) = text.split_once('=').unwrap_or((text, ""));
    Setting::parse(key, value)
}

pub fn run(Arguments { address, metrics, token_file, set, machine }: Arguments) -> Result<()> {
    let address = address.or(metrics.is_none().then(|| Address::Process(std::process::id())));
    ensure!(address.is_some() || token_file.is_none(), "--token-file does not protect --metrics");
    // These two are applied afterwards, so that their failure is the command's.
    let (mut outputs, mut settings): (Vec<_>, Vec<_>) =
        set.into_iter().partition(|it| matches!(it, Setting::Record(_) | Setting::Listen(_)));
    let is_listen = |setting: &Setting| matches!(setting, Setting::Listen(_));
    ensure!(!outputs.iter().any(is_listen), "give the address by itself: tilescope serve ADDRESS");
    outputs.insert(0, Setting::Listen(address.clone()));
    let (options, _replay) = machine.options()?;
    settings.splice(..0, options.settings);
    // A trace must be cleaned up on a hang-up too. Otherwise that is left to `nohup`.
    let hang_up = settings.contains(&Setting::Ftrace(true)).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up))?;
    settings.extend(token_file.map(Some).map(Setting::TokenFile));
    let sampler =
        Sampler::start(Options { settings, ..options }).context("cannot start sampling")?;
    let opened = (outputs.into_iter().try_for_each(|output| Ok(sampler.change(output)?)))
        .and_then(|()| metrics.map(|address| scrapes::start(&address, &sampler)).transpose());
    if let Ok(scraped) = &opened {
        // The sampler has named the port that it picked.
        if let Some(address) = address.filter(|it| !matches!(it, Address::Tcp(_, 0))) {
            say(format_args!("listening at {address}"));
        }
        scraped.inspect(|address| say(format_args!("metrics at http://{address}/metrics")));
        signals.forever().next();
    }
    sampler.stop();
    opened.map(drop)
}
