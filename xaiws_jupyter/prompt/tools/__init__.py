"""Functions and schemas, as the model is told of them and as its replies are checked."""
