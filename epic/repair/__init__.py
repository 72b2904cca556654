"""Repair a project whose tests fail: find the fault, ask for patches and check them."""
