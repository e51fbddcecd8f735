"""The native library, torch's private names, errors, argument checks and the records of the ops."""
