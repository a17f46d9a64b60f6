"""What any engine must do, seen only through `pamas.__all__` and the commands.

After an intended change, record the golden files again with `python -m tests.contract`.
"""
