"""Joining the user's files: which rows are measured, pending, failed or still to try."""
