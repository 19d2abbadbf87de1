"""The guide: a small, frozen language model that runs in this process. It needs the extra `guide`."""
