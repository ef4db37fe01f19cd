"""The benchmarks of the engine, beside BehaviorTree.CPP."""
