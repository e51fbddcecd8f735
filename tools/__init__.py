"""Builds the package, and checks it before a release."""
