"""Sends other people's calls to our kernels: torch's ops, and other libraries' functions."""
