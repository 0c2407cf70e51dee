"""Colab's kernel class lives in a module of this name, which only its kernels import."""
