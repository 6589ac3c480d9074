"""What people look at: phase colours, figures and HTML pages."""
