//! The apps on the board that listen, each followed as any client would.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::metrics::{Exposition, Totals};
use tilescope_sampler::model::WHOLE;
use tilescope_sampler::remote::{self, Address, Client, Wants};

use super::lock;
use crate::captures::say;

const MAX_APPS: usize = 32;
const SEARCH_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Followed {
    analysis: Analysis,
    totals: Totals,
}

/// Its label, and its figures.
type Entry = (String, Arc<Mutex<Followed>>);

/// One that has ended keeps its place, so that it is seen to be down, until another of its name
/// runs or the room is needed.
#[derive(Clone, Default)]
pub struct Apps(Arc<Mutex<Vec<Entry>>>);

impl Apps {
    pub fn follow() -> Self {
        let apps = Self::default();
        let own = apps.clone();
        std::thread::spawn(move || {
            let mut known = Vec::new();
            loop {
                let running = remote::running_apps();
                for &pid in running.iter().filter(|pid| !known.contains(*pid)) {
                    let apps = own.clone();
                    std::thread::spawn(move || apps.follow_one(pid));
                }
                known = running;
                std::thread::sleep(SEARCH_INTERVAL);
            }
        });
        apps
    }

    /// An app may drop a client, or be stopped while one connects, so this lasts while it listens.
    fn follow_one(&self, pid: u32) {
        let mut has_complained = false;
        while remote::running_apps().contains(&pid) {
            match Client::connect(&Address::Process(pid), "", Wants::Batches) {
                Ok(client) => {
                    if self.take_batches(client).is_none() {
                        return;
                    }
                }
                Err(why) if !std::mem::replace(&mut has_complained, true) => {
                    say(format_args!("no metrics of process {pid}: {why}"));
                }
                Err(_) => {}
            }
            std::thread::sleep(SEARCH_INTERVAL);
        }
    }

    /// `None` if it is not to be followed.
    fn take_batches(&self, client: Client) -> Option<()> {
        let (app, mut has_place) = (Arc::<Mutex<Followed>>::default(), false);
        for batch in client.map_while(Result::ok) {
            let mut followed = lock(&app);
            let Followed { analysis, totals } = &mut *followed;
            analysis.push(&batch);
            totals.push(&batch, analysis);
            if !std::mem::replace(&mut has_place, true) {
                // A server has no frames.
                let name = Some(&analysis.catalog.origin).filter(|it| it.pid != WHOLE)?.app.clone();
                drop(followed);
                self.admit(&name, &app)?;
            }
        }
        let Followed { analysis, totals } = &mut *lock(&app);
        totals.end(analysis);
        Some(())
    }

    fn admit(&self, name: &str, app: &Arc<Mutex<Followed>>) -> Option<()> {
        let mut all = lock(&self.0);
        let has_ended = |app: &Mutex<Followed>| lock(app).totals.has_ended();
        let mut names =
            [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}#{number}")));
        let name =
            names.find(|name| all.iter().all(|(taken, app)| taken != name || has_ended(app)))?;
        all.retain(|(taken, _)| *taken != name);
        if all.len() == MAX_APPS {
            let Some(oldest) = all.iter().position(|(_, app)| has_ended(app)) else {
                say(format_args!("no metrics of {name}: the limit is {MAX_APPS} apps"));
                return None;
            };
            all.remove(oldest);
        }
        all.push((name, Arc::clone(app)));
        Some(())
    }

    pub fn add_to(&self, exposition: &mut Exposition) {
        let mut all = lock(&self.0);
        let state = |(_, app): &Entry| {
            let app = lock(app);
            (app.analysis.catalog.origin.app.clone(), app.totals.has_ended())
        };
        let running = Vec::from_iter(all.iter().map(state).filter(|it| !it.1).map(|it| it.0));
        all.retain(|entry| !matches!(state(entry), (name, true) if running.contains(&name)));
        for (name, app) in all.iter() {
            let app = lock(app);
            exposition.add_app(name, &app.totals, &app.analysis);
        }
    }
}
