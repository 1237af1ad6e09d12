"""Crawl policy, fetching, and conversion of pages to markdown."""
