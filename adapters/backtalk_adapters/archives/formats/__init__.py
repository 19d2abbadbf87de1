"""A reader for each format. Each is a module that fits `backtalk_adapters.archives.recognise.Reader`."""
