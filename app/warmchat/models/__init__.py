"""Model files: finding, reading, downloading and converting them, without loading llama.cpp."""
