"""Questions about a pose estimator that its headline score does not answer. All pure tensors."""
