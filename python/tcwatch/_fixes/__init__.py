"""Each fix, written once. report/causes/advice/source.cpp cuts snippets and scripts from these files.

What is cut runs without tcwatch, in one namespace, on Python 3.9. So a name means the same in every file,
each import is one line, and there is no `from __future__`, which cannot be pasted.
"""
