"""The PAMAS hierarchy: auditors, coordinators and the decision-maker."""
