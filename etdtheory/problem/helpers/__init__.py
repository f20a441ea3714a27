"""Policies, features and random problems that everyone builds."""
