"""Pods: documents in one file, to share between indexes. docs/pods.md gives the format."""

from peafly.pods.exporting import export_pod
from peafly.pods.importing import import_pod

__all__ = ["export_pod", "import_pod"]
