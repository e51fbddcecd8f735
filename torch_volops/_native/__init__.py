"""The native library, its C binding, and the steps that arrays and tensors share."""
