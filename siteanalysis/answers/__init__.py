"""Cited answers and typed extraction, with a language model or without one."""

from siteanalysis.answers.answer import Answer, Usage

__all__ = ["Answer", "Usage"]
