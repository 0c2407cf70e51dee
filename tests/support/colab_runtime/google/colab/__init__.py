"""A stand-in for the parts of `google.colab` that we use. It is not Colab.

Its names and messages follow the public source, googlecolab/colabtools at 3c07d77.
"""

from . import _message, userdata

__all__ = ["_message", "userdata"]
