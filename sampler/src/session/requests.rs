//! What a panel or a client may make the app do.

use std::path::{Path, PathBuf};

use super::controls::{Command, Controls};
use crate::model::{MAX_TEXT_BYTES, Request};
use crate::settings::{Reach, Setting};
use crate::{clock, display, explaining, tunables};

pub(super) enum Peer {
    /// The app's own panels.
    App,
    /// The kernel says that it is the app's own user, or root.
    Owner,
    /// Even on loopback it may be any user, and a token crosses the network in the clear.
    Network { record_dir: Option<PathBuf> },
}

pub(super) fn obey(request: Request, peer: &Peer, controls: &Controls) -> Result<(), String> {
    let result = match request {
        Request::Toggle | Request::Tune { .. } if !controls.in_app => {
            return Err("this is a whole device with no app, so it has no view or tunables".into());
        }
        Request::Explain | Request::CancelExplanation if !controls.in_app => {
            return Err("this is a whole device with no app, so it has no frames to explain".into());
        }
        Request::Explain if !explaining::ask() => return Err("an explanation is under way".into()),
        Request::Explain => Ok(()),
        Request::CancelExplanation => {
            explaining::cancel_explanation();
            Ok(())
        }
        Request::ResetStatistics => controls.send(Command::ResetStatistics(clock::now_ns())),
        Request::Toggle => {
            display::toggle();
            Ok(())
        }
        // The value has changed, even if the sampler is too busy for the mark.
        Request::Tune { name, value } => tunables::edit(&name, &value)
            .map(|change| _ = change.map(|change| controls.send(Command::Mark(change)))),
        Request::Mark(text) if text.len() > MAX_TEXT_BYTES => {
            return Err(format!("a mark has at most {MAX_TEXT_BYTES} bytes"));
        }
        Request::Mark(text) => controls.send(Command::Mark(text)),
        Request::Set { key, value } => controls.change(permitted(&key, value.trim(), peer)?),
    };
    result.map_err(|error| error.to_string())
}

fn permitted(key: &str, value: &str, peer: &Peer) -> Result<Setting, String> {
    let setting = Setting::parse(key, value).map_err(|error| error.to_string())?;
    let needed = match peer {
        Peer::App => return Ok(setting),
        Peer::Owner => Reach::Owner,
        Peer::Network { .. } => Reach::Network,
    };
    match (setting, peer) {
        (setting, _) if setting.key_and_reach().1 < Reach::Owner => {
            Err(format!("{} cannot be set by a client; start the app with it", key.trim()))
        }
        (setting, _) if setting.key_and_reach().1 < needed => {
            Err(format!("{} cannot be set over this connection", key.trim()))
        }
        (Setting::Record(Some(path)), Peer::Network { record_dir }) => {
            confined(value, &path, record_dir.as_deref()).map(Some).map(Setting::Record)
        }
        (setting, _) => Ok(setting),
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
