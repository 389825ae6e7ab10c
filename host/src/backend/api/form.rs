//! The parts of a request that not every server takes, and doing without them once one refuses.

use parking_lot::Mutex;

use crate::backend::ReplyFormat;

#[derive(Debug, Clone)]
pub struct Form {
    pub streams: bool,
    /// Whether Chat Completions' limit goes by its newer name, which some servers ignore.
    pub has_new_limit: bool,
    pub reply_format: Option<ReplyFormat>,
}

/// What one tier's server has refused, so that it is asked for that only once.
#[derive(Default)]
pub struct Refusals(Mutex<Refused>);

#[derive(Default)]
struct Refused {
    streams: bool,
    old_limit: bool,
    formats: Vec<ReplyFormat>,
}

impl Form {
    /// Leaves out what `complaint` is most likely about. Gives whether anything has changed.
    pub fn give_way(&mut self, complaint: &str) -> bool {
        let mentions = |names: &[&str]| {
            let mut words = complaint.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.any(|word| names.iter().any(|name| word.eq_ignore_ascii_case(name)))
        };
        if !self.has_new_limit && mentions(&["max_completion_tokens"]) {
            self.has_new_limit = true;
        } else if self.streams && mentions(&["stream", "streaming", "stream_options"]) {
            self.streams = false;
        } else {
            return self.reply_format.take().is_some();
        }
        true
    }
}

impl Refusals {
    pub fn form(&self, wanted: Option<&ReplyFormat>) -> Form {
        let refused = self.0.lock();
        let reply_format = wanted.filter(|format| !refused.formats.contains(format)).cloned();
        Form { streams: !refused.streams, has_new_limit: refused.old_limit, reply_format }
    }

    /// The server has taken `form`, though perhaps only without the format that was `wanted`.
    pub fn learn(&self, form: &Form, wanted: Option<&ReplyFormat>) {
        let mut refused = self.0.lock();
        refused.streams |= !form.streams;
        refused.old_limit |= form.has_new_limit;
        let dropped =
            wanted.filter(|it| form.reply_format.is_none() && !refused.formats.contains(it));
        refused.formats.extend(dropped.cloned());
    }
}
