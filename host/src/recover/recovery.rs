//! What recorded work is compared with.

use std::sync::Arc;

use serde_json::Value;

use crate::capability::{Host, View};
use crate::check::{Granted, TaskPlugins};
use crate::halt::Stop;
use crate::history::History;
use crate::ids::InstancePath;
use crate::journal::{InstanceEnded, InstanceStarted, Record, Stored};
use crate::json::into_text;
use crate::plan::Task;
use crate::sandbox::Plugins;
use crate::workspace::Claims;

/// The project as it is now, and the launch that takes earlier work over.
#[derive(Clone, Copy)]
pub struct Recovery<'a> {
    pub record: &'a Record,
    pub host: &'a Arc<Host>,
    pub plugins: &'a Plugins,
    pub claims: &'a Claims,
}

/// An instance as this launch would run it.
#[derive(Clone, Copy)]
pub struct Present<'a> {
    pub path: &'a InstancePath,
    pub started: &'a InstanceStarted,
    pub task: &'a Task,
    pub plugins: &'a TaskPlugins,
}

impl Recovery<'_> {
    pub fn load(&self, history: &History, stored: &Stored) -> Result<Value, Stop> {
        self.record.load(&history.blobs, stored)
    }

    /// The text of a recorded output, and the value that a validator parsed from it.
    pub fn output(
        &self,
        history: &History,
        ending: &InstanceEnded,
    ) -> Result<Option<(String, Option<Value>)>, Stop> {
        let Some(output) = &ending.output else { return Ok(None) };
        let parsed = ending.parsed.as_ref().map(|it| self.load(history, it)).transpose()?;
        Ok(Some((into_text(self.load(history, output)?), parsed)))
    }

    /// The files as this plugin sees them.
    pub fn view(&self, Granted { plugin, grants }: &Granted) -> View {
        View::without_scratch(
            self.host,
            self.host.tree.grants(grants.permissions()),
            plugin.home.clone(),
            &plugin.limits,
        )
    }
}
