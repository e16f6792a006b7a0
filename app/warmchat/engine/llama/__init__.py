"""Thin wrappers around llama.cpp. No other folder imports llama_cpp."""
