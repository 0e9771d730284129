"""Path in, Recording out. Each format has a module, which lists the channels that a file holds."""

from fastfeat.io.recording import Recording, RecordingReader, open_recording, read

__all__ = ["Recording", "RecordingReader", "open_recording", "read"]
