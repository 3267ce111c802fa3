"""The import path that release 0.1.0 documented for what is now `dal.datasets`."""
