"""From a snapshot to a probe or to silence: the stages, their gates, recipes and the catalog."""
