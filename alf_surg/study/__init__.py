"""One folder of recordings, labels and results, which the command line, Python and the app share."""
