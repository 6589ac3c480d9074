"""The ALF-Surg paper's method. Its equations are in `alf_surg.functional`, and their parameters in `alf_surg.nn`."""
