"""The engine on Kafka. Nothing outside this package imports Faust or aiokafka."""
