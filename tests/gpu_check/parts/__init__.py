"""The parts, most important first: a module of this folder, and the most seconds that it may take.

The limits leave room for a slow machine, and so add up to over ten minutes. A late part gets what is left.
"""

PARTS = {
    "machine": 30,
    "self_test": 60,
    "training": 90,
    "graphs": 50,
    "overhead": 110,
    "pauses": 45,
    "callbacks": 30,
    "cupti": 70,
    "profiler": 45,
    "example": 45,
    "repro": 60,
    "fixes": 45,
    "dry_run": 90,
    "sweep": 120,
    "operators": 120,
    "compiled": 90,
    "soak": 60,
    "libraries": 30,
    "monitor": 25,
    "jax": 45,
    "cupy": 35,
    "soak_full": 75,
    "tune": 570,
}
