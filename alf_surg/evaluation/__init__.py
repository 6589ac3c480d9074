"""The experiments of the ALF-Surg paper: methods, the data that they are given, and tables of how they did."""
