"""The saved model, and its exports."""
