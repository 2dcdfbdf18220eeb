"""What JAX and PyTorch share: queries that are recorded now and run later, their shapes, and their derivatives."""
