"""Reading and writing users' files, compressed or not.

From the top: `inspection` describes a file, and `readers` has a function for each kind of input.
They ask `registry` for a file's format, which is a module of `graphs`, `corpora` or `examples`,
and otherwise read it with `tables`. `readers.choices` gives each file its `--columns`.
`base` says what a format declares; `files` opens them all.
Data in memory takes a file's place through `tables.memory`.
"""
