"""Throwaway hosts with systemd and sshd, on one Linux machine."""

from muster.lab.lab import Lab
from muster.lab.model import LabHost

__all__ = ["Lab", "LabHost"]
