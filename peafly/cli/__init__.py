"""The command line: a thin skin on `peafly.Index` and `peafly.Fly`."""
