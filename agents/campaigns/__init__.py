"""The agents that tell a campaign from a harmless crowd."""
