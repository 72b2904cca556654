"""Mutation by similar words (the EPiC paper's Algorithm 2)."""
