"""The child process that runs the model. The parent imports only `client` and `protocol`."""
