"""A photo in, embedded faces out: quality, crops, batches and Dask."""
