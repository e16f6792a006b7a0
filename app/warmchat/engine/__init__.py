"""The child process that runs the model. The parent imports only `client`, `protocol` and `trial_results`.

process/   the entry point, and the engine's end of the pipe
schedule/  decides which request runs when, and batches their decodes
trials/    measures the speed and quality of settings
generate/  prefills a prompt and samples a reply
disk/      saves KV state to cache.db and restores it
slots/     holds the loaded model and the KV state in memory
llama/     wraps llama.cpp

Read `steps.py` first: it explains how all work here is written.
"""
