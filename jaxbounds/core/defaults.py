"""Defaults that the command's help shows. This module imports nothing, so that `--help` stays quick."""

DEFAULT_SAVE_EVERY = 2.0  # seconds between saves of a study's work
DEFAULT_PATIENCE = 60  # seconds for which another process may be silent
