"""Checks that need a build of their own. The Makefile runs them."""
