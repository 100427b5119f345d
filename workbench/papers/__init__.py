"""The papers' figures and tables, each built by one function of a `Study`."""

lazy from .catalogue import figure as figure
lazy from .catalogue import measured_claims as measured_claims
lazy from .catalogue import names as names
lazy from .gallery import contact_sheet as contact_sheet
lazy from .recipes import Result as Result

__all__ = [name for name in dir() if name[0] != "_"]
__dir__ = __all__.copy
