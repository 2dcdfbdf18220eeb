"""The parts of Kith that import PyTorch. They are loaded only once a tensor is met."""
