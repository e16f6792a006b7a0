"""The command line, which is Warmchat's public interface."""
