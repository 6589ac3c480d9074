"""The command line: one file a command, each a thin face on `alf_surg.api`."""
