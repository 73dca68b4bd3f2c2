"""Solutions and hidden cases of the exercises for credit. Keep this folder from students."""
