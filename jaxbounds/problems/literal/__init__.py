"""The literal path: draw n points, score every hypothesis, take the minimum.

It is the reference for the fast kernels, and the engine for users' own problems, for splitting, and for
problems whose parameters are traced.
"""
