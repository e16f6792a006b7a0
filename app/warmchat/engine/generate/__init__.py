"""Producing one reply: prefill, sampling loop, speculative decoding and context shifting."""
