"""The models that a chat can use: the library, downloads, servers, default settings and memory estimates."""
