"""`learn_from=`: studies, stores, tables and presets, as the sources that guide a search."""

from paretune.study.earlier.sources import LearnFrom, SourceReader, keep_sources, listed_sources
from paretune.study.earlier.trust import trust_by_source, trust_lines

__all__ = ["LearnFrom", "SourceReader", "keep_sources", "listed_sources", "trust_by_source", "trust_lines"]
