"""The kit that scripts/gpu-check packs; see docs/internals/gpu-check.md. It needs only Python 3.9."""
