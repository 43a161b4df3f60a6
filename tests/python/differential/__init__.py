"""Holds whichever device runs the tests to results that a real GPU gave for the same PTX.

`forms/` lists single instructions, `programs.py` launches the whole kernels in `kernels/`, and
`recorded/` has the GPU's results for both. After changing a case, record them again on a GPU:

    cd tests/python && python -m differential.record
"""
