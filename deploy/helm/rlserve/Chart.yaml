apiVersion: v2
name: rlserve
description: A server of reinforcement-learning environments and learners, and its workers
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
