"""The registry of C types, which `tools` offers too."""

from .._dtypes import dtype_to_ctype, get_or_register_dtype, register_dtype

__all__ = ["dtype_to_ctype", "get_or_register_dtype", "register_dtype"]
