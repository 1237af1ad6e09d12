"""An invented tea shop to try the product on: its warehouse, dbt manifest, query log and data handbook."""

from reference_agent.demo.shop import SCHEMAS, build_shop, write_manifest, write_query_log, write_questions
from reference_agent.demo.site import serve_handbook

__all__ = ["SCHEMAS", "build_shop", "serve_handbook", "write_manifest", "write_query_log", "write_questions"]
