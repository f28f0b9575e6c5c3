"""A lab's own recordings: from an upload to a set that studies can name as their material."""

from app.recordings.importing import RecordingSet, import_recordings, recording_sets
from app.recordings.upload import MAX_UPLOAD_BYTES

__all__ = ["MAX_UPLOAD_BYTES", "RecordingSet", "import_recordings", "recording_sets"]
