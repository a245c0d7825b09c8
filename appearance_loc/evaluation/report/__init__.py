"""Self-contained HTML pages: is my map good, where will it fail, and where did a drive?"""

from appearance_loc.evaluation.report.page import write_report

__all__ = ["write_report"]
