"""Long runs of deltaq on real Kafka, under faults or for endurance, judged by a checker of their own."""
