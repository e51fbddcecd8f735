"""The `volops` command. It starts before every launched program, so it imports little."""
