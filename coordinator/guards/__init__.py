"""Holds users' code to the contract, and saves its state."""
