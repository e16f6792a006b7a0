"""Cache logic as plain functions of tokens and bytes: no llama.cpp, no database."""
