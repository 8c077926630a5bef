"""Removals that the admin has to agree to first."""

_FEW = 2


def is_mass_removal(removed: int, of: int) -> bool:
    return removed > _FEW and removed > of / 2


def mass_removal_refusal(what: str) -> str:
    return f"this removes most of the cluster: {what}. If that is meant, pass --allow-mass-removal"
