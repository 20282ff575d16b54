//! The UI thread. It owns the history, and makes the pictures of every overlay in the process.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, select};
use tilescope_sampler::display::Display;
use tilescope_sampler::groups::Derived;
use tilescope_sampler::session::{self, Command, Delivery, Feed, PATIENCE, Sampler};
use tilescope_sampler::settings::Config;
use tilescope_sampler::{diagnostics, display, os, process};

use super::canvas::{Canvas, Picture};
use super::panels::Panels;
use super::scene::Host;
use super::shared::Action;
use crate::history::History;
use crate::layout::Layout;

/// Input and short periods do not make more pictures than this.
const FASTEST_REPAINT: Duration = Duration::from_millis(16);
const FASTEST_DATA_REPAINT: Duration = Duration::from_millis(90);
/// The HUD is left on, so it takes every second period. Its graph still has every frame.
const FASTEST_HUD_REPAINT: Duration = Duration::from_millis(180);

enum Request {
    Attach { pictures: (Sender<Picture>, Receiver<Picture>), link: Weak<()> },
    Layout(Layout),
    Event(egui::Event),
    LackOfInput(Option<&'static str>),
    ShowCursor,
    PaintNow(Sender<()>),
}

type Requests = Sender<(u32, Request)>;

/// The UI thread, and the sampler that it lives as long as.
static RUNNING: Mutex<Option<(Weak<Sampler>, Requests)>> = Mutex::new(None);

/// One overlay's link with the UI thread. Dropping it frees what the thread keeps for that overlay.
pub(crate) struct Link {
    pub line: Line,
    sampler: Weak<Sampler>,
    pictures: Receiver<Picture>,
    _alive: Arc<()>,
}

impl Link {
    /// `None` if sampling is off.
    pub fn attach(surface: u32) -> Option<Self> {
        let current = session::current()?;
        let sampler = Arc::downgrade(&current);
        let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        running.take_if(|(known, _)| !known.ptr_eq(&sampler));
        let requests = running
            .get_or_insert_with(|| (sampler.clone(), spawn(current.subscribe_to_analysis())))
            .1
            .clone();

        let (sender, pictures) = crossbeam_channel::bounded(1);
        let alive = Arc::new(());
        let attach =
            Request::Attach { pictures: (sender, pictures.clone()), link: Arc::downgrade(&alive) };
        let _ = requests.send_timeout((surface, attach), PATIENCE);
        Some(Self { line: Line { surface, requests }, sampler, pictures, _alive: alive })
    }

    /// Whether its sampler still runs.
    pub fn is_alive(&self) -> bool {
        self.sampler.strong_count() > 0
    }

    pub fn set_layout(&self, layout: Layout) -> bool {
        self.line.send(Request::Layout(layout))
    }

    /// Disconnected once the UI thread has ended.
    pub fn take_picture(&self) -> Result<Picture, crossbeam_channel::TryRecvError> {
        self.pictures.try_recv()
    }

    pub fn wait_for_picture(&self) {
        let (done, painted) = crossbeam_channel::bounded(1);
        self.line.send(Request::PaintNow(done));
        let _ = painted.recv_timeout(PATIENCE);
    }
}

/// The part of a link that input uses, from any thread.
#[derive(Clone)]
pub(crate) struct Line {
    surface: u32,
    requests: Requests,
}

impl Line {
    fn send(&self, request: Request) -> bool {
        !process::is_forked_child() && self.requests.try_send((self.surface, request)).is_ok()
    }

    pub fn send_event(&self, event: egui::Event) {
        self.send(Request::Event(event));
    }

    pub fn explain_lack_of_input(&self, why: Option<&'static str>) {
        self.send(Request::LackOfInput(why));
    }

    pub fn show_cursor(&self) {
        self.send(Request::ShowCursor);
    }
}

fn spawn(feed: Feed) -> Requests {
    let (requests, inbox) = crossbeam_channel::bounded(512);
    let work = move || {
        Ui {
            history: History::default(),
            config: None,
            screens: BTreeMap::new(),
            start: Instant::now(),
        }
        .run(&feed, &inbox);
    };
    if let Err(error) = os::spawn("ts-ui", work) {
        diagnostics::warn(format_args!("cannot start the overlay's thread: {error}"));
    }
    requests
}

struct Screen {
    /// Made when first shown, so that a hidden overlay loads no font.
    canvas: Option<Canvas>,
    layout: Option<Layout>,
    pictures: (Sender<Picture>, Receiver<Picture>),
    /// The last one. The render thread is spared another that looks the same.
    sent: Option<Picture>,
    link: Weak<()>,
    /// Which `groups=FILE` has been loaded.
    groups_file: Option<Arc<Path>>,
    font_file: Option<Arc<Path>>,
    /// What the sampler has been told that the panels derive.
    derived: Vec<Derived>,
    lack_of_input: Option<&'static str>,
    has_cursor: bool,
    painted: Instant,
    due: Option<Instant>,
}

impl Screen {
    fn repaint_after(&mut self, since_last: Duration) {
        if self.layout.is_some_and(|layout| !layout.display.hidden) {
            self.due = self.due.into_iter().chain(self.painted.checked_add(since_last)).min();
        }
    }

