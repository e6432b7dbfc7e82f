"""A bundled example site with planted faults, served on loopback. docs/demo-site.md lists what is where."""

from siteanalysis.demo.server import demo_site

__all__ = ["demo_site"]
