//! The notes that staff keep on a job, a user or a project.

use askama::Template;
use jiff::Timestamp;
use jobgauge_monitor::Monitor;
use jobgauge_store::{MOST_NOTE_CHARACTERS, Note, NoteOn, Principal};
use serde::Deserialize;

use super::Shell;
use super::clock::Clock;
use crate::Failure;

#[derive(Template)]
#[template(path = "board/notes.html")]
pub struct Notes {
    action: String,
    csrf: String,
    clock: Clock,
    notes: Vec<Note>,
    most_characters: usize,
}

#[derive(Deserialize)]
pub struct NoteForm {
    note: Option<String>,
    remove: Option<i64>,
}

impl Notes {
    /// `None` for anybody but staff.
    pub fn read(
        monitor: &Monitor,
        principal: &Principal,
        shell: &Shell,
        topic: &NoteOn,
        action: String,
    ) -> Result<Option<Self>, Failure> {
        if !principal.is_staff() {
            return Ok(None);
        }
        let (notes, clock) = (monitor.store.catalogue.notes(topic)?, Clock::of(monitor));
        let (csrf, most_characters) = (shell.csrf().into(), MOST_NOTE_CHARACTERS);
        Ok(Some(Self { action, csrf, clock, notes, most_characters }))
    }

    fn when(&self, note: &Note) -> String {
        self.clock.brief(note.at)
    }
}

impl NoteForm {
    pub fn carry_out(
        self,
        monitor: &Monitor,
        principal: &Principal,
        topic: &NoteOn,
    ) -> Result<(), Failure> {
        if !principal.is_staff() {
            return Err(Failure::forbidden("notes are for support staff and administrators"));
        }
        let catalogue = &monitor.store.catalogue;
        match (self.note, self.remove) {
            (Some(words), None) => {
                Ok(catalogue.add_note(topic, &principal.name, &words, Timestamp::now())?)
            }
            (None, Some(id)) => Ok(catalogue.remove_note(topic, id)?),
            _ => Err(Failure::bad_request("the form must have a note, or name one to remove")),
        }
    }
}
