"""The parts of `ask_each`: its inputs, its results, its estimate and its Dask back end."""
