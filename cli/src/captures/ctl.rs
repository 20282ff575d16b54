//! `tilescope ctl`.

use std::io::Write as _;

use anyhow::{Context as _, Result};
use tilescope_sampler::diagnostics::printable;
use tilescope_sampler::model::Definition;
use tilescope_sampler::model::Request;
use tilescope_sampler::remote::{Address, Client, Wants};
use tilescope_sampler::settings::Setting;

use super::link::Link;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    link: Link,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Hide the overlay, or bring it back
    Toggle,
    /// Show one view: off, hud or full
    View { view: String },
    /// Open the full view on one panel: timeline, counters, hitches, advice, passes, cost, shaders,
    /// memory, processes, blocks, sources or tunables
    Panel { panel: String },
    /// Start the HUD's statistics and its list of hitches again
    Reset,
    /// Add a mark to the graphs and the capture
    Mark {
        #[arg(required = true, allow_negative_numbers = true)]
        text: Vec<String>,
    },
    /// Start recording to a new file on the app's machine
    Record { file: String },
    /// Stop recording, and wait until the file is complete
    Stop,
    /// Read another group of hardware counters
    Group { number: String },
    /// Change the sampling period
    Period { milliseconds: String },
    /// Change a setting
    Set { key: String, value: String },
    /// Change a tunable
    Tune {
        name: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// List the tunables, with their values and what they accept
    Tunables,
}

pub fn run(Arguments { link, action }: Arguments) -> Result<()> {
    let address = link.address_or_only_app()?;
    let set = |key: &str, value| setting(key, value, &address);
    let request = match action {
        Action::Toggle => Request::Toggle,
        Action::View { view } => set("view", view)?,
        Action::Panel { panel } => {
            link.connect(&address, Wants::RepliesOnly)?.request(set("panel", panel)?)?;
            set("view", "full".into())?
        }
        Action::Reset => Request::ResetStatistics,
        Action::Mark { text } => Request::Mark(text.join(" ")),
        Action::Record { file } => set("record", file)?,
        Action::Stop => set("record", "off".into())?,
        Action::Group { number } => set("counter_group", number)?,
        Action::Period { milliseconds } => set("period_ms", milliseconds)?,
        Action::Set { key, value } => set(&key, value)?,
        Action::Tune { name, value } => Request::Tune { name, value },
        Action::Tunables => return list_tunables(link.connect(&address, Wants::Batches)?),
    };
    Ok(link.connect(&address, Wants::RepliesOnly)?.request(request)?)
}

/// On this machine, a relative path starts at the user's folder and not at the app's.
fn setting(key: &str, mut value: String, address: &Address) -> Result<Request> {
    let names_file = matches!(Setting::parse(key, &value), Ok(Setting::Record(Some(_))));
    if names_file && !matches!(address, Address::Tcp(..)) {
        let path = std::path::absolute(&value).context("cannot use that file name")?;
        value = path.to_str().context("the folder's name is not UTF-8")?.into();
    }
    Ok(Request::Set { key: key.into(), value })
}

fn list_tunables(mut client: Client) -> Result<()> {
    let first = client.next().context("the app closed the connection")??;
    for definition in first.definitions {
        if let Definition::Tunable(name, value) = definition {
            let line = format!("{name} = {value}  ({})", value.valid());
            writeln!(std::io::stdout(), "{}", printable(&line))?;
        }
    }
    Ok(())
}
