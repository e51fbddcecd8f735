"""The `volops` command. It lies outside torch_volops so that it starts without importing torch."""
