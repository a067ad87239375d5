"""Study files and other tools' files, read into the domain."""
