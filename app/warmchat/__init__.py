"""Warmchat. These modules are internal: the public interface is the command line."""
