"""What all work runs on: compilation, SIMD lanes, threads and dask, the cache, safe writing, progress."""
