//! What a client may make the app do.

use std::path::{Path, PathBuf};

use super::{Request, ServerOptions};
use crate::recording::MAX_TEXT_BYTES;
use crate::session::Command;
use crate::settings::Setting;
use crate::{display, tunables};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Peer {
    /// The kernel says that it is the app's own user, or root.
    Owner,
    /// Even on loopback it may be any user, and a token crosses the network in the clear.
    Network,
}

pub(super) fn obey(request: Request, peer: Peer, options: &ServerOptions) -> Result<(), String> {
    let result = match request {
        Request::Toggle | Request::Tune { .. } if !options.in_app => {
            return Err("this is a whole device with no app, so it has no view or tunables".into());
        }
        Request::Toggle => {
            display::toggle();
            Ok(())
        }
        Request::Tune { name, value } => tunables::tune(&name, value),
        Request::Mark(text) if text.len() > MAX_TEXT_BYTES => {
            return Err(format!("a mark has at most {MAX_TEXT_BYTES} bytes"));
        }
        Request::Mark(text) => options.controls.send(Command::Mark(text)),
        Request::Set { key, value } => {
            options.controls.change(permitted(&key, value.trim(), peer, options)?)
        }
    };
    result.map_err(|error| error.to_string())
}

/// Keys are allowed by name, so that a new one which names a file is closed until it is listed.
fn permitted(
    key: &str,
    value: &str,
    peer: Peer,
    options: &ServerOptions,
) -> Result<Setting, String> {
    match Setting::parse(key, value).map_err(|error| error.to_string())? {
        Setting::Record(Some(path)) if peer == Peer::Network => {
            confined(value, &path, options.record_dir.as_deref()).map(Some).map(Setting::Record)
        }
        setting @ (Setting::View(_)
        | Setting::Position(_)
        | Setting::Scale(_)
        | Setting::QuarterTurns(_)
        | Setting::Period(_)
        | Setting::Budget(_)
        | Setting::Blocks(_)
        | Setting::DriverCalls(_)
        | Setting::CounterGroup(_)
        | Setting::Record(_)) => Ok(setting),
        setting @ (Setting::RecordLimitBytes(_) | Setting::RecordKeep(_))
            if peer == Peer::Owner =>
        {
            Ok(setting)
        }
        _ => Err(format!("{} cannot be set over this connection", key.trim())),
    }
}

fn confined(typed: &str, path: &Path, folder: Option<&Path>) -> Result<PathBuf, String> {
    let folder = folder.ok_or(
        "a TCP client can record only into the folder that the app names with record_dir=DIR, \
         and it names none; `tilescope top --save` records on your side",
    )?;
    let name = path.file_name().filter(|_| !typed.contains('/') && !typed.starts_with('.'));
    name.map(|name| folder.join(name))
        .ok_or_else(|| format!("give a plain file name; it is put in {}", folder.display()))
}
