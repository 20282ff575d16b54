//! `tilescope explain`.

use std::io::Write as _;

use anyhow::{Context as _, Result, bail};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tilescope_sampler::model::{Batch, Definition, Explanation, Request, Status};
use tilescope_sampler::remote::{Client, Wants};

use super::link::Link;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    link: Link,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { link, json }: &Arguments) -> Result<()> {
    let mut client = link.connect(&link.address_or_only_app()?, Wants::Batches)?;
    let earlier = explanation_in(next_batch(&mut client)?).map_or(0, |it| it.number);
    cancel_on_a_signal(&client)?;
    client.request(Request::Explain)?;
    let result = loop {
        let latest = explanation_in(next_batch(&mut client)?);
        if let Some(result) = latest.filter(|it| it.number > earlier && !it.is_running()) {
            break result;
        }
    };
    if matches!(result.status, Status::Failed | Status::Cancelled) {
        bail!("no explanation. {}", result.sentence);
    }
    let text = if *json { serde_json::to_string_pretty(&result)? } else { result.to_string() };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

fn next_batch(client: &mut Client) -> Result<Batch> {
    Ok(client.next().context("the app ended before the explanation did")??)
}

fn explanation_in(batch: Batch) -> Option<Explanation> {
    batch.definitions.into_iter().rev().find_map(|definition| match definition {
        Definition::Explanation(it) => Some(Explanation::clone(&it)),
        _ => None,
    })
}

/// The app's picture would stand still for no one. A second signal does not wait for the app.
fn cancel_on_a_signal(client: &Client) -> Result<()> {
    let (mut signals, mut requester) =
        (Signals::new([SIGINT, SIGTERM, SIGHUP])?, client.requester());
    std::thread::spawn(move || {
        let mut signals = signals.forever();
        signals.next();
        let _ = requester.send(Request::CancelExplanation);
        signals.next().map(signal_hook::low_level::emulate_default_handler)
    });
    Ok(())
}
