"""Queues whose nodes are virtual machines.

The controller imports this package and the clouds' own, so their Subjects are in `subject.py`, not in `__init__.py`.
"""
