# The public topics. Workers create the internal ones, whose names hold the partition count.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: raw-posts
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 6
  replicas: 3
  config:
    min.insync.replicas: 2
    retention.ms: 604800000 # 7 days: the longest that workers may be stopped
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: labels
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 6
  replicas: 3
  config:
    min.insync.replicas: 2
    retention.ms: 604800000 # 7 days: the longest that workers may be stopped
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: flagged
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 6
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 8000000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: audit
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 6
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 8000000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: campaigns
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 6
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 8000000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: dead-letters
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 6
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 8000000
    retention.ms: 2592000000 # 30 days
