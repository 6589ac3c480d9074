"""The browser app: two tabs, Recognise and Teach, on this machine or as a Space."""
