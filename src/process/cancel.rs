//! A cancellation flag that blocked threads can wait for.

use std::io;
use std::sync::{Arc, Mutex};

use crossbeam_channel::{Receiver, TryRecvError};

#[derive(Clone)]
pub(crate) struct Cancel {
    closed: Receiver<()>,
    #[cfg(unix)]
    pub(super) closed_pipe: Arc<io::PipeReader>,
    /// The writing ends. Dropping them wakes every waiter, now and later.
    open_ends: Arc<Mutex<Option<Box<dyn Send>>>>,
}

impl Cancel {
    pub(crate) fn new() -> io::Result<Cancel> {
        let (open_ends, closed) = crossbeam_channel::bounded(0);
        #[cfg(unix)]
        let (closed_pipe, writer) = io::pipe()?;
        #[cfg(unix)]
        let open_ends = (open_ends, writer);
        Ok(Cancel {
            closed,
            #[cfg(unix)]
            closed_pipe: Arc::new(closed_pipe),
            open_ends: Arc::new(Mutex::new(Some(Box::new(open_ends)))),
        })
    }

    pub(crate) fn trigger(&self) {
        if let Ok(mut open_ends) = self.open_ends.lock() {
            *open_ends = None;
        }
    }

    pub(crate) fn is_triggered(&self) -> bool {
        self.closed.try_recv() == Err(TryRecvError::Disconnected)
    }

    /// Waits at most `duration`, and says whether cancellation was triggered.
    pub(crate) fn wait(&self, duration: std::time::Duration) -> bool {
        self.closed.recv_timeout(duration).is_err_and(|error| error.is_disconnected())
    }

    /// The channel never yields a message. It disconnects when cancellation is triggered.
    pub(crate) fn channel(&self) -> &Receiver<()> {
        &self.closed
    }
}
