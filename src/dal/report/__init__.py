"""Run folders in; tables, plots and pages out. Nothing here imports torch."""
