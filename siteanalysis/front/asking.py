"""Answers and typed extraction."""

from siteanalysis.front.questions import Questions


class Asking(Questions):
    pass
