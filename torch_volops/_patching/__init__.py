"""Replaces the functions of other libraries."""
