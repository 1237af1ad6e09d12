"""An invented tea shop to try the product on: its database and its data handbook."""

from reference_agent.demo.shop import build_shop
from reference_agent.demo.site import serve_handbook

__all__ = ["build_shop", "serve_handbook"]
