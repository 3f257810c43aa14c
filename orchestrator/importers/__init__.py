"""Other tools' result files as cells of a run directory.

`importing` is the way in: `sources` finds the files, `registry` hands each to the readers in `formats/`,
and `cells/` places what they measured. The other packages hold what several formats share.
"""
