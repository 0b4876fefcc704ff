"""The check of cascade files, which `mien.detect.cascade_checks` defines."""

from mien.detect.cascade_checks import check_cascade as check_cascade