    /// A picture that is not due yet waits for the next batch, so the thread wakes only for those.
    fn note_new_data(&mut self) {
        if self.layout.is_some_and(|it| it.display.full || it.display.shows_progress) {
            self.repaint_after(FASTEST_DATA_REPAINT);
        } else if self.painted.elapsed() >= FASTEST_HUD_REPAINT {
            self.repaint_after(Duration::ZERO);
        }
    }

    fn paint(&mut self, surface: u32, history: &History, config: Option<&Config>, start: Instant) {
        (self.due, self.painted) = (None, Instant::now());
        let Some(layout) = self.layout.filter(|layout| !layout.display.hidden) else { return };
        let new = || Canvas::new(Panels::new(Host::App, Some(surface)));
        let canvas = self.canvas.get_or_insert_with(new);
        // By identity, so that setting the same file again loads it again.
        if let Some(path) = config.and_then(|it| it.groups.as_ref())
            && !self
                .groups_file
                .replace(Arc::clone(path))
                .is_some_and(|old| Arc::ptr_eq(&old, path))
            && let Err(error) = canvas.panels.load_groups(path)
        {
            canvas.panels.notify(Some(error));
        }
        if let Some(config) = config.filter(|it| it.font != self.font_file) {
            self.font_file.clone_from(&config.font);
            canvas.set_font(config.font.as_deref());
        }
        (canvas.panels.shared.lack_of_input, canvas.panels.has_cursor) =
            (self.lack_of_input, self.has_cursor);
        let (picture, wait) = canvas.paint(history, layout, start.elapsed());
        for action in canvas.panels.take_actions() {
            match action {
                Action::Show(view) => display::set_view(view),
                Action::TakeHalf(is_half) => Display::update(|it| it.is_half = is_half),
                Action::Ask(request) => {
                    canvas.panels.notify(session::current().and_then(|it| it.obey(request).err()));
                }
            }
        }
        let derived = canvas.panels.derived_counters();
        if derived != self.derived && session::send(Command::Derive(derived.into())) {
            self.derived = derived.into();
        }
        if self.sent.as_ref().is_none_or(|sent| !sent.looks_like(&picture)) {
            self.sent = Some(picture.clone());
            // A picture that the render thread has not taken is out of date.
            let _ = self.pictures.1.try_recv();
            let _ = self.pictures.0.try_send(picture);
        }
        self.repaint_after(wait.max(FASTEST_REPAINT));
    }
}

struct Ui {
    history: History,
    config: Option<Arc<Config>>,
    screens: BTreeMap<u32, Screen>,
    start: Instant,
}

impl Ui {
    fn run(mut self, feed: &Feed, inbox: &Receiver<(u32, Request)>) {
        loop {
            let due = self.screens.values().filter_map(|screen| screen.due).min();
            let wait =
                due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            select! {
                recv(feed) -> batch => {
                    let Ok(batch) = batch else { return };
                    self.take_in(&batch);
                    self.screens.values_mut().for_each(Screen::note_new_data);
                }
                recv(inbox) -> request => {
                    let Ok((surface, request)) = request else { return };
                    self.obey(surface, request, feed);
                }
                default(wait) => {}
            }
            self.screens.retain(|_, screen| screen.link.strong_count() > 0);
            for (surface, screen) in &mut self.screens {
                if screen.due.is_some_and(|due| due <= Instant::now()) {
                    screen.paint(*surface, &self.history, self.config.as_deref(), self.start);
                }
            }
        }
    }

    fn take_in(&mut self, batch: &Delivery) {
        if let Some(analysed) = &batch.analysed {
            self.history.push(batch, &analysed.findings);
            self.history.figures.clone_from(&analysed.figures);
            self.config = Some(Arc::clone(&analysed.config));
        }
    }

    fn obey(&mut self, surface: u32, request: Request, feed: &Feed) {
        if matches!(request, Request::PaintNow(_)) {
            feed.try_iter().for_each(|batch| self.take_in(&batch));
        }
        match (request, self.screens.get_mut(&surface)) {
            (Request::Attach { pictures, link }, _) => {
                let screen = Screen {
                    canvas: None,
                    layout: None,
                    pictures,
                    sent: None,
                    link,
                    groups_file: None,
                    font_file: None,
                    derived: Vec::new(),
                    lack_of_input: None,
                    has_cursor: false,
                    painted: self.start,
                    due: None,
                };
                self.screens.insert(surface, screen);
            }
            (Request::Layout(layout), Some(screen)) => {
                (screen.layout, screen.sent) = (Some(layout), None);
                screen.repaint_after(FASTEST_REPAINT);
            }
            (Request::Event(event), Some(screen)) => {
                let is_shown = screen.layout.is_some_and(|layout| !layout.display.hidden);
                if let Some(canvas) =
                    screen.canvas.as_mut().filter(|it| is_shown || it.events.len() < 16)
                {
                    canvas.events.push(event);
                }
                screen.repaint_after(FASTEST_REPAINT);
            }
            (Request::LackOfInput(why), Some(screen)) => screen.lack_of_input = why,
            (Request::ShowCursor, Some(screen)) => screen.has_cursor = true,
            (Request::PaintNow(done), Some(screen)) => {
                screen.canvas.iter_mut().for_each(|canvas| canvas.panels.refresh_figures());
                screen.sent = None;
                screen.paint(surface, &self.history, self.config.as_deref(), self.start);
                let _ = done.send(());
            }
            (_, None) => {}
        }
    }
}
