"""The processes that run beside the workers."""
