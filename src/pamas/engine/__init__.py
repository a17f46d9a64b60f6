"""The engine: synchronous stages from messages and state to messages and state changes.

No stage reads a clock or does I/O of its own. File replay and the Kafka worker drive the same ones.
"""
