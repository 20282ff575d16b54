//! The viewer's line to a running app. The window never waits for it.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::Result;
use tilescope::internal::Viewer;
use tilescope_sampler::model::Batch;
use tilescope_sampler::model::Request;
use tilescope_sampler::remote::{Address, Client, Wants};

use crate::captures::{Link, Symbols, Watch};

/// A window that falls further behind makes the app drop batches, and say so.
const MAX_WAITING: usize = 64;

enum News {
    Batch(Arc<Batch>),
    Notice(String),
}

pub struct Connection {
    watch: Watch,
    address: Address,
    token: String,
    symbols: Option<Symbols>,
}

pub struct Live {
    news: Receiver<News>,
    requests: SyncSender<Request>,
    run: Option<u64>,
}

impl Connection {
    pub fn open(link: &Link, address: Address, symbols: Option<Symbols>) -> Result<Self> {
        Ok(Self { watch: Watch::start(link, &address)?, token: link.token()?, address, symbols })
    }

    /// `wake` is called when there is something for [`Live::receive`].
    pub fn start(self, wake: impl Fn() + Clone + Send + 'static) -> Live {
        let Self { mut watch, address, token, mut symbols } = self;
        let (sender, news) = mpsc::sync_channel(MAX_WAITING);
        let tell = move |news| sender.send(news).map(|()| wake()).is_ok();
        let (requests, asked) = mpsc::sync_channel(MAX_WAITING);
        let (tell_failure, tell_link) = (tell.clone(), tell.clone());
        watch.tell = Box::new(move |change| _ = tell_link(News::Notice(change.to_string())));
        std::thread::spawn(move || {
            for request in asked {
                let client = Client::connect(&address, &token, Wants::RepliesOnly);
                if let Err(error) = client.and_then(|mut client| client.request(request)) {
                    tell_failure(News::Notice(format!("{address} did not do that: {error}")));
                }
            }
        });
        std::thread::spawn(move || {
            for batch in watch {
                match batch {
                    Ok(mut batch) => {
                        symbols.iter_mut().for_each(|it| it.apply(Arc::make_mut(&mut batch)));
                        tell(News::Batch(batch));
                    }
                    Err(error) => {
                        tell(News::Notice(format!("{error:#}")));
                        return;
                    }
                }
            }
            tell(News::Notice("The app has ended.".into()));
        });
        Live { news, requests, run: None }
    }
}

impl Live {
    pub fn receive(&mut self, viewer: &mut Viewer) {
        for news in self.news.try_iter().take(MAX_WAITING) {
            match news {
                News::Notice(notice) => viewer.notify(Some(notice)),
                News::Batch(batch) => {
                    // Ids and times mean nothing across runs.
                    if batch
                        .run()
                        .is_some_and(|run| self.run.replace(run).is_some_and(|old| old != run))
                    {
                        viewer.clear();
                        viewer.notify(Some("The app was started again.".into()));
                    }
                    viewer.push(&batch);
                }
            }
        }
    }

    pub fn ask(&self, request: Request, viewer: &mut Viewer) {
        if self.requests.try_send(request).is_err() {
            viewer.notify(Some("The app is not answering.".into()));
        }
    }
}
