"""The index folder and its LMDB files. Nothing outside this package imports lmdb."""
