"""Desired and live state to ordered steps. Pure."""
