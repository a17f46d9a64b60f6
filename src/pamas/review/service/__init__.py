"""Runs a review method over the queues, under the budget, on Kafka or on files."""
