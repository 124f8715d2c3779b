"""Networks of other libraries: torch-dwn, dwn2rtl, torchlogix and difflogic. None of them need be installed."""
