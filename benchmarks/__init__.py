"""Speed, cost and accuracy, measured against targets. Run `python -m benchmarks [TOPIC]...`."""
