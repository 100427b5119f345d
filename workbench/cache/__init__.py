"""The memory cache and the disk cache.

`keys` derives the keys of both. `disk` stores scores, face tracks and embeddings in the files that
`directory` names and evicts. This module imports nothing, so that importing `memory` stays cheap.
"""
