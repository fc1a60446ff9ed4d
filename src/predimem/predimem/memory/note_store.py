"""The notes as people read them, with their times and pictures, kept in step with a notebook and a named memory."""

import base64

from predimem.core.errors import InputError, explain
from predimem.core.images import encode_preview
from predimem.core.notes import MAX_NOTES
from predimem.memory.journal import NoteEdit
from predimem.memory.named import NamedMemory, Notes, StoredNote, now
from predimem.memory.notebook import Entry, Notebook

PICTURE_WIDTH = 256


class NoteStore:
    def __init__(self, named: NamedMemory | None) -> None:
        self.named = named
        self.notes: Notes = named.read() if named else {}
        self.warning = ""
        self._filed = dict(self.notes)  # what the file is known to hold
        self._revision: tuple[int, ...] | None = None
        self._unsaved: set[str] = set()  # keys

    def carry(self) -> list[NoteEdit]:
        """What an episode begins with. Raises `InputError`."""
        if self.named:
            self._take(self.named.read())
        else:
            self.notes = {}
        return [NoteEdit(note.text, note.by, carried=True) for note in self.notes.values()]

    def rejoin(self, book: Notebook) -> list[NoteEdit]:
        """After a restart the journal is the newer, except for what the operator wrote meanwhile."""
        self.fetch()
        held = {f"{key}: {entry.value}" for key, entry in book.entries.items()}
        return [NoteEdit(note.text) for note in self.notes.values() if note.by == "operator" and note.text not in held]

    def fetch(self) -> list[NoteEdit]:
        """What others have changed in the file. A damaged one is neither believed nor overwritten."""
        if not self.named or (revision := self.named.revision()) == self._revision:
            return []
        try:
            filed = self.named.read()
        except InputError as error:
            self.warning = str(error)
            return []
        self._revision, self.warning = revision, self.warning if self._unsaved else ""
        return self._take(filed)

    def keep(self, book: Notebook, episode: str) -> None:
        """Takes the notebook's changes, and saves them."""
        for key in self.notes.keys() - book.entries.keys():
            del self.notes[key]
            self._unsaved.add(key)
        for key, entry in book.entries.items():
            old = self.notes.get(key)
            moved = old and entry.frame and (old.episode, old.frame) != (episode, entry.frame.number)
            if not old or moved or (old.value, old.by) != (entry.value, entry.by):
                self.notes.pop(key, None)
                self.notes[key] = _stored(key, entry, episode)
                self._unsaved.add(key)
        if self.named and self._unsaved:
            self._save(self.named)

    def _take(self, filed: Notes) -> list[NoteEdit]:
        gone = sorted(self._filed.keys() - filed.keys())
        new = [note for key, note in filed.items() if note != self._filed.get(key)]
        for key in (*gone, *(note.key for note in new)):
            self.notes.pop(key, None)
            self._unsaved.discard(key)
        self.notes |= {note.key: note for note in new}
        self._filed = filed
        return [*(NoteEdit(f"{key}:") for key in gone), *(NoteEdit(note.text, note.by) for note in new)]

    def _save(self, named: NamedMemory) -> None:
        changes = {key: note for key, note in self.notes.items() if key in self._unsaved}
        try:
            with named.changing() as filed:
                for key in self._unsaved:
                    filed.pop(key, None)
                filed.update(changes)
                if len(filed) > MAX_NOTES:
                    raise InputError(f"{named.path} has no room for another note")
        except (InputError, OSError) as error:
            self.warning = f"the notes cannot be saved, and would not outlast a restart: {explain(error)}"
            return
        self._filed = {key: note for key, note in self._filed.items() if key not in self._unsaved} | changes
        self._unsaved, self.warning = set(), ""


def _stored(key: str, entry: Entry, episode: str) -> StoredNote:
    image = next(iter(entry.frame.images.values()), None) if entry.frame else None
    return StoredNote(
        key=key,
        value=entry.value,
        by=entry.by,
        written=now(),
        episode=episode,
        frame=entry.frame.number if entry.frame else -1,
        picture="" if image is None else base64.b64encode(encode_preview(image, PICTURE_WIDTH)).decode(),
    )
