"""What an operator's commands do on Kafka."""
