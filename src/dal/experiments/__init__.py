"""The studies: each runs a protocol and writes a run folder."""
