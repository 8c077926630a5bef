"""An address as programs take it before a colon."""


def bracketed(address: str) -> str:
    """An IPv6 address has colons of its own."""
    return f"[{address}]" if ":" in address else address


def endpoint(address: str, port: int | str) -> str:
    return f"{bracketed(address)}:{port}"
