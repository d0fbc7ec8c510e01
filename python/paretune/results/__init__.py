"""Answers drawn from columns of metrics: the front, the best trade-off, and the front's quality."""
