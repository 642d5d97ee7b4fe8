"""How well the readers agree with each other and with the model, and where they do not."""
