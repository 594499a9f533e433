"""What attacks share: triggers, the choice of hosts, the generator and its bi-level loop."""
