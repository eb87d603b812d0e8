"""Other tools' files: one module per format, reader beside writer."""
