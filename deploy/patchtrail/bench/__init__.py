"""The files of `patchtrail bench`: the rows that it reads and the results that it writes."""
